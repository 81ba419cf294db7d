"""Files that are not data, or are past a limit, get one message that names them."""

import gzip
import json
import subprocess
import sys

import pytest

import llm_qc
from llm_qc.capture import limits
from llm_qc.synthetic import generate

EVENT = '{"e":"depthUpdate","E":1741089600000,"s":"%s","U":1,"u":1,"b":[%s],"a":[]}\n'


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (gzip.compress(b"", mtime=0), "is empty"),
        (b"<!DOCTYPE html>\n<html><title>502 Bad Gateway</title></html>", "is a web page"),
        (bytes(range(256)) * 9, "line 1: neither market data"),
        ((EVENT % ("X", "")).encode("utf-16"), "is UTF-16"),
        (b"PK\x03\x04 and then nothing", "archive"),
        (b'{"code":-1003,"msg":"Too many requests"}', "no depth or trades"),
    ],
)
@pytest.mark.parametrize("by_folder", [False, True])
def test_what_is_not_a_capture_is_named(content, message, by_folder, tmp_path):
    (tmp_path / "btcusdt.gz").write_bytes(content)
    with pytest.raises(llm_qc.InputError, match=rf"btcusdt\.gz.*{message}"):
        llm_qc.check(tmp_path if by_folder else tmp_path / "btcusdt.gz")


def test_a_wrong_path_and_an_empty_folder_are_named(tmp_path):
    with pytest.raises(llm_qc.InputError, match="nowhere: no such file"):
        llm_qc.check(tmp_path / "nowhere")
    with pytest.raises(llm_qc.InputError, match="holds no files"):
        llm_qc.check(tmp_path)


def test_notes_and_licences_beside_the_data_are_left_alone(tmp_path):
    generate().write(tmp_path)
    for name in ("README.md", "LICENSE", "notes.txt", ".DS_Store", "collector.log"):
        (tmp_path / name).write_text("" if name == "collector.log" else "Some words.\n")
    assert [report.decision for report in llm_qc.check(tmp_path)] == ["ACCEPT"]


PAST_A_LIMIT = {
    "a line is longer than": lambda: b'{"a":"' + b"x" * (2 * limits.MAX_LINE_BYTES),
    "nested more than": lambda: b'{"x":' + b"[" * 10**6,
    "1,000,000 levels": lambda: (EVENT % ("X", "[1,1]," * 1_000_001 + "[1,1]")).encode(),
    "500,000 records": lambda: b'{"x":[' + b"[]," * 3_000_000 + b"[]]}",
    "5,000 instruments": lambda: "".join(EVENT % (n, "") for n in range(6000)).encode(),
    "too long to hold": lambda: (EVENT % ("X", '["1.2345678901234567","1"]')).encode(),
}
CAPPED = """
import json, resource, sys, llm_qc
llm_qc.check(sys.argv[1])
with open("/proc/self/status") as status:
    held = next(int(line.split()[1]) for line in status if line.startswith("VmData")) << 10
resource.setrlimit(resource.RLIMIT_DATA, (held + 2**30,) * 2)
for path in sys.argv[2:]:
    try:
        llm_qc.check(path)
    except llm_qc.InputError as error:
        print(json.dumps(str(error)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is set the Linux way")
def test_each_limit_is_refused_within_a_gigabyte(tmp_path):
    [healthy] = generate().write(tmp_path)
    contents = {message: gzip.compress(make(), 1) for message, make in PAST_A_LIMIT.items()}
    contents["inflates more than"] = gzip.compress((b" " * 2**20 + b"\n") * 16) * 600
    paths = [tmp_path / f"{n}.gz" for n in range(len(contents))]
    for path, content in zip(paths, contents.values(), strict=True):
        path.write_bytes(content)
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, healthy, *paths], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    refusals = [json.loads(line) for line in done.stdout.splitlines()]
    for path, message, refusal in zip(paths, contents, refusals, strict=True):
        assert refusal.startswith(str(path))
        assert message in refusal


def test_a_file_that_spans_too_many_partitions_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("llm_qc.capture.staging.MAX_PARTITIONS_PER_FILE", 3)
    [capture] = generate(seconds=600, updates_per_second=1).write(tmp_path / "raw")
    with pytest.raises(llm_qc.InputError, match=f"{capture.name}: spans over 3 partitions"):
        llm_qc.ingest(capture, tmp_path / "store", every="1m")
    assert llm_qc.Store(tmp_path / "store").statuses() == []


def test_a_cut_off_snapshot_file_is_named_not_passed_over(tmp_path):
    generate().lose_snapshots().write(tmp_path)
    (tmp_path / "snapshot.json").write_text('{"lastUpdateId": 7, "bids": [["1", ')
    with pytest.raises(llm_qc.InputError, match=r"snapshot\.json, line 1"):
        llm_qc.check(tmp_path)
