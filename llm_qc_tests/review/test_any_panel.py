"""What holds whatever the models answer: seeded panels that reply, invent and fail at random."""

import json
import re
from collections import Counter
from random import Random

from llm_qc.audit.findings import Decision, strictest
from llm_qc.core.errors import Undecided
from llm_qc.llm.protocol import Completion, RequestFailed
from llm_qc.review.loop import replay
from llm_qc_tests.review.audits import TOPICS, audit, finding, review
from llm_qc_tests.review.scripts import AGREE, objection, proposal


class RandomModel:
    def __init__(self, seed):
        self.seed = seed

    def complete(self, request):
        dice = Random(f"{self.seed}{request.system}{request.prompt}")
        ids = re.findall(r"^\[(\S+)\]", request.prompt, re.M)
        if dice.random() < 0.08:
            raise RequestFailed("scripted failure")
        if request.reply_type.__name__ == "Proposal":
            reply = proposal(dice.choice(["ACCEPT", "ACCEPT", *Decision]), str(dice.randrange(99)))
        elif dice.random() < 0.6:
            reply = AGREE
        else:
            reply = objection(*dice.sample([*ids, "log:99"], dice.randrange(2)))
        return Completion(json.dumps(reply), None, 1, 1, 0)

    def close(self):
        pass


def test_no_panel_accepts_wrongly_or_withholds_without_evidence(monkeypatch):
    endings = Counter()
    for seed in range(250):
        dice = Random(seed)
        monkeypatch.setattr("llm_qc.llm.session.connect", lambda *_, seed=seed: RandomModel(seed))
        faults = [
            finding(t, dice.choice(list(Decision)[1:])) for t in TOPICS if dice.random() < 0.1
        ]
        case = audit(*faults)
        settings = {"quorum": dice.randint(1, 2), "max_rounds": dice.randint(1, 4)}
        try:
            outcome = review(case, model="openai:random", **settings)
        except Undecided:
            assert not faults
            endings["undecided"] += 1
            continue
        report = outcome.report
        endings[report.settled_by] += 1
        assert report.decision == strictest([report.decision, case.floor]), seed
        assert sum(violation.proven for violation in report.violated_invariants) == len(faults)
        if report.decision == Decision.ACCEPT:
            assert report.settled_by == "quorum", seed
            assert all(vote.accept for vote in report.rounds[-1]), seed
        elif report.settled_by == "no_quorum" and case.floor != Decision.ACCEPT:
            assert report.decision == Decision.QUARANTINE, seed
        elif report.decision != case.floor:
            assert not all(violation.proven for violation in report.violated_invariants), seed
        assert replay(case, outcome).report == report
    assert set(endings) == {"quorum", "floor", "no_quorum", "unreviewed", "undecided"}
