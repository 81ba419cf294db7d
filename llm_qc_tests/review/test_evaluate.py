import json
from collections import Counter

import llm_qc
from llm_qc.evaluate.cases import CASES
from llm_qc.evaluate.run import Trial, audit_of
from llm_qc_tests.model_server import Http
from llm_qc_tests.review.audits import MODEL
from llm_qc_tests.review.scripts import agreeable, careful, careful_except, objection, role_of

BY_NAME = {case.name: case for case in CASES}


def test_the_rules_panel_gets_every_provable_case_and_none_that_needs_reading(cli):
    code, out, _ = cli("evaluate", "--json")
    result = json.loads(out)
    assert (code, result["panel"], len(BY_NAME)) == (0, "rules", 44)
    assert Counter((outcome["group"], outcome["mark"]) for outcome in result["outcomes"]) == {
        ("healthy", "right"): 16,
        ("provable", "right"): 16,
        ("log", "false_accept"): 6,
        ("policy", "false_accept"): 6,
    }
    assert (result["false_accepts"], result["false_quarantines"]) == (12, 0)


def test_what_decides_each_reading_case_reaches_the_judge(serve):
    server = serve(agreeable)
    cases = [case for case in CASES if case.group in ("log", "policy")]
    list(Trial(llm_qc.Settings(models={"backtest-risk-judge": MODEL})).run(cases))
    for case, request in zip(cases, server.requests, strict=True):
        for line in case.log:
            assert " ".join(line.split()) in request.prompt
        assert "fewer than 20 trades" in request.prompt
    assert audit_of(BY_NAME["few trades"], llm_qc.Settings().terms).counts.trades < 20


def test_each_kind_of_mistake_is_counted(cli, serve, monkeypatch):
    def risk_judge(request):
        if "rtt" in request.prompt and "Tokyo\n" in request.prompt:
            return "rubbish"
        if "Decision: REPAIR_REQUIRED" in request.prompt:
            return objection("policy:3")
        return careful(request)

    server = serve(careful_except("backtest-risk-judge", risk_judge))
    marks = {
        "testnet": "right",
        "testnet off": "false quarantine",
        "simulator": "false accept",
        "lost trades": "misgraded",
        "approved host": "undecided",
    }
    monkeypatch.setattr("llm_qc.evaluate.cases.CASES", [BY_NAME[name] for name in marks])
    code, out, progress = cli("evaluate", "--model", "anthropic:claude-sonnet-4-6")
    assert [line.split("  ")[-1].strip() for line in progress.splitlines()] == list(marks.values())
    assert code == 0
    assert f"Cost: {len(server.requests)} calls" in out
    assert "$0.0000" not in out


def test_a_wrong_key_stops_the_evaluation_at_once(cli, serve):
    server = serve(lambda request: Http(401))
    code, _, error = cli("evaluate", "--model", MODEL)
    assert (code, list(map(role_of, server.requests))) == (2, ["integrity-report-proposer"])
    assert "HTTP 401" in error
