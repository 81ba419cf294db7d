"""Getting one valid answer: replay if it was recorded, else retry, re-ask and fail over."""

import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from threading import Lock
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from llm_qc.core.errors import LlmQcError, Undecided, explain
from llm_qc.core.redact import redact
from llm_qc.core.text import one_line, shorten
from llm_qc.llm.availability import Availability, Resting
from llm_qc.llm.calls import Call
from llm_qc.llm.protocol import Request, RequestFailed
from llm_qc.llm.providers import PROVIDERS, connect, list_price, resolve
from llm_qc.llm.settings import ModelSettings
from llm_qc.llm.tokens import Budget, OverBudget, estimate_tokens
from llm_qc.llm.transport import send, wait_before_retry

Reply = TypeVar("Reply", bound=BaseModel)

RE_ASK = "\n\nYour last reply was rejected: {}\nReply again, with one JSON object that fixes this."


class ModelFailed(Undecided):
    """No listed model gave a valid answer."""


class NotRecorded(LlmQcError):
    """An offline session was asked something that its record does not hold."""


class InvalidReply(ValueError):
    """Raised by a `check`. Its message goes back to the model, once."""


class Client:
    """One run's limits and token budget, and which models it has found to be down."""

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self.budget = Budget("max_tokens_per_run", settings.max_tokens_per_run)
        self.availability = Availability()

    def session(
        self,
        *,
        earlier: Iterable[Call] = (),
        offline: bool = False,
        on_call: Callable[[Call], None] | None = None,
    ) -> "Session":
        """`on_call` gets each new call as it ends, one at a time."""
        return Session(self, earlier, offline, on_call)


class _Question(NamedTuple, Generic[Reply]):
    role: str
    system: str
    prompt: str
    reply_type: type[Reply]
    check: Callable[[Reply], None] | None

    @property
    def digest(self) -> str:
        asked = json.dumps([self.role, self.system, self.prompt])
        return hashlib.sha256(asked.encode()).hexdigest()[:24]

    def parse(self, text: str) -> Reply:
        try:
            reply = self.reply_type.model_validate_json(text)
        except ValidationError as error:
            raise InvalidReply(explain(error)) from None
        if self.check:
            self.check(reply)
        return reply


class Session:
    """The calls of one piece of work. Questions asked at the same time need different roles."""

    def __init__(
        self,
        client: Client,
        earlier: Iterable[Call],
        offline: bool,
        on_call: Callable[[Call], None] | None,
    ) -> None:
        self._settings = client.settings
        limit = self._settings.max_tokens_per_partition
        self._budgets = Budget("max_tokens_per_partition", limit), client.budget
        self._availability = client.availability
        self._offline = offline
        self._on_call = on_call
        self._lock = Lock()
        self._calls: list[Call] = []
        self._earlier: defaultdict[str, list[Call]] = defaultdict(list)
        for call in earlier:
            self._earlier[call.question].append(call)

    @property
    def calls(self) -> list[Call]:
        """Replayed and new, in the order in which they ended."""
        with self._lock:
            return list(self._calls)

    def ask(
        self,
        role: str,
        system: str,
        prompt: str,
        reply_type: type[Reply],
        *,
        model: str,
        check: Callable[[Reply], None] | None = None,
    ) -> Reply:
        """The first reply that fits `reply_type` and passes `check`, from the models listed."""
        question = _Question(role, system, prompt, reply_type, check)
        last_by_model: dict[str, Call] = {}
        for call in self._attempts(question, model):
            if call.error is None:
                try:
                    return question.parse(call.reply)
                except InvalidReply as error:
                    raise NotRecorded(f"The recorded reply of {role} is invalid: {error}") from None
            last_by_model[call.model] = call
        if not last_by_model:
            raise NotRecorded(f"The record holds no call with this prompt for {role}.")
        reasons = "; ".join(f"{name}: {call.error}" for name, call in last_by_model.items())
        raise ModelFailed(f"{role} got no usable answer from {reasons}")

    def _attempts(self, question: _Question[Any], models: str) -> Iterator[Call]:
        """Recorded calls first, then new ones, for as long as the caller wants more."""
        recorded = self._earlier[question.digest]
        while recorded:
            with self._lock:
                self._calls.append(call := recorded.pop(0))
            yield call
        if self._offline:
            return
        for model in resolve(models).split(","):
            for call in self._try_model(question, model):
                with self._lock:
                    self._calls.append(call)
                    if self._on_call:
                        self._on_call(call)
                yield call

    def _try_model(self, question: _Question[Any], model: str) -> Iterator[Call]:
        prompt, retries = question.prompt, 0
        while True:
            call = Call(
                question=question.digest,
                role=question.role,
                model=model,
                system=question.system,
                prompt=prompt,
            )
            try:
                self._send(call, question.reply_type)
                question.parse(call.reply)
            except (InvalidReply, RequestFailed, OverBudget, Resting) as failure:
                call.error = _safe_to_keep(str(failure), model)
                yield call
                if isinstance(failure, InvalidReply) and prompt == question.prompt:
                    prompt += RE_ASK.format(call.error)
                elif not (isinstance(failure, RequestFailed) and failure.transient):
                    return
                elif retries < self._settings.retries:
                    time.sleep(wait_before_retry(failure, retries))
                    retries += 1
                else:
                    self._availability.gave_up(model)
                    return
            else:
                yield call
                return

    def _send(self, call: Call, reply_type: type[BaseModel]) -> None:
        """Fills in `call` as far as it gets."""
        self._availability.require(call.model)
        provider, _, name = call.model.partition(":")
        timeout, most = self._settings.timeout_seconds, self._settings.max_reply_tokens
        prompt_tokens = estimate_tokens(call.system + call.prompt)
        reserved = prompt_tokens + most
        with ExitStack() as settle:
            for budget in self._budgets:
                budget.reserve(reserved)
                settle.callback(_settle, budget, reserved, call)
            connection = connect(provider, timeout)
            call.sent, started = True, time.monotonic()
            try:
                request = Request(name, call.system, call.prompt, reply_type, most)
                completion = send(connection, request, timeout)
            finally:
                call.seconds = round(time.monotonic() - started, 3)
            self._availability.answered(call.model)
            call.reply = completion.text.encode(errors="replace").decode()
            call.input_tokens = completion.input_tokens or prompt_tokens
            call.output_tokens = completion.output_tokens or estimate_tokens(completion.text)
        call.cost_usd = completion.cost_usd
        if call.cost_usd is None:
            call.cost_usd = list_price(provider, name, call.input_tokens, call.output_tokens)
        if completion.unfinished:
            raise RequestFailed(f"it stopped with reason {completion.unfinished}")


def _settle(budget: Budget, reserved: int, call: Call) -> None:
    budget.refund(reserved - call.input_tokens - call.output_tokens)


def _safe_to_keep(error: str, model: str) -> str:
    """Servers echo keys, and may send whole pages."""
    key = PROVIDERS[model.partition(":")[0]].key
    if len(key) >= 8:  # shorter ones are placeholders, which would match inside words
        error = error.replace(key, "[redacted]")
    return shorten(one_line(redact(error[:4000])), 300)
