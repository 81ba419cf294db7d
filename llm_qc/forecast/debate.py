"""A bull and a bear argue over the panel's findings."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel

from llm_qc.forecast import prompts
from llm_qc.forecast.arithmetic import difference
from llm_qc.forecast.desk import Desk
from llm_qc.forecast.evidence import CheckedCitation, check_citations
from llm_qc.forecast.panel import Agent, common_sources, summaries, votes
from llm_qc.forecast.replies import Argument
from llm_qc.llm import ModelFailed


class Turn(BaseModel, frozen=True):
    argument: str
    p_yes: float
    key_evidence: list[CheckedCitation]


class Round(BaseModel, frozen=True):
    bull: Turn
    bear: Turn
    gap: float
    consensus: bool

    @property
    def midpoint(self) -> float:
        return (self.bull.p_yes + self.bear.p_yes) / 2


class Debate(BaseModel, frozen=True):
    panel_range: float
    panel_disagreed: bool
    """The first test of whether a debate is worth its tokens."""
    skipped: str | None = None
    failure: str | None = None
    """Why it broke off. Such a debate is kept to be read, and moves no forecast."""
    rounds: list[Round] = []
    bull_final: float | None = None
    bear_final: float | None = None
    consensus_reached: bool = False
    early_termination: bool = False
    gap_change: float | None = None
    gap_closed: bool = False
    """The second test."""

    @property
    def last(self) -> Round | None:
        """The last round of a debate that ran to its end."""
        return self.rounds[-1] if self.rounds and not self.failure else None

    @property
    def transcript(self) -> list[dict[str, Any]]:
        return [round.model_dump(include={"bull", "bear"}) for round in self.rounds]


def run_debate(desk: Desk, panel: Sequence[Agent]) -> Debate:
    settings = desk.settings
    spread = difference(max(votes(panel)), min(votes(panel)))
    disagreed = spread >= settings.min_panel_disagreement
    debate = partial(Debate, panel_range=spread, panel_disagreed=disagreed)
    if not settings.rounds:
        return debate(skipped="rounds is 0")
    if settings.skip_debate_if_agreed and not disagreed:
        return debate(skipped="the panel already agrees")

    rounds: list[Round] = []
    while len(rounds) < settings.rounds and not (rounds and rounds[-1].consensus):
        try:
            bull = _speak(desk, panel, "bull", rounds, rounds[-1].bear if rounds else None)
            bear = _speak(desk, panel, "bear", rounds, bull)
        except ModelFailed as error:
            return debate(rounds=rounds, failure=str(error))
        gap = abs(difference(bull.p_yes, bear.p_yes))
        agreed = gap < settings.consensus_threshold
        rounds.append(Round(bull=bull, bear=bear, gap=gap, consensus=agreed))

    last = rounds[-1]
    change = difference(last.gap, rounds[0].gap)
    return debate(
        rounds=rounds,
        bull_final=last.bull.p_yes,
        bear_final=last.bear.p_yes,
        consensus_reached=last.consensus,
        early_termination=len(rounds) < settings.rounds,
        gap_change=change,
        gap_closed=change < -settings.min_gap_closure,
    )


def _speak(
    desk: Desk,
    panel: Sequence[Agent],
    side: Literal["bull", "bear"],
    earlier: Sequence[Round],
    opponent: Turn | None,
) -> Turn:
    settings = desk.settings
    model, answer = (settings.bull_model, "YES") if side == "bull" else (settings.bear_model, "NO")
    system = prompts.system(
        prompts.DEBATER,
        side=side,
        answer=answer,
        round=len(earlier) + 1,
        rounds=settings.rounds,
        rebut=prompts.REBUT if opponent else "",
    )
    sources = common_sources(desk, panel)
    prompt = prompts.case_file(
        desk.brief,
        sources,
        panel=summaries(panel),
        your_last_argument=getattr(earlier[-1], side).model_dump() if earlier else None,
        opponent_argument=opponent.model_dump() if opponent else None,
    )
    reply = desk.ask(side, model, system, prompt, Argument)
    evidence = check_citations(reply.key_evidence, reply.argument, sources)
    return Turn(argument=reply.argument, p_yes=reply.p_yes, key_evidence=evidence)
