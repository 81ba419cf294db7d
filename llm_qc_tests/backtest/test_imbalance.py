import numpy as np
import pandas as pd
import pytest

from llm_qc.backtest.imbalance import Strategy, run_backtest

EVERY_SECOND = Strategy(decide_every_ms=1000, notional=1000, fee_bps=10)


def book(rows):
    """Rows of (milliseconds, bid, bid size, ask, ask size)."""
    columns = ["time", "bid_price", "bid_size", "ask_price", "ask_size"]
    top = pd.DataFrame(rows, columns=columns, dtype=float)
    top["time"] = pd.to_datetime(top["time"].astype("int64"), unit="ms", utc=True).dt.as_unit("ns")
    return top.assign(in_known_range=True)


def random_book(seed, rows=400):
    random = np.random.default_rng(seed)
    bid = 1000 + np.cumsum(random.integers(-1, 2, rows))
    times = np.cumsum(random.integers(0, 400, rows))
    sizes = random.exponential(size=(2, rows))
    return book(np.column_stack([times, bid, sizes[0], bid + 1, sizes[1]]))


def test_it_crosses_the_spread_after_its_latency_and_pays_fees():
    result = run_backtest(
        book(
            [
                (0, 99, 9, 101, 1),  # Decides to buy 10.
                (10, 100, 1, 102, 1),  # Sooner than the order can arrive.
                (100, 101, 1, 103, 1),
                (1000, 110, 1, 112, 9),  # Decides to go short.
                (1100, 108, 1, 110, 1),
                (1200, 104, 1, 106, 1),
            ]
        ),
        EVERY_SECOND,
    )
    assert result.fills[["quantity", "price"]].values.tolist() == [[10, 103], [-20, 108], [10, 106]]
    assert result.fees == pytest.approx((1030 + 2160 + 1060) / 1000)
    assert result.pnl == pytest.approx(-1030 + 2160 - 1060 - result.fees)
    assert result.max_drawdown == pytest.approx((1110 - 1030 - 1.03) - (1130 - 1090 - 3.19))


@pytest.mark.parametrize("seed", range(5))
def test_the_future_never_changes_an_earlier_fill(seed):
    top, other = random_book(seed), random_book(seed + 100)
    rewritten = pd.concat([top[:200], other[200:].assign(time=top["time"][200:])])

    def past(frame):
        return run_backtest(frame, EVERY_SECOND).equity[:200]

    assert past(top)["after_fees"].nunique() > 10
    pd.testing.assert_frame_equal(past(top), past(rewritten))


def test_prices_outside_the_known_range_are_never_traded():
    top = random_book(0)
    top.loc[100:299, ["in_known_range", "bid_price", "ask_price"]] = [False, 1.0, 2.0]
    assert run_backtest(top, EVERY_SECOND).fills["price"].min() > 900


@pytest.mark.parametrize("rows", [[], [(0, 99, 9, 101, 1)], [(0, np.nan, np.nan, 101, 1)]])
def test_a_book_with_nothing_to_trade_on_earns_nothing(rows):
    result = run_backtest(book(rows), EVERY_SECOND)
    assert (len(result.fills), result.pnl, result.max_drawdown) == (0, 0, 0)
