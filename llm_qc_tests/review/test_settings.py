import gzip

import pytest
from pydantic import ValidationError

from llm_qc.capture.files import find_files
from llm_qc.core.errors import InputError
from llm_qc.review.loop import Reviewer
from llm_qc.review.policy import Policy, read_policy
from llm_qc.review.settings import RISK_JUDGE, ReviewSettings
from llm_qc_tests.review.audits import MODEL, POLICY, audit, review

OWN = {"name": "own", "instructions": "Be strict."}
PROSE = "# Rules\n\n- No testnet data,\n  ever.\n- No replays.\nOne rule\nwrapped.\nAnother.\n"


def fingerprint(policy=POLICY, **settings):
    return Reviewer(ReviewSettings(**settings), policy).fingerprint


def read(folder, content):
    (folder / "policy.md").write_bytes(content)
    return read_policy(find_files([folder])[0])


def test_the_fingerprint_follows_what_can_change_a_verdict():
    changes = [
        {},
        {"policy": None},
        {"policy": Policy.from_text("policy.md", "Other.")},
        {"model": MODEL},
        {"model": [MODEL, "openai:spare"]},
        {"models": {RISK_JUDGE: MODEL}},
        {"model": MODEL, "judges": [OWN]},
        {"model": MODEL, "escalate": True},
        {"quorum": 1},
        {"max_rounds": 3},
        {"on_dissent": "reject"},
    ]
    assert len({fingerprint(**change) for change in changes}) == len(changes)
    assert fingerprint(timeout_seconds=5, retries=0, max_tokens_per_run=9) == fingerprint()


def test_a_key_alone_spends_nothing_but_the_variable_does(serve, monkeypatch):
    server = serve(lambda request: "never asked")
    assert review(audit()).report.panel == "rules"
    monkeypatch.setenv("LLM_QC_MODEL", MODEL)
    assert fingerprint() == fingerprint(model=MODEL)
    assert review(audit(), model="rules").report.panel == "rules"
    assert not server.requests


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"quorum": 3}, "there are 2 judges"),
        ({"models": {"risk": MODEL}}, "'risk' is not one of"),
        ({"judges": [OWN, OWN]}, "a name of its own"),
        ({"judges": [{**OWN, "instructions": "word " * 600}]}, "more than 500 tokens"),
        ({"judges": [{**OWN, "evidence": ["news"]}]}, "evidence"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        ReviewSettings(**settings)


def test_an_own_judge_is_not_silently_dropped_by_the_rules_panel():
    with pytest.raises(InputError, match="Judge own needs a model"):
        fingerprint(judges=[OWN])


def test_a_policy_too_long_to_read_whole_is_refused_only_for_models():
    long = Policy.from_text("long.md", "- Reject what is bad.\n" * 1000)
    assert review(audit(), long).report.decision == "ACCEPT"
    with pytest.raises(InputError, match=r"long\.md: about [\d,]+ tokens"):
        fingerprint(long, model=MODEL)


@pytest.mark.parametrize(
    "content",
    [
        PROSE.encode(),
        PROSE.replace("\n", "\r\n").encode("utf-8-sig"),
        gzip.compress(PROSE.encode(), mtime=0),
    ],
    ids=["plain", "windows", "gzip"],
)
def test_a_policy_is_cut_into_clauses_by_line(tmp_path, content):
    assert read(tmp_path, content).clauses == {
        1: "# Rules",
        3: "- No testnet data, ever.",
        5: "- No replays.",
        6: "One rule wrapped.",
        8: "Another.",
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"Fine.\ncaf\xe9", "line 2: not UTF-8"),
        (PROSE.encode("utf-16-le"), "not UTF-8"),
        (b" \n", "is empty"),
        (b"a" * (2**20 + 1), "limit of 1 MB"),
    ],
    ids=["latin-1", "utf-16", "empty", "huge"],
)
def test_an_unreadable_policy_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)
