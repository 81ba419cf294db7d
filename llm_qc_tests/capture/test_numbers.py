from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from llm_qc.capture.clock import read_times, to_nanoseconds
from llm_qc.capture.decimals import exact_array, nearest_floats, parse_decimals, to_decimal
from llm_qc.core.times import to_ns

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)
holdable = st.builds(
    lambda digits, places: Decimal(f"{digits}e-{places}"),
    st.integers(1, 24).flatmap(lambda length: st.integers(0, 10**length - 1)),
    st.integers(0, 18),
).filter(lambda number: number < 10**18)


@seeded
@given(holdable, st.sampled_from(["{:f}", "{:e}", "{:.20f}", "00{:f}"]))
def test_every_spelling_of_a_number_comes_back_exactly(number, spelling):
    parsed = parse_decimals(pa.array(["1", spelling.format(number), "2"])[1:2])
    assert parsed.ok[0]
    assert to_decimal(parsed.value[0], parsed.tail[0]) == number
    assert exact_array(parsed.value, parsed.tail)[0].as_py() == number
    assert nearest_floats(parsed.value, parsed.tail)[0] == float(number)


@pytest.mark.parametrize(
    "text", ["", "-1", "NaN", "inf", "1e999", "1.2.3", ".", "1e", "1e+", "0x10", "1 ", "1,5", None]
)
def test_what_is_not_a_size_is_invalid(text):
    parsed = parse_decimals(pa.array([text], pa.string()))
    assert not parsed.ok[0]
    assert not parsed.too_long[0]


@pytest.mark.parametrize("text", ["1e-19", "1e18", "1234567890.123456789012345"])
def test_a_number_too_long_to_hold_is_never_rounded(text):
    assert parse_decimals(pa.array([text])).too_long[0]


def read(text):
    out = np.empty(1, "i8")
    data = np.frombuffer(text.encode(), "u1").copy()
    read_times(data, np.array([0], "i4"), np.array([len(data)], "i4"), out)
    return out[0]


@seeded
@given(st.integers(10**15, 4 * 10**15), st.integers(-720, 720))
def test_times_read_the_same_in_every_spelling(microseconds, offset):
    moment = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=microseconds)
    zoned = moment.astimezone(timezone(timedelta(minutes=offset)))
    seconds = f"{microseconds // 10**6}.{microseconds % 10**6:06}"
    for text in (
        zoned.isoformat(),
        f"{zoned:%F %T.%f%z}",
        f"{moment:%F %T.%f}+00",
        seconds,
        str(microseconds),
        f"{microseconds}000",
    ):
        assert read(text) == to_ns(moment)


def test_the_size_of_a_count_tells_its_unit():
    counts = np.array([1723161256, 1723161256000, 1723161256000000, 1723161256000000000, 5, -3])
    assert to_nanoseconds(counts).tolist() == [1723161256 * 10**9] * 4 + [-1, -1]


@pytest.mark.parametrize(
    "text",
    ["2025-03-04T12:[4110Z", "2025-02-30T12:00:00Z", "2025-03-04T12:61:00Z", "2025-03-04T12:00:00"],
)
def test_a_damaged_or_zoneless_time_is_not_read(text):
    assert read(text) == -1
