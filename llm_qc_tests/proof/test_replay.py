"""The compiled replay rebuilds the same book as the plain reference."""

import json
import tempfile
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import llm_qc
from llm_qc.core.times import from_ns, to_ns
from llm_qc.synthetic import BTC, FEEDS, MEME, START, generate
from llm_qc_tests.proof import comparing, reference

# Shrinking would take minutes: every example is a whole ingest.
repeatable = settings(derandomize=True, deadline=None, database=None, phases=[Phase.generate])


def assert_same_books(paths, venue, store, step):
    """The top after every update, and the whole book after every `step`-th."""
    ((symbol, capture),) = reference.read(paths, venue).items()
    judgement, tops = comparing.judged_with_tops(capture)
    reports = llm_qc.ingest(paths, store=store, every="1m")
    assert judgement.decision() == "ACCEPT"
    assert {report.decision for report in reports} == {"ACCEPT"}
    for report in reports:
        assert list(comparing.top_differences(store, report, tops)) == []

    books, moments = {}, set(list(tops)[::step])

    def keep(message, book):
        if message.time in moments and not message.is_snapshot:
            books[message.time] = book.levels()

    reference.judge(capture, keep)
    assert books
    for time, levels in books.items():
        served = llm_qc.Store(store).book_at(venue, symbol, from_ns(time + 1000))
        sizes = {(row.is_bid, row.price): row.size for row in served.itertuples()}
        expected = {(is_bid, float(price)): float(size) for (is_bid, price), size in levels.items()}
        assert sizes == pytest.approx(expected, rel=1e-14, abs=0)


@pytest.mark.parametrize("feed", FEEDS)
@settings(repeatable, max_examples=3)
@given(
    seed=st.integers(0, 10**6),
    coin=st.sampled_from([BTC, MEME]),
    depth=st.integers(3, 500),
    drift=st.sampled_from([0, 4, -4]),
    snapshot_at=st.integers(5, 115),
)
def test_generated_markets(feed, snapshot_at, **shape):
    market = generate(feed, seconds=120, updates_per_second=1, changes_per_update=20, **shape)
    with tempfile.TemporaryDirectory() as scratch:
        paths = market.snapshot(snapshot_at).write(Path(scratch, "raw"), "tardis-raw")
        assert_same_books(paths, market.venue, Path(scratch, "store"), step=45)


def spelled(value):
    """One number in its several spellings."""
    return st.sampled_from([f"{value:f}", f"{value:.12f}", f"{value:E}"])


sizes = st.one_of(st.just(Decimal(0)), st.decimals("1e-8", 10**12, places=8)).flatmap(spelled)


def sides(lowest, highest):
    ticks = st.integers(lowest, highest).map(lambda tick: Decimal(tick).scaleb(-8))
    return st.lists(st.tuples(ticks.flatmap(spelled), sizes), max_size=6)


@settings(repeatable, max_examples=25)
@given(st.lists(st.tuples(sides(1, 9), sides(10, 18)), min_size=3, max_size=10))
def test_arbitrary_updates(changes):
    """Sides run empty, one update sets a level twice, and equal prices are spelled apart."""
    lines = [{"lastUpdateId": 0, "bids": [["0.00000005", "1"]], "asks": [["0.00000014", "2"]]}]
    for number, (bids, asks) in enumerate(changes):
        time = START + timedelta(seconds=1 + 58 * number // (len(changes) - 1))
        head = {"e": "depthUpdate", "E": to_ns(time) // 10**6, "s": "PEPEUSDT"}
        lines.append(head | {"U": number + 1, "u": number + 1, "b": bids, "a": asks})
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "capture.jsonl")
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
        assert_same_books([path], "binance-spot", Path(scratch, "store"), step=3)
