import json
import uuid
from datetime import datetime, timedelta
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest

import llm_qc
from llm_qc.synthetic import MEME, START, generate
from llm_qc_tests.conftest import ROOT
from llm_qc_tests.store.stores import served

BTC = ("binance-usdm", "BTCUSDT")
MINUTE = timedelta(minutes=1)


@pytest.fixture(scope="module")
def market():
    return generate(seconds=240).outage(90)


@pytest.fixture
def root(market, tmp_path):
    llm_qc.ingest(market.write(tmp_path / "raw"), tmp_path / "store", every="1m")
    return tmp_path / "store"


def test_a_range_is_refused_whole_naming_each_partition_and_why(root):
    with pytest.raises(llm_qc.NotAccepted) as refusal:
        llm_qc.Store(root).read(*BTC, START, START + 5 * MINUTE)
    quarantined, absent = refusal.value.reasons.items()
    assert quarantined[0] == "binance-usdm:BTCUSDT|2025-03-04-12:01"
    assert "QUARANTINE" in quarantined[1]
    assert "update ids" in quarantined[1]
    assert absent[0].endswith("12:04")
    assert "NO_DATA" in absent[1]
    with pytest.raises(llm_qc.NotAccepted):
        llm_qc.Store(root).batches(*BTC, START, START + 2 * MINUTE)
    with pytest.raises(llm_qc.NotAccepted):
        llm_qc.Store(root).book_at(*BTC, START + 1.9 * MINUTE)


def test_skipping_lists_what_was_left_out(root):
    data = llm_qc.Store(root).read(*BTC, START, START + 4 * MINUTE, skip_unaccepted=True)
    assert [(s.partition.start, s.state) for s in data.skipped] == [(START + MINUTE, "QUARANTINE")]
    assert set(data.top["time"].dt.minute) == set(data.trades["time"].dt.minute) == {0, 2, 3}


def test_after_a_skipped_partition_depth_restates_the_book(root, market):
    data = llm_qc.Store(root).read(*BTC, START, START + 3 * MINUTE, skip_unaccepted=True)
    resumed = data.depth[data.depth["time"] >= START + 2 * MINUTE]
    book = resumed[resumed["is_snapshot"]]
    assert book.index[0] == resumed.index[0]
    assert book["price"][book["is_bid"]].max() == float(market.book(120).bids[0][0])


def test_the_opening_book_and_depth_give_the_book_at_any_instant(root, market):
    store, start, end = llm_qc.Store(root), START + 2.5 * MINUTE, START + 3.25 * MINUTE
    data = store.read(*BTC, start, end)
    assert start <= data.depth["time"].min() < data.depth["time"].max() < end
    book = {}
    for row in [*data.opening_book.itertuples(), *data.depth.itertuples()]:
        book[row.is_bid, row.price] = row.size
    truth = market.book(195)
    levels = [(True, *level) for level in truth.bids] + [(False, *level) for level in truth.asks]
    expected = [(is_bid, float(price), float(size)) for is_bid, price, size in levels]
    assert {(*key, size) for key, size in book.items() if size} == set(expected)
    at_end = store.book_at(*BTC, end)[["is_bid", "price", "size"]]
    assert list(at_end.itertuples(index=False, name=None)) == expected


def test_there_is_no_book_before_the_first_snapshot(root):
    with pytest.raises(llm_qc.NotAccepted, match="proven only from"):
        llm_qc.Store(root).book_at(*BTC, START)


def test_times_must_be_aware(root):
    with pytest.raises(llm_qc.InputError, match="no time zone"):
        llm_qc.Store(root).read(*BTC, datetime(2025, 3, 4, 12), START + MINUTE)  # noqa: DTZ001


def test_long_sizes_come_back_exactly(tmp_path):
    market = generate("binance-spot", coin=MEME)
    llm_qc.ingest(market.write(tmp_path / "raw"), tmp_path / "store", every="1m")
    store, extent = (
        llm_qc.Store(tmp_path / "store"),
        ("binance-spot", "PEPEUSDT", START, START + MINUTE),
    )
    trades = pa.Table.from_batches(store.batches(*extent, table="trades"))
    assert trades["size"].to_pylist() == [Decimal(trade.size) for trade in market.trades]
    assert trades["price"].to_pylist() == [Decimal(trade.price) for trade in market.trades]
    assert list(store.read(*extent).trades["size"]) == [float(t.size) for t in market.trades]
    assert max(len(Decimal(t.size).normalize().as_tuple().digits) for t in market.trades) > 18


