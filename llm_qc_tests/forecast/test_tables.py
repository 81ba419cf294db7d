import pytest

from llm_qc.core.errors import InputError
from llm_qc.core.tables import find_header, read_rows


def rows(text):
    header = find_header(text, lambda columns: {"question_id", "p_yes"} <= set(columns))
    return list(read_rows(text, header, "t.csv"))


@pytest.mark.parametrize(
    "text",
    [
        "question_id,p_yes\na,0.5\n",
        "Question ID;P-Yes\r\na;0.5\r\n",
        "My forecasts, June\n\nQUESTION_ID\tp_yes\t\n\t\t\na\t0.5\t\n\n",
        'sep=|\r"question_id"| "p_yes"\r a | 0.5',
        "question_id,p_yes\na,0.5\nquestion_id,p_yes\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    assert [row.cells for row in rows(text)] == [{"question_id": "a", "p_yes": "0.5"}]


def test_rows_know_their_line_past_cells_of_several_lines():
    assert [row.line for row in rows('Title\nquestion_id,p_yes\n"a\nb",1\n\nc,0\n')] == [3, 6]


def test_no_header_is_none():
    assert find_header('{"a": 1}\n\0\n', lambda columns: "p_yes" in columns) is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("question_id,p_yes\na,0,5\n", "t.csv, line 2: 3 cells under 2 columns"),
        ('question_id,p_yes\na,1\n"b,0\nc,1\n', "t.csv, line 3: not a readable row"),
        ("question_id,p_yes,P Yes\n", "t.csv, line 1: two columns are named p_yes"),
    ],
)
def test_an_unreadable_table_is_refused_by_line(text, message):
    with pytest.raises(InputError, match=message):
        rows(text)
