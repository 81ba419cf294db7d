"""One market gives the same tables and the same decision, however it was saved."""

import pandas as pd
import pytest

import llm_qc
from llm_qc.pipeline.settings import Settings
from llm_qc.synthetic import FEEDS, Snapshot, containers_for, generate, write
from llm_qc_tests.proof.comparing import id_ranges
from llm_qc_tests.proof.markets import BINANCE, SPOT, USDM

COMPRESSIONS = ["plain", "gzip", "zstd", "zip"]
VALUES = {
    "depth": ["time", "is_snapshot", "is_bid", "price", "size"],
    "trades": ["time", "is_buy", "price", "size"],
    "top": ["time", "bid_price", "bid_size", "ask_price", "ask_size"],
}


def one_minute(feed, **shape):
    return generate(feed, seed=5, updates_per_second=2, depth=15, **shape)


def tables(market, paths, store):
    settings = Settings(accept_unproven=True)
    (report,) = llm_qc.ingest(paths, store=store, every="1m", settings=settings)
    assert (report.venue, report.symbol, report.decision) == (market.venue, market.symbol, "ACCEPT")
    data = llm_qc.Store(store).read(market.venue, market.symbol, market.start, market.end)
    # Not every container keeps the time of receipt.
    return {name: getattr(data, name).drop(columns="received") for name in VALUES}


@pytest.mark.parametrize("feed", FEEDS)
def test_same_tables(feed, new_folder):
    market = one_minute(feed)
    containers = [c for c in containers_for(feed) if c not in ("bundle", "tardis-csv")]
    first, *others = (
        tables(market, market.write(new_folder(), name, compress=COMPRESSIONS[i % 4]), new_folder())
        for i, name in enumerate(containers)
    )
    assert all(len(table) for table in first.values())
    for other in others:
        for name in VALUES:
            pd.testing.assert_frame_equal(other[name], first[name])


@pytest.mark.parametrize("feed", [*BINANCE, "bybit", "okx-checksum"])
def test_tardis_csv_gives_the_same_values_without_ids(feed, new_folder):
    market = one_minute(feed)
    raw, csv = (
        tables(market, market.write(new_folder(), container), new_folder())
        for container in ("tardis-raw", "tardis-csv")
    )
    for name, columns in VALUES.items():
        # A CSV file need not list an update's sides in the venue's order.
        one, other = (each[name][columns] for each in (raw, csv))
        if name == "depth":
            one, other = (table.sort_values(columns, ignore_index=True) for table in (one, other))
        if name == "top":  # Without ids, a snapshot is a row of its own.
            one, other = (
                t.drop_duplicates("time", keep="last", ignore_index=True) for t in (one, other)
            )
        pd.testing.assert_frame_equal(one, other)


def test_a_bundle_gives_the_same_tables_as_a_snapshot_of_one_level(new_folder):
    market = one_minute(SPOT, aggregate=True, snapshot_levels=1)
    assert len(market.select(Snapshot)[0].bids) == 1
    lines, bundle = (
        tables(market, market.write(new_folder(), container), new_folder())
        for container in ("jsonl", "bundle")
    )
    for name in VALUES:
        pd.testing.assert_frame_equal(bundle[name], lines[name])


@pytest.mark.parametrize("feed", BINANCE)
@pytest.mark.parametrize("aggregate", [False, True])
def test_trades_from_a_binance_archive(feed, aggregate, new_folder):
    market = one_minute(feed, aggregate=aggregate)
    paths = market.without(market.trades).write(folder := new_folder())
    paths += market.write(folder, "binance-archive")
    recorded = tables(market, market.write(new_folder()), new_folder())
    pd.testing.assert_frame_equal(tables(market, paths, new_folder())["trades"], recorded["trades"])


@pytest.mark.parametrize("feed", FEEDS)
def test_same_decision_on_a_gap(feed, new_folder):
    market = one_minute(feed).lose_updates(30, 5)
    answers = set()
    for container in set(containers_for(feed)) - {"tardis-csv"}:
        (report,) = llm_qc.check(market.write(new_folder(), container))
        answers.add((report.decision, *id_ranges(report)))
    ((decision, *_),) = answers
    assert decision == "QUARANTINE"


@pytest.mark.parametrize("container", ["cryptofeed", "tardis-raw"])
def test_instruments_in_one_capture_are_judged_apart(container, tmp_path):
    markets = [
        one_minute(SPOT),
        one_minute(USDM).lose_updates(30),
        one_minute(USDM, symbol="ETHUSDT"),
        one_minute("bybit"),
    ]
    reports = llm_qc.check(write(markets, tmp_path, container))
    assert {(report.venue, report.symbol): report.decision for report in reports} == {
        (SPOT, "BTCUSDT"): "ACCEPT",
        (USDM, "BTCUSDT"): "QUARANTINE",
        (USDM, "ETHUSDT"): "ACCEPT",
        ("bybit", "BTCUSDT"): "ACCEPT",
    }
