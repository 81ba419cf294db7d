"""Probabilities, outcomes and times as people write them."""

import re
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated

from dateutil import parser
from pydantic import BeforeValidator, Field, PlainSerializer

from llm_qc.core.times import Time

YES = {"1", "yes", "y", "true", "t"}
NO = {"0", "no", "n", "false", "f"}
NOTHING = {"", "-", "na", "n/a", "#n/a", "nan", "none", "null"}
UNRESOLVED = {"open", "pending", "unresolved", "annulled", "ambiguous"}


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and value.strip().lower() in NOTHING)


def parse_probability(value: object) -> float:
    # Below 1 a comma can only be a decimal comma.
    text = str(value).strip().replace(",", ".")
    try:
        p = round(float(text[:-1]) / 100, 15) if text.endswith("%") else float(text)
    except ValueError:
        p = float("nan")
    if not 0 <= p <= 1:
        raise ValueError(f"{value!r} is not a probability; write it as 0.35 or 35%")
    return p


def parse_price(value: object) -> Decimal:
    text = str(value).strip()
    if re.fullmatch(r"\d{1,3}(,\d{3})+\.\d+", text):
        text = text.replace(",", "")
    elif not re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):  # 61,500 could be either
        text = text.replace(",", ".")
    if not re.fullmatch(r"\d+(\.\d+)?([eE][+-]?\d\d?)?", text) or not Decimal(text):
        raise ValueError(f"{value!r} is not a plain positive price; write it as 61500.25")
    return Decimal(text).normalize()


def parse_outcome(value: object) -> bool | None:
    text = re.sub(r"[.,]0+$", "", str(value).strip().lower())
    if text not in YES | NO | NOTHING | UNRESOLVED:
        raise ValueError(f"{value!r} is not an outcome; write yes, no, 1 or 0, or leave it empty")
    return text in YES if text in YES | NO else None


def parse_time(value: object) -> datetime:
    """Any spelling that has one reading. A time with no zone is in UTC."""
    if isinstance(value, list | dict):
        raise ValueError("a date must be a single value")
    text = str(value).strip()
    try:
        readings = {datetime.fromisoformat(text)}
    except ValueError:
        readings = _readings(text)
    if len(readings) != 1:
        problem = "has more than one reading" if readings else "is not a date"
        raise ValueError(f"{text!r} {problem}; write it as 2025-06-15 or 2025-06-15T14:00Z")
    moment = readings.pop()
    if not 1900 <= moment.year < 3000:
        raise ValueError(f"{text!r} is not a likely date; write it as 2025-06-15")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _readings(text: str) -> set[datetime]:
    # dateutil reads UTC+2 as POSIX does, two hours *behind*.
    text = re.sub(r"(?:UTC|GMT)\s*(?=[+-]\d)", "", text)
    orders = [(False, False)] if re.match(r"\d{4}", text) else [(False, False), (True, True)]
    # Two defaults expose a missing year, month or day.
    defaults = [datetime(2001, 1, 1), datetime(2002, 3, 2)]  # noqa: DTZ001
    try:
        return {
            parser.parse(text, default=default, dayfirst=day, yearfirst=year, tzinfos=_offset)
            for day, year in orders
            for default in defaults
        }
    except (ValueError, OverflowError):
        return set()


def _offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None:
        raise ValueError(f"{name} names different zones in different countries")
    return seconds


Probability = Annotated[float, Field(ge=0, le=1)]
WrittenProbability = Annotated[float, BeforeValidator(parse_probability)]
WrittenPrice = Annotated[
    Decimal,
    BeforeValidator(parse_price),
    PlainSerializer(lambda d: f"{d:f}", str, when_used="json"),
]
WrittenOutcome = Annotated[bool | None, BeforeValidator(parse_outcome)]
WrittenTime = Annotated[Time, BeforeValidator(parse_time)]
