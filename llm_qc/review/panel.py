"""Settings and policy resolved into seats: everything but the audit that a verdict rests on."""

import os
from typing import Self

from pydantic import BaseModel

from llm_qc.capture.files import find_files
from llm_qc.core.errors import InputError
from llm_qc.core.redact import redact
from llm_qc.llm import MODEL_VARIABLE, estimate_tokens, resolve
from llm_qc.review.policy import Policy, read_policy
from llm_qc.review.report import Quote
from llm_qc.review.settings import (
    CONTINUITY_JUDGE,
    PROPOSER,
    RISK_JUDGE,
    RULES,
    Judge,
    ReviewSettings,
    Source,
)

MOST_CLAUSE_TOKENS = 2600


class Seat(BaseModel, frozen=True):
    role: str
    model: str
    evidence: list[Source]
    instructions: str | None = None
    """Only a team's own judge has them."""
    clauses: list[Quote] = []
    """What it reads of the policy and of its own document. Rules read none."""


class Panel(BaseModel, frozen=True):
    proposer: Seat
    judges: list[Seat]
    quorum: int
    rounds: int
    escalate: bool
    policy: str | None
    """The file's name."""

    @classmethod
    def of(cls, settings: ReviewSettings, policy: Policy | None) -> Self:
        def seat(role: str, evidence: list[Source], own: Judge | None = None) -> Seat:
            model = _model(settings.models.get(role), own.model if own else None, settings.model)
            if own and model == RULES:
                raise InputError(f"Judge {role} needs a model: rules cannot follow instructions.")
            read = {"policy": policy} if policy and "policy" in evidence and model != RULES else {}
            if own and own.document:
                read[f"{role}-document"] = _read_document(own.document)
            return Seat(
                role=role,
                model=model,
                evidence=evidence,
                instructions=redact(own.instructions) if own else None,
                clauses=_clauses(role, read),
            )

        judges = [
            seat(CONTINUITY_JUDGE, ["snapshot"]),
            seat(RISK_JUDGE, ["log", "policy"]),
            *(seat(own.name, own.evidence, own) for own in settings.judges),
        ]
        return cls(
            proposer=seat(PROPOSER, ["depth", "trades"]),
            judges=judges,
            quorum=settings.quorum or len(judges),
            rounds=settings.max_rounds if settings.on_dissent == "revise" else 1,
            escalate=settings.escalate,
            policy=policy.source if policy else None,
        )

    @property
    def seats(self) -> list[Seat]:
        return [self.proposer, *self.judges]

    def played_by_rules(self) -> Self:
        proposer, *judges = (
            Seat(role=seat.role, model=RULES, evidence=seat.evidence)
            for seat in self.seats
            if seat.instructions is None
        )
        quorum = min(self.quorum, len(judges))
        return self.model_copy(update={"proposer": proposer, "judges": judges, "quorum": quorum})


def _model(*choices: str | None) -> str:
    given = (choice.strip() for choice in (*choices, os.getenv(MODEL_VARIABLE)) if choice)
    model = next(filter(None, given), RULES)
    return RULES if model.lower() == RULES else resolve(model)


def _read_document(location: str) -> Policy:
    files = find_files([location])
    if len(files) != 1:
        raise InputError(f"{location}: a judge's document must be one file.")
    return read_policy(files[0])


def _clauses(role: str, documents: dict[str, Policy]) -> list[Quote]:
    clauses = [
        Quote(id=f"{label}:{line}", kind="policy", source=document.source, line=line, text=text)
        for label, document in documents.items()
        for line, text in document.clauses.items()
    ]
    # Refused rather than cut: the clause left out could be the one that forbids the data.
    tokens = sum(estimate_tokens(f"[{clause.id}] {clause.text}\n") for clause in clauses)
    if tokens > MOST_CLAUSE_TOKENS:
        names = " and ".join(document.source for document in documents.values())
        raise InputError(
            f"{names}: about {tokens:,} tokens, and {role} can read {MOST_CLAUSE_TOKENS:,}. "
            "Shorten it, or give parts of it to judges of your own as their `document`."
        )
    return clauses
