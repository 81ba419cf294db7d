"""Each situation gets the right decision: as one capture, and minute by minute."""

from dataclasses import replace

import pytest

import llm_qc
from llm_qc.pipeline.settings import Settings
from llm_qc.synthetic import FEEDS, Snapshot, Text, Ticker, Trade, cut_short
from llm_qc_tests.proof.comparing import id_ranges
from llm_qc_tests.proof.markets import BINANCE, COINM, SPOT, USDM, three_minutes

DECISIONS = {"A": "ACCEPT", "R": "REPAIR_REQUIRED", "Q": "QUARANTINE"}
CHAINED = (*BINANCE, "bybit", "okx", "okx-sequence")
CHECKSUMMED = ("okx", "okx-checksum", "kraken-v1", "kraken-v2")


def lose_depth_from(market, at):
    rest = market.between(at, 180)
    return market.without([*rest.updates, *rest.select(Ticker)])


# Situation, feeds, what happens, the decision on each minute. A book proven wrong stays unproven,
# so the third minute needs a repair unless a snapshot follows the fault.
SITUATIONS = [
    ("healthy, from one snapshot", FEEDS, lambda m: m, "AAA"),
    ("second snapshot", FEEDS, lambda m: m.snapshot(90), "AAA"),
    ("snapshot on an update's last id", BINANCE, lambda m: m.snapshot(90, inside=False), "AAA"),
    ("reconnect that lost no id", (SPOT, USDM, "bybit"), lambda m: m.disconnect(90, 3), "AAA"),
    ("service restart", ["bybit"], lambda m: m.restart(90), "AAA"),
    ("sequence lowered", ["okx", "okx-sequence"], lambda m: m.lower_sequence(90), "AAA"),
    (
        "duplicates",
        (SPOT, USDM, "okx", "kraken-v1"),
        lambda m: m.repeat(90).repeat(9, Trade),
        "AAA",
    ),
    ("gap, resynced", FEEDS, lambda m: m.lose_updates(80, 9).snapshot(90), "AQA"),
    ("gap, never resynced", CHAINED, lambda m: m.lose_updates(90), "AQR"),
    ("gap across an edge", (SPOT, USDM), lambda m: m.lose_updates(59, 4).snapshot(70), "QQA"),
    ("no bridge, resynced", BINANCE, lambda m: m.lose_bridge().snapshot(30), "QAA"),
    ("reconnect, resynced", (SPOT, "okx", "kraken-v2"), lambda m: m.outage(90, 4), "AQA"),
    ("reconnect, no bridge", [USDM], lambda m: lose_depth_from(m, 177).disconnect(177, 2), "AAQ"),
    ("crossed", (SPOT, USDM, "bybit", "okx-sequence"), lambda m: m.cross(150), "AAQ"),
    ("locked", (SPOT, COINM), lambda m: m.cross(150, locked=True), "AAQ"),
    ("crossed, resynced", [SPOT], lambda m: m.cross(80).snapshot(90), "AQA"),
    ("checksum mismatch", CHECKSUMMED, lambda m: m.alter(150), "AAQ"),
    ("ticker disagrees", BINANCE, lambda m: m.wrong_ticker(150), "AAQ"),
    ("one id, two contents", (SPOT, USDM, "bybit", "okx"), lambda m: m.conflict(150), "AAQ"),
    (
        "negative size",
        (SPOT, "bybit", "okx", "kraken-v1", "kraken-v2"),
        lambda m: m.spoil(150),
        "AAQ",
    ),
    ("non-numeric size", [USDM], lambda m: m.spoil(150, size="abc"), "AAQ"),
    ("size NaN", [USDM], lambda m: m.spoil(150, size="NaN"), "AAQ"),
    ("infinite price", [SPOT], lambda m: m.spoil(150, price="Infinity", size="1"), "AAQ"),
    ("zero price", [SPOT], lambda m: m.spoil(150, price="0.00", size="1"), "AAQ"),
    ("no snapshot", (SPOT, USDM, "bybit", "kraken-v1"), lambda m: m.lose_snapshots(), "RRR"),
    ("updates out of order", CHAINED, lambda m: m.swap(90), "ARA"),
    ("trades out of order", [SPOT], lambda m: m.swap(90, Trade), "ARA"),
    ("trade ids missing", (SPOT, USDM, "okx", "kraken-v2"), lambda m: m.lose_trades(90), "ARA"),
    ("trade ids missing across an edge", [SPOT], lambda m: m.lose_trades(57, 6), "RRA"),
    ("trade of zero size", (SPOT, USDM), lambda m: m.empty_trade(90), "ARA"),
    ("unreadable line", (SPOT, "okx"), lambda m: m.garble(90), "ARA"),
    ("torn last line", (USDM, "kraken-v1"), lambda m: m.tear(), "AAR"),
]
CASES = [
    pytest.param(feed, happen, expected, id=f"{name}-{feed}")
    for name, feeds, happen, expected in SITUATIONS
    for feed in feeds
]


@pytest.mark.parametrize(("feed", "happen", "expected"), CASES)
def test_situation(feed, happen, expected, check, minutes):
    market = happen(three_minutes(feed))
    assert minutes(market) == expected
    assert check(market).decision == DECISIONS[max(expected, key="ARQ".index)]


@pytest.mark.parametrize("feed", [*BINANCE, "bybit"])
def test_a_gap_names_the_lost_ids(feed, check):
    market = three_minutes(feed)
    first, _, last = market.between(90, 180).updates[:3]
    report = check(market.lose_updates(90, 3))
    assert id_ranges(report) == [(first.previous + 1, last.last)]


