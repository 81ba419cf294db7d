"""Line-framed captures as people really have them."""

import gzip
import json
import re
from dataclasses import replace

import pytest

import llm_qc
from llm_qc.capture.lines import blocks
from llm_qc.synthetic import FEEDS, Coin, Snapshot, cut_short, generate, write
from llm_qc_tests.store.stores import tables


def reversed_keys(value):
    if isinstance(value, dict):
        return {key: reversed_keys(value[key]) for key in reversed(value)}
    return [reversed_keys(item) for item in value] if isinstance(value, list) else value


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


SAVINGS = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n\n"),
    "no last newline": str.rstrip,
    "spaces": each_line(
        lambda line: f"  {json.dumps(json.loads(line), separators=(' , ', ' : '))} "
    ),
    "one array": lambda text: json.dumps(list(map(json.loads, text.splitlines())), indent=1),
    "reordered keys": each_line(lambda line: json.dumps(reversed_keys(json.loads(line)))),
}


@pytest.mark.parametrize("feed", FEEDS)
def test_however_a_capture_was_saved_it_gives_the_same_tables(feed, tmp_path):
    [clean] = generate(feed, seconds=60, updates_per_second=2).write(tmp_path / "clean")
    expected = tables(clean, tmp_path / "store")
    assert expected
    for name, save in SAVINGS.items():
        saved = tmp_path / f"données {name}.jsonl"
        saved.write_bytes(save(clean.read_text()).encode())
        assert tables(saved, tmp_path / name) == expected, name


@pytest.mark.parametrize("feed", FEEDS)
def test_where_blocks_end_makes_no_difference(feed, tmp_path, monkeypatch):
    market = generate(feed, seconds=60, updates_per_second=1, seed=1).snapshot(30).repeat(20)
    [capture] = market.write(tmp_path)
    expected = tables(capture, tmp_path / "whole")
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 900)
    monkeypatch.setattr("llm_qc.capture.staging.CHUNK_BYTES", 600)
    assert tables(capture, tmp_path / "in pieces") == expected != {}


def test_blocks_that_many_instruments_share_lose_nothing_when_joined(tmp_path, monkeypatch):
    markets = [
        generate("binance-spot", seed=n, symbol=f"C{n}USDT", seconds=10, updates_per_second=2)
        for n in range(40)
    ]
    markets[7] = markets[7].without(markets[7].updates[8:9])
    [capture] = write(markets, tmp_path, "tardis-raw")
    expected = llm_qc.check(capture)
    assert [r.symbol for r in expected if r.decision != "ACCEPT"] == ["C7USDT"]
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 30_000)
    assert llm_qc.check(capture) == expected


@pytest.mark.parametrize("zeros", ["000", "000000"])
def test_microseconds_and_nanoseconds_read_like_milliseconds(zeros, tmp_path):
    [clean] = generate("binance-spot").write(tmp_path / "clean")
    finer = tmp_path / "finer.jsonl"
    finer.write_text(re.sub(r'("[ET]":\d+)', rf"\g<1>{zeros}", clean.read_text()))
    assert tables(finer, tmp_path / "b") == tables(clean, tmp_path / "a") != {}


@pytest.mark.parametrize("symbol", ["币安人生USDT", "../../x|y:z USDT"])
@pytest.mark.parametrize("escaped", [False, True])
def test_a_symbol_stays_text(symbol, escaped, tmp_path):
    [plain] = generate("binance-spot").write(tmp_path / "plain")
    odd = tmp_path / "odd.jsonl"
    spelled = json.dumps(symbol, ensure_ascii=escaped)
    odd.write_text(plain.read_text().replace('"BTCUSDT"', spelled), encoding="utf-8")
    [report] = llm_qc.ingest(odd, tmp_path / "store", every="1m")
    assert (report.symbol, report.decision) == (symbol, "ACCEPT")
    assert llm_qc.Store(tmp_path / "store").instruments() == [("binance-spot", symbol)]
    assert {path.name for path in tmp_path.iterdir()} == {"plain", "odd.jsonl", "store"}


def test_one_file_may_mix_venues_and_the_same_symbol_stays_two_instruments(tmp_path):
    feeds = ("binance-spot", "bybit", "binance-usdm")
    parts = [generate(feed).write(tmp_path / feed)[0].read_text() for feed in feeds]
    (tmp_path / "all.jsonl").write_text("".join(parts))
    reports = llm_qc.check(tmp_path / "all.jsonl")
    assert [(r.venue, r.symbol, r.decision) for r in reports] == [
        (venue, "BTCUSDT", "ACCEPT") for venue in sorted(feeds)
    ]


def test_a_partial_depth_stream_is_not_taken_for_the_diff_stream(tmp_path):
    [capture] = generate("binance-usdm").write(tmp_path)
    lines = capture.read_text().splitlines()
    event = json.loads([line for line in lines if "depthUpdate" in line][50])
    partial = {"stream": "btcusdt@depth5@100ms", "data": event.get("data", event) | {"b": []}}
    capture.write_text("\n".join([*lines, json.dumps(partial)]))
    [report] = llm_qc.check(capture)
    assert report.decision == "ACCEPT"
    assert "Messages of unused streams in these files: 1." in report.supporting_evidence


def apart(market, folder, name):
    """Writes the snapshot, pretty-printed and with no symbol, beside the stream."""
    [snapshot] = market.select(Snapshot)
    [stream] = market.lose_snapshots().write(folder)
    (folder / name).write_text(json.dumps(json.loads(market.feed.wire(snapshot)), indent=2))
    return stream, folder / name


