"""`llm-qc forecast`, and the traces that it writes."""

import json
from pathlib import Path

import pytest

from llm_qc.forecast import read_trace, replay, score_traces, scripted_trace
from llm_qc_tests.forecast.script import DOWN, Script

RELEASED = sorted(Path(__file__).with_name("traces").glob("*.json"))
"""Written by past releases. Never regenerate these; add one when the format changes."""


@pytest.fixture
def questions(tmp_path):
    path = tmp_path / "questions.csv"
    path.write_text("id,text,outcome\n../a,Rain?,yes\nb,Snow?,no\nc,Hail?,\nd,Fog?,\n")
    return path


def run(cli, questions, *options):
    return cli("run", questions, "--model", "anthropic:scripted", *options)


def saved(tmp_path):
    return sorted((tmp_path / "forecast-traces").iterdir())


def test_a_replay_prints_what_the_run_printed_and_sends_nothing(cli, serve, questions, tmp_path):
    long = "A long argument. " * 200 + "\x1b[2J [bold]The end.[/bold]"
    rounds = (({"argument": long, "key_evidence": [], "p_yes": 0.5}, 0.49),)
    server = serve(Script(panel=(0.3, DOWN, 0.5), rounds=rounds))
    live = run(cli, questions, "--id", "../a")
    requests = len(server.requests)
    (trace,) = saved(tmp_path)

    assert (live.status, live.err) == (0, f"Saved {trace}\n")
    assert cli("replay", trace)[:2] == cli("show", trace)[:2] == (0, live.out)
    assert len(server.requests) == requests
    printed = " ".join(live.out.split())
    assert printed.count("A long argument.") == 200
    assert r"\x1b[2J [bold]The end.[/bold]" in printed
    for fact in ("live, with anthropic:scripted", "1 0.50 0.49 0.01 yes", "worth debating?", "▲"):
        assert fact in printed


def test_traces_are_scored_plotted_and_compared(cli, serve, questions, tmp_path):
    serve(Script())
    ids = "--id", "../a", "--id", "c"
    summary, _ = json.loads(run(cli, questions, *ids, "--json", "--recipe", "extremized").out)
    assert (summary["question_id"], summary["hindsight"]) == ("../a", True)
    assert summary["p_yes"] == pytest.approx(0.6 * 0.4333 + 0.4 * 0.15, abs=1e-4)
    run(cli, questions, "--id", "../a")

    result = cli("score", "forecast-traces", "--by", "recipe", "--json", "--plot", "r.png")
    brier = {r["recipe"]: r["brier"] for r in json.loads(result.out) if r["method"] == "forecast"}
    assert brier == pytest.approx({"extremized": 0.68**2, "mean": 0.678**2}, abs=1e-4)
    assert "Question c is not scored: not resolved yet." in result.err
    assert (tmp_path / "r.png").read_bytes().startswith(b"\x89PNG")

    pair = sorted(saved(tmp_path)[:2], key=lambda path: read_trace(path).made_at)
    table = " ".join(cli("compare", *pair).out.split())
    assert "forecast 0.3200 0.3220 +0.0020" in table and "setting recipe extremized mean" in table


def test_an_own_question_without_a_model_is_an_error(cli, questions):
    status, out, err = cli("run", questions)
    assert (status, out) == (2, "") and "LLM_QC_MODEL" in err


def test_a_run_gives_up_on_a_model_that_never_answers(cli, serve, questions, tmp_path):
    server = serve(lambda request: DOWN)
    status, _, err = run(cli, questions)
    assert (status, len(server.requests), saved(tmp_path)) == (2, 9, [])
    assert "3 questions in a row" in err


def test_the_shipped_trace_replays_as_the_first_reference_run_and_says_it_is_scripted(cli):
    trace = replay(scripted_trace())
    assert [agent.opinion.p_yes for agent in trace.panel] == [0.35, 0.58, 0.38]
    assert round(trace.forecast.p_yes, 4) == 0.4333
    assert "Mode: SCRIPTED" in cli("replay").out


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda t: t["forecast"].update(p_yes=0.9), "differs from the trace in: forecast"),
        (lambda t: t["settings"].update(debate_weight=0.5), "differs from the trace in: forecast"),
        (lambda t: t["brief"]["question"].update(text="Other?"), "no call with this prompt"),
        (lambda t: t["calls"].pop(), "no call with this prompt for bear"),
        (lambda t: t.update(trace_format=2), "format 2 is unknown to this release"),
        (lambda t: t.pop("debate"), "a damaged trace: debate"),
        (lambda t: t.clear(), "not a forecast trace"),
    ],
)
def test_a_changed_or_newer_trace_is_refused(cli, tmp_path, edit, message):
    content = json.loads(scripted_trace().to_json())
    edit(content)
    (tmp_path / "t.json").write_text(json.dumps(content))
    status, out, err = cli("replay", "t.json")
    assert (status, out) == (2, "") and message in err


def test_every_released_trace_still_opens(cli):
    assert RELEASED
    for path in RELEASED:
        trace = read_trace(path)
        recorded = json.loads(path.read_bytes())["forecast"]["p_yes"]
        assert f"{recorded:.4f} for YES" in cli("show", path).out
        assert trace.calls and cli("compare", path, RELEASED[0]).status == 0
        assert trace.brief.market or score_traces([trace]).scores