@pytest.mark.parametrize("feed", BINANCE)
def test_a_snapshot_that_does_not_bridge_names_the_lost_ids(feed, check):
    market = three_minutes(feed).lose_bridge()
    lost = market.select(Snapshot)[0].last + 1, market.updates[0].previous
    assert id_ranges(check(market)) == [lost]


def test_missing_trades_are_named(check):
    market = three_minutes()
    first = market.select(Trade, 90)[0].id
    assert id_ranges(check(market.lose_trades(90, 3)), "trade_id") == [(first, first + 2)]


def test_an_unreadable_line_before_the_first_message_counts(check):
    market = three_minutes("okx").snapshot(10)
    opening = market.select(Snapshot)[0]
    half = Text(opening.time, opening.received, market.feed.wire(opening)[:200])
    assert check(market.edit(opening, half)).decision == "REPAIR_REQUIRED"


@pytest.mark.parametrize(("inside", "expected"), [(False, "QRA"), (True, "QRR")])
def test_a_snapshot_proves_a_quiet_spell_only_if_it_holds_no_later_id(inside, expected, minutes):
    market = three_minutes(quiet=(110, 129)).lose_updates(30).snapshot(129, inside=inside)
    assert minutes(market) == expected


def test_spot_updates_may_overlap(check):
    market = three_minutes()
    update = market.update_at(90)
    assert check(market.edit(update, replace(update, first=update.first - 2))).decision == "ACCEPT"


def read_all(store, market):
    return llm_qc.Store(store).read(market.venue, market.symbol, market.start, market.end)


def test_duplicates_are_counted_and_dropped(check, minutes, store):
    market = three_minutes()
    doubled = market.repeat(90).repeat(90, Trade)
    counts = check(doubled).counts
    assert (counts.depth_events, counts.trades) == (len(market.updates) + 1, len(market.trades) + 1)
    assert minutes(doubled) == "AAA"
    data = read_all(store, market)
    assert list(data.trades.trade_id) == [trade.id for trade in market.trades]
    assert data.top.update_id.is_unique


@pytest.mark.parametrize("kind", ["NA", "ADL", "INSURANCE_FUND"])
def test_off_book_trades_count_but_stay_out_of_backtests(kind, check, minutes, store):
    market = three_minutes(USDM).off_book_trade(90, kind)
    assert check(market).decision == "ACCEPT"
    assert minutes(market) == "AAA"
    on_book = [trade.id for trade in market.trades if trade.kind == "MARKET"]
    assert list(read_all(store, market).trades.trade_id) == on_book != []
    assert len(on_book) == len(market.trades) - 1


def test_a_futures_trade_of_zero_price_and_size_is_off_book(check):
    market = three_minutes(USDM)
    trade = market.select(Trade, 90)[0]
    assert check(market.edit(trade, replace(trade, price="0", size="0"))).decision == "ACCEPT"


@pytest.mark.parametrize("compress", ["gzip", "zstd"])
def test_a_cut_off_archive_needs_repair(compress, tmp_path, store):
    market = three_minutes(changes_per_update=40)  # Several of zstd's blocks.
    (path,) = market.write(tmp_path / "raw", "hftbacktest", compress=compress)
    cut_short(path, keep=0.9)
    assert llm_qc.check([path])[0].decision == "REPAIR_REQUIRED"
    first, *_, last = llm_qc.ingest([path], store=store, every="1m")
    assert (first.decision, last.decision) == ("ACCEPT", "REPAIR_REQUIRED")


@pytest.mark.parametrize(("end", "expected"), [(176, "AAA"), (174, "AAR")])
def test_the_end_must_be_covered_to_within_five_seconds(end, expected, check, minutes):
    market = three_minutes().between(0, end)
    assert minutes(market) == expected
    assert check(market).decision == "ACCEPT"


@pytest.mark.parametrize(("start", "expected"), [(4, "AAA"), (6, "RAA")])
def test_the_start_must_be_covered_to_within_five_seconds(start, expected, check, minutes):
    market = three_minutes().snapshot(start).between(start, 180)
    assert minutes(market) == expected
    assert check(market).decision == "ACCEPT"


def test_silent_trades_need_repair_until_a_later_id_settles_it(check, minutes, store, new_folder):
    whole = three_minutes(trades_per_second=20)
    market = whole.silence_trades(60)
    assert check(market).decision == "REPAIR_REQUIRED"
    assert minutes(market)[2] == "R"

    # The next id turns up: nobody traded, and nothing was lost.
    last = market.trades[-1]
    later = replace(last, id=last.id + 1, time=whole.time(179.9), received=whole.time(179.9))
    paths = replace(market, messages=[later]).write(new_folder(), "hftbacktest")
    llm_qc.ingest(paths, store=store, every="1m")
    assert [status.state for status in llm_qc.Store(store).statuses()] == ["ACCEPT"] * 3


def test_a_format_without_proof_passes_only_by_a_setting_and_is_labelled(check, minutes):
    market, lenient = three_minutes(), Settings(accept_unproven=True)
    assert check(market, "tardis-csv").decision == "REPAIR_REQUIRED"
    assert minutes(market, "tardis-csv") == "RRR"
    report = check(market, "tardis-csv", settings=lenient)
    assert (report.decision, report.unproven) == ("ACCEPT", True)
    assert check(market.cross(90), "tardis-csv", settings=lenient).decision == "QUARANTINE"


def test_missing_streams_are_limitations_and_not_faults(check):
    market = three_minutes()
    report = check(market.without([*market.trades, *market.select(Ticker)]))
    assert report.decision == "ACCEPT"
    limitations = " ".join(report.evidence_limitations).lower()
    assert all(word in limitations for word in ("log", "trade", "ticker"))
