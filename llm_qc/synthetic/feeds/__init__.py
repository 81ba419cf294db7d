"""How each venue numbers, checksums and spells the market."""

from llm_qc.synthetic.feeds.base import Feed
from llm_qc.synthetic.feeds.binance import BinanceCoinM, BinanceSpot, BinanceUsdM
from llm_qc.synthetic.feeds.in_band import Bybit, KrakenV1, KrakenV2, Okx, OkxChecksum, OkxSequence

FEEDS: dict[str, type[Feed]] = {
    "binance-spot": BinanceSpot,
    "binance-usdm": BinanceUsdM,
    "binance-coinm": BinanceCoinM,
    "bybit": Bybit,
    "okx": Okx,
    "okx-checksum": OkxChecksum,
    "okx-sequence": OkxSequence,
    "kraken-v1": KrakenV1,
    "kraken-v2": KrakenV2,
}
