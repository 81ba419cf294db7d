"""What the readers of questions, settings, score tables and traces share."""

from pydantic import ValidationError

from llm_qc.capture.files import DAMAGED_ARCHIVE, RawFile
from llm_qc.core.errors import InputError
from llm_qc.core.text import one_line, shorten

MAX_BYTES = 64 * 2**20


def read_text(file: RawFile) -> str:
    try:
        with file.open() as stream:
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"{file.url}: larger than the limit of {MAX_BYTES // 2**20} MB.")
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{file.url}, line {line}: not UTF-8 text. Save it as UTF-8.") from None
    except DAMAGED_ARCHIVE as error:
        raise InputError(f"{file.url}: a damaged archive ({error}).") from None


def explain(error: ValidationError) -> str:
    """The first problem, on one line."""
    problem = error.errors()[0]
    place = ".".join(map(str, problem["loc"]))
    message = problem["msg"].removeprefix("Value error, ")
    return one_line(shorten(f"{place}: {message}" if place else message, 300))
