"""Recordings from real venues, whole and damaged."""

import json
import re
from functools import cache
from random import Random

import pandas as pd
import pytest

import llm_qc
from llm_qc.core.times import to_ns
from llm_qc_tests.proof import comparing, reference
from llm_qc_tests.proof.recordings import REAL, real_files
from llm_qc_tests.proof.reference.reading import read_lines

SPOT = "hftbacktest/spot/*"
LONG = [pattern for pattern in REAL if pattern.startswith("hftbacktest")]
lines_of = cache(read_lines)


def copy(paths, folder, change):
    """Plain copies of the files, with `change(lines)` done to each."""
    folder.mkdir(parents=True)
    for path in paths:
        text = "".join(change(list(lines_of(path))))
        (folder / path.name.removesuffix(".gz")).write_text(text)
    return sorted(folder.iterdir())


def payload(line):
    return json.loads(line.partition(" ")[2])["data"]


@pytest.mark.parametrize("pattern", [p for p, venue in REAL.items() if "binance" in venue])
def test_binance_captures_are_accepted_with_the_known_counts(pattern, real_data):
    known = json.loads((real_data / "captures" / "expected.json").read_text())
    (expected,) = (entry for entry in known if entry["files"] == pattern)
    reports = llm_qc.check(real_files(real_data, pattern))
    assert {(report.venue, report.decision) for report in reports} == {(REAL[pattern], "ACCEPT")}
    counts = {r.symbol: r.counts.model_dump(exclude={"level_changes"}) for r in reports}
    assert counts == expected["symbols"]


def assert_lost_updates_are_named(pattern, real_data, tmp_path, how_many):
    paths = real_files(real_data, pattern)
    updates = [line for path in paths for line in lines_of(path) if "depthUpdate" in line]
    for index in Random(pattern).sample(range(100, len(updates) - 1), how_many):
        lost = updates[index]
        damaged = copy(
            paths,
            tmp_path / str(index),
            lambda lines, lost=lost: (x for x in lines if x is not lost),
        )
        (report,) = llm_qc.check(damaged)
        assert report.decision == "QUARANTINE"
        ids = payload(updates[index - 1])["u"] + 1, payload(lost)["u"]
        assert comparing.id_ranges(report) == [ids]
        for path in damaged:
            path.unlink()


@pytest.mark.parametrize("pattern", LONG)
def test_a_lost_update_is_named_exactly(pattern, real_data, tmp_path):
    assert_lost_updates_are_named(pattern, real_data, tmp_path, 1)


@pytest.mark.opt_in
@pytest.mark.parametrize("pattern", LONG)
def test_a_hundred_lost_updates_are_each_named_exactly(pattern, real_data, tmp_path):
    assert_lost_updates_are_named(pattern, real_data, tmp_path, 100)


def test_a_folder_of_several_venues(real_data):
    reports = llm_qc.check([real_data / "captures" / "cryptofeed"])
    assert len(reports) == 4 + 4 + 10 + 3 + 10
    assert {report.decision for report in reports} == {"ACCEPT"}


@pytest.mark.parametrize(("name", "total"), [("OKX", 290), ("KRAKEN", 4269)])
def test_every_checksum_is_compared(name, total, real_data):
    reports = llm_qc.check(real_files(real_data, f"cryptofeed/{name}.*"))
    said = " ".join(text for report in reports for text in report.supporting_evidence)
    matched = re.findall(r"Checksums that match\D+([\d,]+)", said)
    assert sum(int(count.replace(",", "")) for count in matched) == total


@pytest.mark.parametrize(
    ("name", "symbol", "snapshot"),
    [("OKX", "BTC-USDT", '"snapshot"'), ("KRAKEN", "XMR/USD", '"as"')],
)
def test_an_altered_level_quarantines_its_instrument_alone(
    name, symbol, snapshot, real_data, tmp_path
):
    def alter(line):
        if f'"{symbol}"' in line and snapshot in line:
            return re.sub(r'(\[\["[\d.]+",")', r"\g<1>7", line, count=1)
        return line

    paths = real_files(real_data, f"cryptofeed/{name}.*")
    reports = llm_qc.check(copy(paths, tmp_path / "raw", lambda lines: map(alter, lines)))
    assert len(reports) > 1
    assert {r.symbol: r.decision for r in reports if r.decision != "ACCEPT"} == {
        symbol: "QUARANTINE"
    }


