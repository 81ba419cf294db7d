"""Scripted replies for every role of a forecast."""

import json
import re
from dataclasses import dataclass

from llm_qc.forecast import Forecaster, ForecastSettings, Question
from llm_qc_tests.model_server import Http

QUESTION = Question(
    id="hike",
    text="Will the bank raise its rate in June?",
    criteria="YES if the June statement announces a higher rate.",
    cutoff="2025-06-01",
    market_p=0.545,
    documents=["Inflation rose to 4.2% in May.", "Hiring slowed.", "The governor urged patience."],
)
DOWN = Http(400)


def role_of(request):
    """Such as ("agent", 2), ("bull", 1) or ("supervisor", 0)."""
    if match := re.match(r"You are forecaster (\d+)", request.system):
        return "agent", int(match[1])
    if match := re.match(r"You are the (bull|bear) .* in round (\d+)", request.system):
        return match[1], int(match[2])
    return "supervisor", 0


def case_file(request):
    return json.JSONDecoder().raw_decode(request.prompt)[0]


def estimate(p, confidence="medium", citations=()):
    return {
        "rationale": f"I make it {p}.",
        "citations": citations,
        "p_yes": p,
        "confidence": confidence,
    }


@dataclass
class Script:
    """In place of any probability, a whole reply (or a failure) may be given."""

    panel: tuple = (0.35, 0.58, 0.38)
    rounds: tuple = ((0.65, 0.25), (0.65, 0.28), (0.68, 0.28))
    supervisor: object = 0.15
    confidence: str = "medium"
    searches: tuple = ()

    def __call__(self, request):
        role, number = role_of(request)
        if request.schema["title"] == "Disagreements":
            return {"disagreements": ["How much inflation matters."], "searches": self.searches}
        if role == "supervisor":
            p = self.supervisor
            return estimate(p, self.confidence) if isinstance(p, float) else p
        if role == "agent":
            p = self.panel[number - 1]
            if request.schema["title"] == "Step":
                return {"search": f"news for agent {number}", "forecast": None}
            return estimate(p) if isinstance(p, float) else p
        p = self.rounds[number - 1][role == "bear"]
        argument = f"The case of the {role} in round {number}."
        return {"argument": argument, "key_evidence": [], "p_yes": p} if isinstance(p, float) else p


def forecast(question=QUESTION, store=None, **settings):
    settings = ForecastSettings(**{"model": "anthropic:scripted", "retries": 0} | settings)
    return Forecaster(settings, store).run(question)
