"""Typed questions to language models, with failover, budgets, recording and replay.

    client = Client(ModelSettings())            # one a run: it holds the run's budget
    session = client.session()                  # one a partition or a forecast; thread-safe
    vote = session.ask("judge", system, prompt, Vote, model=resolve("auto"))
    session.calls                               # every call, whole, failed ones included

`ask` raises `ModelFailed`; it never makes an answer up. `client.session(earlier=calls)` reuses
recorded answers and asks only for the rest. With `offline=True` it sends nothing at all.
"""

from llm_qc.llm.calls import Call, Usage
from llm_qc.llm.providers import MODEL_VARIABLE, resolve
from llm_qc.llm.session import Client, InvalidReply, ModelFailed, NotRecorded, Session
from llm_qc.llm.settings import ModelSettings
from llm_qc.llm.tokens import estimate_tokens

__all__ = [
    "MODEL_VARIABLE",
    "Call",
    "Client",
    "InvalidReply",
    "ModelFailed",
    "ModelSettings",
    "NotRecorded",
    "Session",
    "Usage",
    "estimate_tokens",
    "resolve",
]