@pytest.mark.parametrize("glob", ["accepted/top/**/*.parquet", "**/*.parquet"])
def test_a_plain_glob_sees_accepted_data_only(root, glob):
    query = """select distinct venue, symbol, minute(timezone('UTC', time)) as m
        from read_parquet(?, hive_partitioning = true, union_by_name = true) order by m"""
    assert duckdb.execute(query, [f"{root}/{glob}"]).fetchall() == [(*BTC, m) for m in (0, 2, 3)]


@pytest.mark.parametrize("damage", ["cut", "flip", "delete", "swap"])
def test_a_stored_file_that_was_changed_is_refused_and_an_ingest_mends_it(root, damage):
    before = served(root)
    first, second, _ = sorted(root.glob("accepted/depth/**/*.parquet"))
    content = first.read_bytes()
    flipped = content[:200] + bytes([content[200] ^ 1]) + content[201:]
    first.unlink()
    if damage != "delete":
        first.write_bytes(
            {"cut": content[:-9], "flip": flipped, "swap": second.read_bytes()}[damage]
        )
    with pytest.raises(llm_qc.NotAccepted, match="depth file is"):
        llm_qc.Store(root).read(*BTC, START, START + MINUTE)
    llm_qc.ingest(root.parent / "raw", root)
    assert served(root) == before


def test_damaged_decoded_data_is_never_judged_and_an_ingest_mends_it(root):
    before, other_terms = served(root), llm_qc.Settings(edge_tolerance_seconds=4)
    blob = max(root.glob("decoded/*/*"), key=lambda path: path.stat().st_size)
    blob.write_bytes(blob.read_bytes().replace(b"\1", b"\2"))
    with pytest.raises(llm_qc.InputError, match="decoded copy"):
        llm_qc.ingest(root.parent / "raw", root, settings=other_terms)
    llm_qc.ingest(root.parent / "raw", root, settings=other_terms)
    assert served(root) == before


def test_a_damaged_record_of_a_log_is_not_taken_for_no_log(tmp_path):
    llm_qc.ingest(ROOT / "fixtures" / "healthy", tmp_path, every="1m")
    for record in tmp_path.glob("logs/*/*"):
        record.write_bytes(b"")
    other_terms = llm_qc.Settings(edge_tolerance_seconds=4)
    with pytest.raises(llm_qc.InputError, match=r"logs/.* is damaged"):
        llm_qc.ingest(ROOT / "fixtures" / "healthy", tmp_path, settings=other_terms)


def test_a_newer_format_and_another_length_are_refused(root):
    with pytest.raises(llm_qc.InputError, match="every 1m, not 1h"):
        llm_qc.ingest(root.parent / "raw", root, every="1h")
    (root / "store.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(llm_qc.InputError, match=r"store format 2.*Upgrade"):
        llm_qc.Store(root)
    with pytest.raises(llm_qc.InputError, match="is not a store"):
        llm_qc.Store(root.parent / "raw")


def test_intervals_with_no_data_cost_no_request_each(root, monkeypatch):
    store, listed = llm_qc.Store(root), []
    names = store.storage.names
    monkeypatch.setattr(store.storage, "names", lambda path: listed.append(path) or names(path))
    statuses = store.statuses(START - 1440 * MINUTE, START + 1440 * MINUTE)
    assert len(listed) < 20
    assert len(statuses) == 2880
    assert statuses == [store.status(status.partition) for status in statuses]


def test_landing_folder_and_store_may_be_any_fsspec_url(root):
    import fsspec

    url, fs = f"memory://{uuid.uuid4()}", fsspec.filesystem("memory")
    fs.put(str(root.parent / "raw"), f"{url}/raw", recursive=True)
    llm_qc.ingest(f"{url}/raw", f"{url}/store", every="1m")
    assert served(f"{url}/store") == served(root)
    fs.rm(url, recursive=True)
