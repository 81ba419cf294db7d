"""Healthy data that a naive checker flags. Each test first shows that the trait is there."""

from dataclasses import replace
from decimal import Decimal
from itertools import pairwise

import pytest

import llm_qc
from llm_qc.core.times import SECOND, from_ns
from llm_qc.synthetic import MEME, START, Disconnect, Snapshot, Ticker, Trade
from llm_qc_tests.proof.markets import COINM, SPOT, USDM, three_minutes


def read_all(store, market):
    return llm_qc.Store(store).read(market.venue, market.symbol, market.start, market.end)


def prices(levels):
    return [Decimal(price) for price, size in levels if Decimal(size)]


def test_a_days_file_has_no_snapshot_and_holds_the_next_days_events(tmp_path, store):
    market = three_minutes(start=START.replace(hour=23, minute=59))
    midnight = from_ns(market.time(60))
    assert any(from_ns(u.received) < midnight <= from_ns(u.time) for u in market.updates)
    first_day, second_day = market.write(tmp_path / "raw", "hftbacktest")
    assert llm_qc.check([second_day])[0].decision == "REPAIR_REQUIRED"
    for path in (first_day, second_day):
        llm_qc.ingest([path], store=store, every="1m")
    assert [status.state for status in llm_qc.Store(store).statuses()] == ["ACCEPT"] * 3


def test_trades_outside_the_last_quote(check):
    market = three_minutes()
    books = [
        (Decimal(t.price), market.book((t.time - market.time(0)) / SECOND))
        for t in market.trades[:40]
    ]
    assert sum(not prices(b.bids)[0] <= p <= prices(b.asks)[0] for p, b in books) > 10
    assert check(market).decision == "ACCEPT"


def test_crossing_part_way_through_an_update_and_deleting_absent_levels(check):
    market = three_minutes()
    pairs = [(market.book(at), market.update_at(at)) for at in range(5, 60)]
    assert any(max(prices(update.bids)) >= prices(book.asks)[0] for book, update in pairs)
    assert any(
        not Decimal(size) and Decimal(price) not in prices(book.bids)
        for book, update in pairs
        for price, size in update.bids
    )
    assert check(market).decision == "ACCEPT"


def test_the_price_leaves_the_snapshots_range(check, minutes, store):
    market = three_minutes(snapshot_levels=5, drift=-0.3)
    lowest_known = prices(market.select(Snapshot)[0].bids)[-1]
    # Out there a level from before the snapshot, which no update has touched, can be the best.
    update = market.update_at(170)
    book = market.book(170.5)
    assert prices(book.bids)[0] < lowest_known
    unseen = market.feed.price(int(prices(book.bids)[0] * 10) - 1), "1.00000000"
    ticker = Ticker(update.time, update.received, update.last, unseen, book.asks[0])
    market = market.without(t for t in market.select(Ticker) if t.id == update.last).insert(ticker)

    report = check(market)
    assert report.decision == "ACCEPT"
    assert any("%" in text for text in report.evidence_limitations + report.supporting_evidence)
    assert minutes(market) == "AAA"
    top = read_all(store, market).top
    assert top.in_known_range.iloc[0]
    assert not top.in_known_range[top.bid_price < float(lowest_known)].any()
    assert not top.in_known_range.iloc[-1]


def test_a_coinm_snapshot_understates_a_size(check):
    market = three_minutes(COINM).snapshot(90)
    assert int(market.select(Snapshot)[1].bids[0][1]) < int(market.book(90).bids[0][1])
    tickers = market.select(Ticker)
    assert {ticker.id for ticker in tickers} & {update.last for update in market.updates}
    resized = [
        replace(m, bid=(m.bid[0], "123456")) if isinstance(m, Ticker) else m
        for m in market.messages
    ]
    assert check(replace(market, messages=resized)).decision == "ACCEPT"


def test_a_ticker_between_two_updates_proves_nothing(check):
    market = three_minutes()
    ends = {update.last for update in market.updates}
    ticker = next(ticker for ticker in market.select(Ticker, 90) if ticker.id not in ends)
    moved = replace(ticker, bid=market.book(90).bids[3])
    assert check(market.edit(ticker, moved)).decision == "ACCEPT"


@pytest.mark.parametrize("feed", [SPOT, USDM])
@pytest.mark.parametrize("lag", [-8, 8], ids=["stale updates follow", "needed updates precede"])
def test_a_snapshot_is_joined_by_id_wherever_it_lies(feed, lag, check, minutes):
    market = three_minutes(feed).lose_snapshots().snapshot(4, lag=lag)
    assert check(market).decision == "ACCEPT"
    assert minutes(market) == "AAA"


def test_exchange_time_runs_backwards_between_streams(check):
    market = three_minutes(USDM, updates_per_second=20, trades_per_second=20).between(0, 20)
    messages = [m for m in market.messages if not isinstance(m, Snapshot | Disconnect)]
    assert any(one.time > other.time for one, other in pairwise(messages))
    assert check(market).decision == "ACCEPT"


@pytest.mark.parametrize("feed", [SPOT, "kraken-v1"])
def test_a_quiet_book_across_an_edge(feed, minutes):
    market = three_minutes(feed, quiet=(50, 69))
    assert not market.between(51, 68).updates
    assert minutes(market) == "AAA"


def test_levels_far_from_the_price(minutes, store):
    market = three_minutes()
    assert minutes(market) == "AAA"
    book = llm_qc.Store(store).book_at(market.venue, market.symbol, from_ns(market.time(150)))
    assert (book.price.min(), book.price.max()) == (561.8, 618_001)


def test_tiny_prices_and_huge_sizes_stay_exact(minutes, store):
    market = three_minutes(coin=MEME)
    assert minutes(market) == "AAA"
    where = market.venue, market.symbol, from_ns(market.time(60)), market.end

    def served(table):
        batches = llm_qc.Store(store).batches(*where, table=table)
        return sorted((row["price"], row["size"]) for batch in batches for row in batch.to_pylist())

    later = market.between(60, 180)
    levels = [level for update in later.updates for level in update.bids + update.asks]
    assert any(len(size.strip("0")) > 20 for _, size in levels)
    assert served("depth") == sorted((Decimal(price), Decimal(size)) for price, size in levels)
    assert served("trades") == sorted(
        (Decimal(t.price), Decimal(t.size)) for t in later.select(Trade)
    )


def test_a_symbol_that_is_not_ascii(check):
    report = check(three_minutes(USDM, symbol="币安人生USDT"))
    assert (report.symbol, report.decision) == ("币安人生USDT", "ACCEPT")
