"""The command line, as a process where that matters and in-process elsewhere."""

import json
import subprocess
import sys

import pytest

from llm_qc.synthetic import generate


@pytest.fixture
def store(run, tmp_path):
    generate(seconds=180).outage(90).write(tmp_path / "raw")
    code, out, _ = run("ingest", tmp_path / "raw", "--store", tmp_path / "store", "--every", "1m")
    assert code == 1
    assert "2 of 3 accepted." in out
    return tmp_path / "store"


def test_check_exits_by_decision_and_prints_one_json_array(run, tmp_path):
    market = generate("binance-spot")
    assert run("check", *market.write(tmp_path / "good"))[0] == 0
    lost = market.update_at(30)
    market.without([lost]).write(tmp_path / "bad")
    code, out, _ = run("check", tmp_path / "bad", "--json")
    [report] = json.loads(out)
    assert (code, report["decision"]) == (1, "QUARANTINE")
    assert {"kind": "update_id", "first": lost.first, "last": lost.last}.items() <= report[
        "affected_ranges"
    ][0].items()
    assert f"update_id {lost.first} to {lost.last}" in run("check", tmp_path / "bad")[1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("qourum: 2", "qourum: Extra inputs"),
        ("log_timezone: Mars/Olympus", "not a time zone"),
        ("policy: absent.md", "absent.md: no such file"),
        ("model: [", "not valid YAML"),
        ("model: nobody:nothing", "nobody"),
    ],
)
def test_bad_settings_get_one_message_and_exit_2(run, tmp_path, settings, message):
    (tmp_path / "settings.yaml").write_text(settings)
    generate(seconds=5).write(tmp_path / "raw")
    code, out, err = run(
        "check", tmp_path / "raw", "--settings", tmp_path / "settings.yaml", "--json"
    )
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_names_cannot_act_on_the_terminal(run, tmp_path):
    [capture] = generate(seconds=20).lose_updates(10).write(tmp_path / "raw")
    odd = tmp_path / "\x1b[2J[red].jsonl"
    odd.write_text(capture.read_text().replace('"BTCUSDT"', r'"\u001b[31m[bold]X"'))
    shown = run("check", odd)[1] + run("check", tmp_path / "\x1b[2Jabsent")[2]
    shown += (
        run("ingest", odd, "--store", tmp_path / "s")[1]
        + run("status", "--store", tmp_path / "s")[1]
    )
    assert "\x1b" not in shown
    assert "[bold]X" in shown


def test_status_draws_the_grid_and_gives_reasons(run, store):
    out = run("status", "--store", store)[1]
    assert "binance-usdm BTCUSDT  03-04 12:00  #Q#" in out
    assert "12:01  QUARANTINE  " in out
    rows = json.loads(run("status", "--store", store, "--day", "2025-03-04", "--json")[1])
    assert [row["accepted"] for row in rows] == [True, False, True]
    assert run("status", "--store", store, "--symbol", "ethusdt", "--json")[1].strip() == "[]"


def test_override_needs_a_reason_and_shows_in_status(run, store):
    where = ("--store", store, "btcusdt", "2025-03-04 12:01:30")
    assert run("override", *where, "--accept")[0] == 2
    assert run("override", *where, "--accept", "--reason", "Known outage", "--by", "desk")[0] == 0
    key = "binance-usdm:BTCUSDT|2025-03-04-12:02"
    assert run("override", "--store", store, key, "--revoke", "--reason", "Suspect")[0] == 0
    assert "  #+-" in run("status", "--store", store)[1]
    row = json.loads(run("status", "--store", store, "--json")[1])[1]
    assert (row["state"], row["accepted"], row["override"]["by"]) == ("QUARANTINE", True, "desk")


@pytest.mark.parametrize("deleted", [False, True])
def test_withdraw_takes_a_file_back(run, tmp_path, deleted):
    market, store = generate(seconds=120), ("--store", tmp_path / "store")
    market.write(tmp_path / "a")
    [rival] = market.alter(90).write(tmp_path / "b")
    assert run("ingest", tmp_path / "a", rival, *store, "--every", "1m")[0] == 1
    if deleted:
        rival.unlink()
    assert run("withdraw", rival, *store)[0] == 0
    assert "  ##\n" in run("status", *store)[1]
    assert rival.exists() != deleted


def test_check_and_help_import_nothing_they_do_not_need(tmp_path):
    generate(seconds=5).write(tmp_path)

    def imported(*arguments):
        command = [sys.executable, "-X", "importtime", "-c", "from llm_qc.cli import main; main()"]
        done = subprocess.run([*command, *arguments], capture_output=True, text=True, check=True)
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    heavy = {"dagster", "pandas", "matplotlib", "anthropic", "openai"}
    assert imported("check", tmp_path) & {"numba", *heavy} == {"numba"}
    assert not imported("--help") & {"numba", "numpy", "pyarrow", "pydantic", *heavy}
