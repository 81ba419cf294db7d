import gzip
import hashlib
import json
from datetime import timedelta
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal
from typer.testing import CliRunner

import llm_qc
from llm_qc.capture.containers import repaired
from llm_qc.capture.files import one_file
from llm_qc.cli import app
from llm_qc.core.errors import InputError
from llm_qc.pipeline.gate import Gate
from llm_qc.repair import repair
from llm_qc.synthetic import FEEDS, Trade, cut_short, generate, write
from llm_qc_tests.formats.decoded import contents


@pytest.fixture(scope="module")
def market():
    return generate("binance-usdm", seconds=20)


@pytest.fixture
def mend(tmp_path):
    def run(faulty, *donors, container="jsonl", donated_as="jsonl"):
        faulty.write(tmp_path / "own", container)
        given = [p for n, d in enumerate(donors) for p in d.write(tmp_path / f"d{n}", donated_as)]
        return repair(tmp_path / "own", donors=given, out=tmp_path / "out")

    return run


def decisions(reports):
    return [str(report.decision) for report in reports]


def invariants(result):
    return {fault.invariant for report in result.reports for fault in report.violated_invariants}


def held(paths):
    return contents(*map(one_file, paths))


WITHOUT_IDS = ["okx-checksum", "kraken-v1", "kraken-v2"]


@pytest.mark.parametrize("feed", WITHOUT_IDS)
def test_depth_without_ids_is_not_joined(feed, mend):
    whole = generate(feed, seconds=8)
    result = mend(whole.lose_updates(at=4, count=8), whole)
    assert (result.files, decisions(result.reports)) == ([], ["QUARANTINE"])


@pytest.mark.parametrize("feed", [feed for feed in FEEDS if feed not in WITHOUT_IDS])
def test_a_second_capture_fills_a_gap(feed, mend, tmp_path):
    whole = generate(feed, seconds=12)
    result = mend(whole.lose_updates(at=4, count=8), whole.lose_updates(at=8, count=8))
    assert decisions(llm_qc.check(tmp_path / "own")) == ["QUARANTINE"]
    assert decisions(result.reports) == ["ACCEPT"]
    depth = [
        {key: found for key, found in held(paths).items() if key[1] == "depth"}
        for paths in (result.files, whole.write(tmp_path / "whole"))
    ]
    assert depth[0] == depth[1]


@pytest.mark.parametrize("container", ["jsonl", "hftbacktest", "jsonl-snapshot-beside"])
def test_messages_are_put_in_order_and_raw_files_left_alone(container, mend, tmp_path):
    market = generate("binance-spot", seconds=20)
    faulty = market.swap(at=5).swap(at=9, kind=Trade).repeat(at=12)
    before = {path.name: path.read_bytes() for path in faulty.write(tmp_path / "copy", container)}
    result = mend(faulty, container=container)
    assert decisions(llm_qc.check(tmp_path / "own")) == ["REPAIR_REQUIRED"]
    assert (decisions(result.reports), len(result.actions)) == (["ACCEPT"], 2)
    assert {path.name: path.read_bytes() for path in (tmp_path / "own").iterdir()} == before


def test_an_archive_gives_only_the_trades_that_are_missing(market, mend):
    part = market.between(0, 15)
    result = mend(part.lose_trades(at=5, count=3), market, donated_as="binance-archive")
    assert decisions(result.reports) == ["ACCEPT"]
    assert result.reports[0].counts.trades - len(part.trades) in (0, 1)


def test_a_lost_bridge_is_filled_from_before_the_capture(market, mend):
    assert decisions(mend(market.lose_bridge(), market).reports) == ["ACCEPT"]


def test_the_result_records_where_each_message_came_from(market, mend, tmp_path):
    result = mend(market.lose_updates(at=5), market)
    footer = repaired.read_footer(one_file(result.files[0]))
    assert [(o.donor, o.sha256) for o in footer.origins] == [
        (donor, hashlib.sha256(next((tmp_path / name).iterdir()).read_bytes()).hexdigest())
        for donor, name in ((False, "own"), (True, "d0"))
    ]
    (row,) = pq.read_table(result.files[0], filters=[("origin", "=", 1)]).to_pylist()
    line = Path(footer.origins[1].url).read_text().splitlines()[row["origin_line"] - 1]
    assert json.loads(line)["data"]["u"] == row["last"] == market.update_at(5).last
    assert mend(market.lose_updates(at=5), market).files == result.files


