import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from llm_qc.core.errors import InputError
from llm_qc.forecast import ForecastSettings, Question, read_questions
from llm_qc.forecast.values import parse_price, parse_time

EXPECTED = Question(
    id="010", text="Rain?", cutoff="2025-06-15", market_p=0.35, outcome=False, documents=["Dry."]
)
AS_JSON = {
    "id": "010",
    "questionTitle": "Rain?",
    "date": "2025-06-15T02:00+02:00",
    "marketPrice": 0.35,
    "resolution": "no",
    "informationPackages": ["Dry."],
}


def read(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return read_questions(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "q.yaml",
            "questions:\n- {id: 010, text: 'Rain?', cutoff: 2025-06-15, market_p: 35%,\n"
            "   outcome: no, criteria: , documents: [{text: Dry.}]}\n",
        ),
        ("q.JSON", "\ufeff" + json.dumps([AS_JSON])),
        (
            "q.csv",
            "\ufeffMy questions\r\n\r\nID;Question;Cut-off;Market P;Outcome;Evidence;Notes\r\n"
            "010;Rain?;15.06.2025;0,35;FALSE;Dry.;ask again\r\n;;;;;;\r\n",
        ),
    ],
)
def test_every_format_gives_the_same_question(tmp_path, name, text):
    assert read(tmp_path, name, text) == [EXPECTED]


def test_real_questions_are_read_with_their_evidence(real_data):
    questions = read_questions(real_data / "forecasts" / "questions.json")
    assert (len(questions), sum(q.outcome for q in questions)) == (202, 70)
    assert all(q.cutoff and q.criteria and len(q.documents) == 3 for q in questions)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("q.yaml", "- {id: a, text: A}\n- {id: a, text: B}", "line 2: the id 'a' is used twice"),
        ("q.yaml", "- {id: a, text: A, cutof: 2025-01-01}", "line 1: .*did you mean cutoff"),
        ("q.yaml", "- id: a\n  text: A\n  id: b", "'id' is repeated .* line 1"),
        ("q.json", '{"id": 1, "cutoff": "2025-01-01", "cutoff": ""}', "'cutoff' is repeated"),
        ("q.yaml", "- {id: a}", "no text"),
        ("q.yaml", "- Will it rain?", "question 1: expected a question with an id"),
        ("q.yaml", "- {id: a, instrument: 'okx:X', above: 1}", "needs instrument, above and"),
        ("q.yaml", "- {id: a, text: [", "not YAML"),
        ("q.yaml", "", "no questions"),
        ("q.json", '[\n{"id": 1,}]', "line 2: not JSON"),
        ("q.json", "[" * 100_000, "nested too deeply"),
        ("q.csv", "id,text,market_p\na,A,35", "line 2: market_p: '35' is not a probability"),
        ("q.csv", "id,text,cutoff\na,A,01/02/2025", "line 2: cutoff: .* more than one reading"),
        ("q.csv", "id,text,cutoff,resolves_at\na,A,2025-02-01,2025-01-01", "must come before"),
        ("q.csv", "<html>Not found</html>", "columns id and text"),
        ("q.csv", b"id,text\na,caf\xe9", "line 2: not UTF-8"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_is_refused_by_name_and_place(tmp_path, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(tmp_path, name, text)


@pytest.mark.parametrize(
    "text",
    ["2025-06-05 14:00", "2025/06/05 14:00", "June 5, 2025 2pm", "5 Jun 2025 16:00 UTC+2"],
)
def test_a_time_with_one_reading_is_read(text):
    assert parse_time(text) == datetime(2025, 6, 5, 14, tzinfo=UTC)


@pytest.mark.parametrize(
    "text", ["June 2025", "15/06/25", "5 June 2025 14:00 CST", "45823", "9999-12-31", "soon"]
)
def test_a_time_is_never_guessed(text):
    with pytest.raises(ValueError, match="write it as"):
        parse_time(text)


def test_a_price_is_never_guessed():
    assert {parse_price(text) for text in ("61,500.25", "61500,25", 61500.25)} == {
        Decimal("61500.25")
    }
    for text in ("61,500", "0", "-1", "nan"):
        with pytest.raises(ValueError, match="write it as"):
            parse_price(text)


def test_a_misspelt_setting_is_refused(tmp_path):
    (tmp_path / "s.yaml").write_text("n_agent: 5\n")
    with pytest.raises(InputError, match=r"s\.yaml: n_agent"):
        ForecastSettings.load(tmp_path / "s.yaml")
