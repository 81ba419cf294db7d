"""The forecasting group, in real Dagster runs."""

import pytest

from llm_qc.core.errors import InputError
from llm_qc.defs.forecasting import build_forecast_definitions
from llm_qc.forecast import ForecastSettings, read_trace, replay, scripted_trace
from llm_qc_tests.forecast.runs import failure, materialize, shown
from llm_qc_tests.forecast.script import Script, estimate

STAGES = ["question", "research_panel", "aggregate", "debate", "supervisor", "forecast"]


@pytest.fixture
def questions(tmp_path):
    path = tmp_path / "questions.yaml"
    path.write_text("- {id: a/b, text: 'Rain?', outcome: no}\n")
    return path


def test_a_question_runs_through_every_stage_to_a_trace_and_a_score(serve, questions, tmp_path):
    hostile = estimate(0.35) | {"rationale": "![x](http://example.org/x.png) <b>|"}
    serve(Script(panel=(hostile, 0.58, 0.38)))
    settings = ForecastSettings(model="anthropic:scripted")
    defs = build_forecast_definitions(traces=tmp_path / "t", questions=questions, settings=settings)
    config = {"ops": {"question": {"config": {"settings": {"recipe": "extremized"}}}}}
    result = materialize(defs, "a%2Fb", run_config=config)

    assert all(shown(result, name)["mode"].startswith("live, with anthropic") for name in STAGES)
    assert r"\!\[x\](http\://example.org/x.png) \<b\>\|" in shown(result, "research_panel")["panel"]
    debate = shown(result, "debate")
    assert "| 3 | 0.68 | 0.28 | 0.40 | no |" in debate["debate"]
    assert "](data:image/png;base64," in debate["debate"]
    assert "The case of the bear in round 3." in debate["transcript"]
    forecast = shown(result, "forecast")
    assert (round(forecast["p_yes"], 4), forecast["open_gap"], forecast["calls"]) == (0.32, 0.4, 11)
    assert replay(read_trace(forecast["trace"])).forecast.p_yes == forecast["p_yes"]
    board = shown(result, "scoreboard")
    assert board["scored"] == 1 and "](data:image/png;base64," in board["reliability"]


def test_with_no_model_the_script_replays_and_an_own_question_fails(questions, tmp_path):
    defs = build_forecast_definitions(
        traces=tmp_path / "t", questions=questions, replay=[scripted_trace()], key_prefix="a/b"
    )
    materialize(defs, "scripted-rate-rise", STAGES[:3])
    forecast = shown(materialize(defs, "scripted-rate-rise", STAGES[3:]), "forecast")
    assert round(forecast["p_yes"], 4) == 0.4333 and "SCRIPTED" in forecast["headline"]
    assert "LLM_QC_MODEL" in failure(materialize(defs, "a%2Fb"))


def test_a_trace_cannot_stand_in_for_an_own_question(tmp_path):
    (tmp_path / "q.yaml").write_text("- {id: scripted-rate-rise, text: 'Mine?'}\n")
    with pytest.raises(InputError, match="has the id"):
        build_forecast_definitions(
            traces=tmp_path, questions=tmp_path / "q.yaml", replay=[scripted_trace()]
        )