def test_a_donor_that_disagrees_is_refused(market, mend, tmp_path):
    with pytest.raises(InputError, match=rf"line \d+ disagree about id {market.update_at(9).last}"):
        mend(market.lose_updates(at=5), market.alter(at=9))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("plant", "invariant"),
    [
        (lambda m: m.conflict(at=9), "one_content_per_id"),
        (lambda m: m.spoil(at=9), "valid_values"),
        (lambda m: m.cross(at=9), "book_not_crossed"),
        (lambda m: m.wrong_ticker(at=9), "ticker_agreement"),
        (lambda m: m.empty_trade(at=9), "positive_trade_size"),
        (lambda m: m.lose_updates(at=9).garble(at=9), "update_id_continuity"),
        (lambda m: m.lose_trades(at=9).garble(at=9), "trade_id_continuity"),
        (lambda m: m.outage(at=9, resync=False), "bridge_after_reconnect"),
        (lambda m: m.tear(), "complete_file"),
    ],
)
def test_a_fault_that_is_not_mended_survives(plant, invariant, market, mend):
    result = mend(plant(market.swap(at=3)), container="tardis-raw")
    assert result.files
    assert invariant in invariants(result)
    assert "message_order" not in invariants(result)


def test_a_donors_invalid_message_is_not_taken(market, mend):
    result = mend(market.lose_updates(at=5), market.spoil(at=5))
    assert (result.files, invariants(result) & {"valid_values"}) == ([], set())
    assert decisions(result.reports) == ["QUARANTINE"]


@pytest.mark.parametrize(
    ("feed", "decision"), [("binance-spot", "ACCEPT"), ("kraken-v2", "REPAIR_REQUIRED")]
)
def test_an_unreadable_line_is_dropped_only_between_ids(feed, decision, mend):
    assert decisions(mend(generate(feed, seconds=10).garble(at=5)).reports) == [decision]


def test_a_torn_tail_is_dropped_when_the_next_file_continues_the_chain(market, mend):
    result = mend(market.between(0, 10).tear(), market.between(9, 20))
    assert decisions(result.reports) == ["ACCEPT"]
    assert "Dropped the torn tail" in result.actions[-1]


def test_a_torn_tail_that_lost_data_shows_as_a_gap(market, mend):
    result = mend(market.between(0, 10).tear(), market.between(12, 20))
    assert "update_id_continuity" in invariants(result)


def test_a_cut_off_archive_is_completed_in_two_steps(market, tmp_path):
    (own,) = market.swap(at=2).write(tmp_path / "own", "hftbacktest")
    cut_short(own)
    first = repair(own, out=tmp_path / "first")
    assert invariants(first) == {"complete_file"}
    second = repair(first.files, donors=market.write(tmp_path / "donor"), out=tmp_path / "second")
    assert decisions(second.reports) == ["ACCEPT"]
    assert second.reports[0].counts.depth_events == len(market.updates)


def test_an_archive_that_fails_its_check_is_never_cleared_or_used(market, tmp_path):
    (own,) = market.swap(at=2).write(tmp_path / "own", "hftbacktest")
    own.write_bytes(own.read_bytes() + gzip.compress(b"\n")[:-8] + bytes(8))
    (sound,) = market.write(tmp_path / "donor")
    assert "intact_archive" in invariants(repair(own, donors=sound, out=tmp_path / "out"))
    with pytest.raises(InputError, match="cannot be a donor"):
        repair(sound, donors=own, out=tmp_path / "out")


def test_a_table_that_lost_part_of_a_message_is_neither_cleared_nor_a_donor(saved, tmp_path):
    rows = [f"x,Y,{1741089600000 + n},{n},{n == 1},bid,{n},1" for n in (1, 2, 3, 3, 4, 5)]
    header = "venue,symbol,time,update_id,is_snapshot,side,price,size"
    sound = saved("\n".join([header, *rows]), "sound.csv").url
    rows[3] = rows[3][:9]
    damaged = saved("\n".join([header, *rows]), "damaged.csv").url
    assert "readable_file" in invariants(repair(damaged, out=tmp_path / "out"))
    with pytest.raises(InputError, match="cannot be a donor"):
        repair(sound, donors=damaged, out=tmp_path / "out")


