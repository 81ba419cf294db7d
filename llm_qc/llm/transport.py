"""One request under a deadline, and how long to wait before the next."""

import random
from concurrent.futures import Future
from contextlib import closing
from threading import Thread

from pydantic import TypeAdapter

from llm_qc.llm.protocol import MALFORMED, Completion, Connection, Request, RequestFailed

LONGEST_WAIT = 20.0
_COMPLETION = TypeAdapter(Completion)


def send(connection: Connection, request: Request, timeout: float) -> Completion:
    """The SDKs' timeouts restart with every byte, so a trickling server needs this deadline."""
    outcome: Future[Completion] = Future()

    def work() -> None:
        try:
            outcome.set_result(_COMPLETION.validate_python(connection.complete(request)))
        except Exception as error:
            outcome.set_exception(error)

    with closing(connection):
        Thread(target=work, daemon=True).start()
        try:
            return outcome.result(timeout)
        except TimeoutError:
            raise RequestFailed(f"no answer within {timeout:g} s", transient=True) from None
        except MALFORMED as error:
            raise RequestFailed(f"the response is not a completion ({error})") from error


def wait_before_retry(failure: RequestFailed, retries_so_far: int) -> float:
    try:
        asked = float(failure.retry_after)
    except ValueError:
        asked = -1
    backoff = random.uniform(0.375, 0.5) * 2.0**retries_so_far
    return min(asked if asked >= 0 else backoff, LONGEST_WAIT)
