from functools import cache

from llm_qc.synthetic import generate

SPOT, USDM, COINM = BINANCE = "binance-spot", "binance-usdm", "binance-coinm"


@cache
def three_minutes(feed=SPOT, **shape):
    thin = {"updates_per_second": 2, "trades_per_second": 1, "tickers_per_second": 2, "depth": 30}
    return generate(feed, seconds=180, **{"seed": 2} | thin | shape)