def test_the_bybit_archive_is_accepted(real_data):
    (report,) = llm_qc.check(real_files(real_data, "layouts/xrpusdt-ob500.data.zip"))
    assert (report.venue, report.symbol, report.decision) == ("bybit", "XRPUSDT", "ACCEPT")


def test_tardis_csv_reads_and_proves_nothing(real_data):
    (report,) = llm_qc.check(real_files(real_data, "layouts/deribit_*"))
    assert report.decision == "REPAIR_REQUIRED"
    assert report.counts.level_changes > 0 or report.counts.depth_events > 0
    assert report.verified_windows == []


def letters(store):
    return "".join(status.state[0] for status in llm_qc.Store(store).statuses())


def assert_same_stores(one, other):
    statuses = [llm_qc.Store(root).statuses() for root in (one, other)]
    assert len({tuple((s.partition, s.state) for s in each) for each in statuses}) == 1
    span = statuses[0][0].partition.start, statuses[0][-1].partition.start
    data = [
        llm_qc.Store(root).read("binance-spot", "BTCUSDT", *span, skip_unaccepted=True)
        for root in (one, other)
    ]
    for table in ("depth", "trades", "top", "opening_book"):
        assert len(getattr(data[0], table))
        pd.testing.assert_frame_equal(*(getattr(each, table) for each in data))


def test_every_whole_minute_is_accepted_in_either_order_of_arrival(real_data, tmp_path):
    paths = real_files(real_data, SPOT)
    for name, order in (("forward", paths), ("reverse", paths[::-1])):
        for path in order:
            llm_qc.ingest([path], store=tmp_path / name, every="1m")
    # The capture runs from 23:54:15 to 00:05:05.
    assert letters(tmp_path / "forward") == "R" + "A" * 10 + "R"
    assert_same_stores(tmp_path / "forward", tmp_path / "reverse")


def test_a_gap_withholds_only_the_minutes_until_the_next_snapshot(real_data, tmp_path):
    paths = real_files(real_data, SPOT)
    updates = [line for line in lines_of(paths[0]) if "depthUpdate" in line]
    lost, bridge = updates[1500], updates[2100]  # In 23:56 and 23:57.
    depth_only = copy(
        paths[:1], tmp_path / "depth", lambda lines: (x for x in lines if "Update" in x)
    )
    books = []

    def keep(message, book):
        if message.last == payload(bridge)["U"] - 1:
            books.append(book.top(1000))

    reference.judge(reference.read(depth_only, "binance-spot")["BTCUSDT"], keep)
    ((bids, asks),) = books
    snapshot = {"lastUpdateId": payload(bridge)["U"] - 1, "bids": bids, "asks": asks}
    resync = f"{bridge.split()[0]} {json.dumps(snapshot)}\n{bridge}"

    def damage(lines):
        return (resync if line is bridge else line for line in lines if line is not lost)

    damaged = copy(paths, tmp_path / "raw", damage)
    for name, order in (("forward", damaged), ("reverse", damaged[::-1])):
        for path in order:
            llm_qc.ingest([path], store=tmp_path / name, every="1m")
    assert letters(tmp_path / "forward") == "RAQR" + "A" * 7 + "R"
    assert_same_stores(tmp_path / "forward", tmp_path / "reverse")


@pytest.mark.opt_in
@pytest.mark.parametrize("pattern", LONG)
def test_the_replay_equals_the_reference_on_whole_captures(pattern, real_data, tmp_path):
    paths = real_files(real_data, pattern)
    (capture,) = reference.read(paths, REAL[pattern]).values()
    judgement, tops = comparing.judged_with_tops(capture)
    reports = llm_qc.ingest(paths, store=tmp_path, every="1m")
    assert sum(report.decision == "ACCEPT" for report in reports) >= 4
    for report in reports:
        span = to_ns(report.interval.start), to_ns(report.interval.end)
        assert report.decision == judgement.decision(*span)
        if report.decision == "ACCEPT":
            assert list(comparing.top_differences(tmp_path, report, tops)) == []
