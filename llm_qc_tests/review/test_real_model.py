"""The whole review against a real model. Set LLM_QC_TEST_MODEL_URL to a local server's /v1."""

import os

import pytest

import llm_qc
from llm_qc.evaluate.cases import CASES, POLICY
from llm_qc.evaluate.run import audit_of
from llm_qc.llm import estimate_tokens
from llm_qc.review.loop import Reviewer, replay

pytestmark = pytest.mark.opt_in


@pytest.fixture
def settings(monkeypatch):
    url = os.environ.get("LLM_QC_TEST_MODEL_URL")
    if not url:
        pytest.skip("set LLM_QC_TEST_MODEL_URL to a local OpenAI-compatible server")
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    # One round: a tiny model on a CPU can take a quarter of an hour over a second.
    return llm_qc.Settings(
        model="openai:local", max_rounds=1, max_reply_tokens=1000, timeout_seconds=900
    )


def test_a_real_model_goes_through_the_review_and_cannot_lower_the_floor(settings):
    # Every role has a finding of its own to speak of.
    case = next(case for case in CASES if case.name == "outage over trades")
    audit = audit_of(case, settings.terms)
    reviewer, calls = Reviewer(settings, POLICY), []
    # A tiny model often fails its turn. Each retry keeps the answers so far and asks for the rest.
    for _ in range(8):
        review = reviewer.review(audit, list(calls), calls.append)
        assert review.report.decision == "QUARANTINE"
        assert replay(audit, review).report == review.report
        if review.report.settled_by != "unreviewed":
            break
    assert review.report.settled_by != "unreviewed", review.report.evidence_limitations[-1]
    assert len({call.role for call in calls if call.error is None}) == 3
    assert all(0 < c.input_tokens < 1.2 * estimate_tokens(c.system + c.prompt) for c in calls)
