from itertools import product

import pytest

from llm_qc.audit.findings import Decision
from llm_qc.review.loop import Review, replay
from llm_qc_tests.review.audits import TOPICS, audit, finding, review


def test_healthy_data_is_accepted_in_one_round():
    report = review(audit()).report
    assert (report.decision_path, report.settled_by, report.panel) == (
        ["ACCEPT"],
        "quorum",
        "rules",
    )
    assert [[vote.accept for vote in votes] for votes in report.rounds] == [[True, True]]
    assert any("did not read the prose policy" in text for text in report.evidence_limitations)


def test_judges_turn_the_proposer_with_evidence_that_it_lacked():
    report = review(audit(finding("snapshot"), finding("log"))).report
    assert report.decision_path == ["ACCEPT", "QUARANTINE"]
    assert [[v.accept for v in votes] for votes in report.rounds] == [[False, False], [True, True]]
    assert "7002001 to 7002004" in report.rounds[0][0].critique
    assert [version.findings for version in report.versions] == [[], ["S1", "L1"]]


@pytest.mark.parametrize(
    "settings", [{}, {"max_rounds": 1}, {"on_dissent": "reject"}, {"quorum": 1}, {"escalate": True}]
)
def test_every_mix_of_findings_gets_its_floor_and_is_reported_whole(settings):
    for decisions in product([None, "REPAIR_REQUIRED", "QUARANTINE"], repeat=len(TOPICS)):
        case = audit(*(finding(t, d) for t, d in zip(TOPICS, decisions, strict=True) if d))
        report = review(case, **settings).report
        expected = Decision.QUARANTINE if report.settled_by == "no_quorum" else case.floor
        assert report.decision == report.decision_path[-1] == expected
        assert [v.source for v in report.violated_invariants] == [f.source for f in case.findings]
        assert report.affected_ranges == [f.ranges[0] for f in case.findings]
        assert report.recommended_actions == [f.remedy for f in case.findings]


@pytest.mark.parametrize("settings", [{"max_rounds": 1}, {"on_dissent": "reject"}])
def test_no_quorum_is_marked(settings):
    report = review(audit(finding("snapshot")), **settings).report
    assert (report.decision, report.settled_by) == (Decision.QUARANTINE, "no_quorum")
    assert len(report.rounds) == 1
    assert report.summary.startswith("No quorum")


def test_a_review_is_deterministic_and_survives_storage():
    case = audit(finding("log"))
    stored = review(case).model_dump_json()
    assert stored == review(case).model_dump_json()
    assert replay(case, Review.model_validate_json(stored)).model_dump_json() == stored
