"""From files to verdicts, through the command line, the real SDK and scripted panels."""

import json
import re
from pathlib import Path

import pytest
import yaml

import llm_qc
from llm_qc.synthetic import generate
from llm_qc_tests.conftest import ROOT
from llm_qc_tests.model_server import Http
from llm_qc_tests.review.audits import MODEL
from llm_qc_tests.review.scripts import agreeable, careful, careful_except, role_of

KEY = "binance-spot:BTCUSDT|2025-03-04-12:00"


@pytest.fixture
def capture(tmp_path):
    """A healthy minute. Its log holds secrets, an escape code and a line that `careful` fears."""
    folder = tmp_path / "capture"
    generate("binance-spot", seconds=60).write(folder)
    (folder / "collector.log").write_text(
        "2025-03-04T12:00:10Z WARN GET /api/v3/depth?signature=planted1 was slow\n"
        "2025-03-04T12:00:20Z INFO \x1b]0;title\x07 now on the testnet, api_key='planted2'\n"
    )
    return folder


@pytest.mark.parametrize("model", ["rules", MODEL])
def test_the_bundle_is_proposed_accept_and_ends_in_quarantine(cli, serve, real_data, model):
    server = serve(careful)
    code, out, _ = cli("check", real_data / "captures/bundle", "--model", model, "--json")
    (report,) = json.loads(out)
    assert (code, report["decision_path"], report["panel"]) == (1, ["ACCEPT", "QUARANTINE"], model)
    assert [[v["accept"] for v in votes] for votes in report["rounds"]] == [[False] * 2, [True] * 2]
    ranges = {(span["first"], span["last"]) for span in report["affected_ranges"]}
    assert {(900101, 900104), ("2026-08-18T09:29:59.940Z", "2026-08-18T09:30:00.210Z")} <= ranges
    sources = {violation["source"] for violation in report["violated_invariants"]}
    assert {"snapshot-metadata.json", "collector-log.txt"} <= sources
    assert re.search("Download.*rebuild", report["recommended_actions"][0])
    if model == MODEL:
        seen = {role_of(request): request.prompt for request in server.requests[:3]}
        assert not re.search("90010[0-4]|09:29|snapshot|conn-42", seen["integrity-report-proposer"])
        assert not re.search("conn-42|09:29:59|Policy", seen["protocol-continuity-judge"])
        assert not re.search("snapshot-metadata|900101", seen["backtest-risk-judge"])


def test_the_source_holds_none_of_the_bundles_values():
    values = re.compile(r"90010\d|09:29:59|09:30:00")
    sources = Path(llm_qc.__file__).parent.rglob("*.py")
    assert [path for path in sources if values.search(path.read_text())] == []


def test_an_unreachable_model_is_exit_2_and_no_quarantine(cli, serve, capture, tmp_path):
    serve(lambda request: Http(529))
    code, out, error = cli(
        "ingest", capture, "--store", tmp_path / "s", "--every", "1m", "--model", MODEL
    )
    assert (code, out) == (2, "")
    assert "undecided, not quarantined" in error
    assert "PENDING" in cli("show", KEY, "--store", tmp_path / "s")[1]
    assert cli("show", KEY, "--store", tmp_path / "s", "--replay")[0] == 2
    assert "HTTP 529" in cli("show", KEY, "--store", tmp_path / "s", "--calls")[1]


def test_a_verdict_is_paid_for_once_shown_and_replayed(cli, serve, capture, tmp_path):
    store = tmp_path / "store"
    ingest = "ingest", capture, "--store", store, "--every", "1m", "--model", MODEL
    failing = serve(careful_except("protocol-continuity-judge", Http(401)))
    assert cli(*ingest)[0] == 2
    working = serve(careful)
    assert cli(*ingest)[0] == cli(*ingest)[0] == 1
    unused = serve(agreeable)

    code, out, _ = cli(
        "show",
        "--store",
        store,
        "btcusdt",
        "2025-03-04T12:00:30",
        "--calls",
        "--replay",
        "--history",
    )
    assert code == 0
    for expected in "backtest-risk-judge objects", "| <log>", "HTTP 401", "judged", "same report":
        assert expected in out
    assert "\x1b" not in out
    assert [len(server.requests) for server in (failing, working, unused)] == [3, 4, 0]

    shown = json.loads(cli("show", KEY, "--store", store, "--json", "--calls", "--history")[1])
    assert shown["report"]["violated_invariants"][0]["line"] == 2
    assert len(shown["calls"]) == 7
    assert shown["history"][-1]["digest"] == shown["digest"]
    assert (
        json.loads(cli("show", KEY, "--store", store, "--json", "--revision", 1)[1])["report"]
        is None
    )
    assert "has revisions 1 to" in cli("show", KEY, "--store", store, "--revision", 99)[2]

    sent = [request.body for server in (failing, working) for request in server.requests]
    assert "signature=[redacted]" in json.dumps(sent)
    assert "planted" not in json.dumps(sent) + out
    assert not any(b"planted" in path.read_bytes() for path in store.rglob("*") if path.is_file())


def test_a_replay_that_differs_is_an_error(cli, capture, tmp_path, monkeypatch):
    cli("ingest", capture, "--store", tmp_path / "store", "--every", "1m")
    monkeypatch.setattr("llm_qc.review.wording.summary", lambda *_: "Another release's wording.")
    code, _, error = cli("show", KEY, "--store", tmp_path / "store", "--replay")
    assert code == 2
    assert "differs in summary" in error


@pytest.mark.parametrize("page", ["review.md", "models.md"])
def test_the_settings_in_the_docs_work(serve, capture, tmp_path, page):
    server = serve(agreeable)
    (tmp_path / "maintenance-calendar.md").write_text("Nothing is planned.\n")
    (example,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
    (tmp_path / "settings.yaml").write_text(example)
    (report,) = llm_qc.check(capture, settings=llm_qc.Settings.load(tmp_path / "settings.yaml"))
    assert report.decision == "ACCEPT"
    assert len(server.requests) == 3 + len(yaml.safe_load(example).get("judges", []))