def test_every_instrument_of_a_file_is_carried_over(tmp_path):
    one, other = (generate("binance-usdm", seconds=6, symbol=s) for s in ("AUSDT", "BUSDT"))
    write([one.swap(at=3), other], tmp_path / "own", "cryptofeed")
    (tmp_path / "own/README.md").write_text("Recorded on Tuesday.")
    result = repair(tmp_path / "own", out=tmp_path / "out")
    assert (len(result.files), decisions(result.reports)) == (2, ["ACCEPT", "ACCEPT"])


def test_an_altered_or_newer_repaired_file_is_refused(market, mend, monkeypatch):
    (url,) = mend(market.swap(at=3)).files
    content, intact, refused = Path(url).read_bytes(), held([url]), 0
    for place in range(200, len(content) // 2, len(content) // 16):
        Path(url).write_bytes(content[:place] + bytes([content[place] ^ 4]) + content[place + 1 :])
        try:
            assert held([url]) == intact
        except InputError:
            refused += 1
    assert refused
    Path(url).write_bytes(content.replace(b'"version":1', b'"version":2'))
    with pytest.raises(InputError, match="needs a newer"):
        llm_qc.check(url)


def test_in_a_store_the_repair_takes_the_damaged_files_place(tmp_path):
    market = generate("binance-spot", seconds=60)
    landing, store = tmp_path / "landing", tmp_path / "store"
    (damaged,) = market.swap(at=20).lose_updates(at=30).write(landing)
    assert decisions(llm_qc.ingest(landing, store=store, every="1m"))[0] == "QUARANTINE"
    assert decisions(repair(landing, store=store).reports)[0] == "QUARANTINE"

    (donor,) = market.write(tmp_path / "donor")
    command = ["repair", str(landing), "--with", str(donor), "--store", str(store), "--json"]
    report = json.loads(CliRunner().invoke(app, command, catch_exceptions=False).stdout)[0]
    assert report["decision"] == "ACCEPT"
    llm_qc.ingest(landing, store=store)
    gate = Gate(store)
    status = gate.store.statuses()[0]
    assert (status.accepted, gate.unlanded([landing])) == (True, [])
    assert [file.name.endswith(".repaired.parquet") for file in gate.sources(status.partition)] == [
        True
    ]

    damaged.write_bytes(damaged.read_bytes() + b"\n")
    assert [file.name for file in gate.unlanded([landing])] == [damaged.name]


def test_judging_can_be_left_to_whoever_runs_the_store(market, tmp_path):
    llm_qc.ingest(market.swap(at=5).write(tmp_path / "own"), store=tmp_path / "store")
    assert repair(tmp_path / "own", store=tmp_path / "store", judge=False).reports == []
    assert len(llm_qc.Store(tmp_path / "store").pending()) == 1


def test_two_real_captures_with_different_gaps_repair_to_the_original(real_data, tmp_path):
    source = real_data / "captures/hftbacktest/spot/btcusdt_20240808.gz"
    lines = gzip.decompress(source.read_bytes()).splitlines(keepends=True)[:22_000]
    depth = [n for n, line in enumerate(lines) if b"depthUpdate" in line]

    def copy(name, *lost):
        gaps = {n for at in lost for n in range(depth[at], depth[at + 5])}
        (tmp_path / name).write_bytes(b"".join(x for n, x in enumerate(lines) if n not in gaps))
        return tmp_path / name

    def minute(store):
        start = llm_qc.Store(store).statuses()[1].partition.start
        return llm_qc.Store(store).read(
            "binance-spot", "BTCUSDT", start, start + timedelta(minutes=1)
        )

    a, b, shares_a_gap = copy("a", 500), copy("b", 700), copy("c", 503)
    assert decisions(llm_qc.check(a) + llm_qc.check(b)) == ["QUARANTINE", "QUARANTINE"]
    assert decisions(repair(a, donors=shares_a_gap, out=tmp_path / "out").reports) == ["QUARANTINE"]

    llm_qc.ingest(copy("original"), store=tmp_path / "clean", every="1m")
    llm_qc.ingest(a, store=tmp_path / "mended", every="1m")
    with pytest.raises(llm_qc.NotAccepted):
        minute(tmp_path / "mended")
    repair(a, donors=b, store=tmp_path / "mended")
    for table in ("depth", "trades", "top", "opening_book"):
        mended, clean = (getattr(minute(tmp_path / name), table) for name in ("mended", "clean"))
        assert len(clean)
        assert_frame_equal(mended, clean)