def test_snapshots_beside_their_streams_find_them_in_any_order(tmp_path):
    ether = Coin("ETH", 21_000, 1, 150, 3)
    files = [
        *apart(generate("binance-spot", seconds=120), tmp_path / "raw", "a.json"),
        *apart(generate("binance-spot", seconds=120, coin=ether), tmp_path / "raw", "b.json"),
    ]
    assert [r.decision for r in llm_qc.check(tmp_path / "raw")] == ["ACCEPT"] * 2
    for n, order in enumerate([(0, 1, 2, 3), (3, 0, 1, 2), (1, 3, 2, 0)]):
        for file in order:
            llm_qc.ingest(files[file], tmp_path / f"store{n}", every="1m")
        assert [s.state for s in llm_qc.Store(tmp_path / f"store{n}").statuses()] == ["ACCEPT"] * 4


def test_snapshots_with_no_symbol_in_one_file_each_find_their_instrument(tmp_path):
    coins = [Coin("BTC", 6_180_000, 2, 150, 3), Coin("ETH", 21_000, 1, 150, 3)]
    markets = [generate("binance-spot", seconds=120, coin=coin).snapshot(70) for coin in coins]
    lines = [m.feed.wire(m.select(Snapshot)[n]) for n in (0, 1) for m in markets]
    write([market.lose_snapshots() for market in markets], tmp_path, "jsonl")
    (tmp_path / "books.jsonl").write_text("\n".join(lines))
    reports = llm_qc.check(tmp_path)
    assert [report.decision for report in reports] == ["ACCEPT"] * 2
    assert all("Bridged in all: 2." in " ".join(report.supporting_evidence) for report in reports)


def test_a_snapshot_that_fits_two_instruments_is_refused_not_guessed(tmp_path):
    market = generate("binance-spot")
    stream, _ = apart(market, tmp_path, "book.json")
    (tmp_path / "twin.jsonl").write_text(stream.read_text().replace("BTCUSDT", "BTCUSDC"))
    with pytest.raises(llm_qc.InputError, match=r"book\.json, line 1: .*BTCUSDC.*BTCUSDT"):
        llm_qc.check(tmp_path)


def test_a_snapshot_waits_through_quiet_partitions_for_its_bridge(tmp_path):
    market = generate("binance-usdm", seconds=300, quiet=(10, 182)).lose_snapshots()
    market = market.snapshot(182)
    [snapshot] = market.select(Snapshot)
    market.edit(snapshot, replace(snapshot, time=market.time(11))).write(tmp_path / "raw")
    reports = llm_qc.ingest(tmp_path / "raw", tmp_path / "store", every="1m")
    assert [r.decision for r in reports] == ["REPAIR_REQUIRED"] * 3 + ["ACCEPT"] * 2


@pytest.mark.parametrize("compress", ["gzip", "zstd"])
def test_a_cut_off_archive_yields_what_it_has_and_needs_repair(compress, tmp_path):
    [capture] = generate(seconds=300).write(tmp_path, compress=compress)
    cut_short(capture)
    [report] = llm_qc.check(capture)
    assert report.decision == "REPAIR_REQUIRED"
    assert [v.invariant for v in report.violated_invariants] == ["complete_file"]
    assert report.counts.depth_events > 300


def test_appended_gzip_members_are_one_file(tmp_path):
    [plain] = generate().write(tmp_path / "plain")
    text = plain.read_bytes()
    (tmp_path / "two.gz").write_bytes(gzip.compress(text[:5001]) + gzip.compress(text[5001:]))
    assert tables(tmp_path / "two.gz", tmp_path / "b") == tables(plain, tmp_path / "a") != {}


def test_an_archive_that_fails_its_own_check_is_trusted_nowhere(tmp_path):
    [capture] = generate(seconds=900).write(tmp_path / "raw", compress="gzip")
    content = bytearray(capture.read_bytes())
    content[-6] ^= 1
    capture.write_bytes(content)
    reports = llm_qc.ingest(capture, tmp_path / "store", every="5m")
    assert reports
    assert all("intact_archive" in {v.invariant for v in r.violated_invariants} for r in reports)


def test_an_unreadable_line_withholds_only_its_own_minute(tmp_path):
    write([generate(seconds=180).garble(90)], tmp_path / "raw")
    reports = llm_qc.ingest(tmp_path / "raw", tmp_path / "store", every="1m")
    assert [r.decision for r in reports] == ["ACCEPT", "REPAIR_REQUIRED", "ACCEPT"]


def test_past_a_few_hundred_gaps_one_finding_spans_the_rest(tmp_path):
    market = generate(seconds=400)
    market.without(market.updates[10::2]).write(tmp_path)
    [report] = llm_qc.check(tmp_path)
    gaps = [v for v in report.violated_invariants if v.invariant == "update_id_continuity"]
    assert len(gaps) == 301
    assert re.match(r"\d+ more faults of this kind", gaps[-1].evidence)


def test_a_late_repeat_of_a_snapshot_with_no_checksum_is_dropped(tmp_path):
    market = generate("kraken-v1")
    [snapshot], update = market.select(Snapshot), market.update_at(30)
    market.edit(update, update, replace(snapshot)).write(tmp_path)
    [report] = llm_qc.check(tmp_path)
    assert report.decision == "ACCEPT"
    assert "Exact repeats of depth events, dropped: 1." in report.supporting_evidence
