import json
from datetime import timedelta
from math import log

import numpy as np
import pytest

from llm_qc.core.errors import InputError
from llm_qc.forecast import Question, score_table, score_traces, scripted_trace
from llm_qc.forecast.calibration import calibrate_out_of_sample
from llm_qc.forecast.scoring import Method, score_methods
from llm_qc_tests.forecast.script import QUESTION, Script, forecast

HEADER = "question_id,forecaster,p_yes,outcome,market_p\n"
PUBLISHED = {
    "homo_full": [0.1725, 0.1706, 0.1850],
    "homo_info": [0.1620, 0.1687, 0.1647],
    "homo_none": [0.1713, 0.1706, 0.1760],
    "diverse_full": [0.1644, 0.1621, 0.1727],
    "diverse_info": [0.1534, 0.1534, 0.1514],
    "diverse_none": [0.1665, 0.1728, 0.1693],
}


def scored(tmp_path, text, *by):
    (tmp_path / "t.csv").write_text(text)
    return score_table(tmp_path / "t.csv", by)


def test_real_panels_score_as_an_independent_calculation_found(cli, real_data):
    result = cli("score", real_data / "forecasts" / "panels.csv", "--by", "condition", "--json")
    brier = {(row["condition"], row["method"]): row["brier"] for row in json.loads(result.out)}
    for condition, expected in PUBLISHED.items():
        found = [brier[condition, method] for method in ("mean", "median", "extremized")]
        assert [round(score, 4) for score in found] == expected


def test_a_small_table_scores_as_on_paper(tmp_path):
    rows = "a,x,0.9,yes,0.5\na,y,70%,,\nb,x,0.3,0,\nb,y,,0,\nopen,x,0.5,,\n"
    scores = {score.method: score for score in scored(tmp_path, HEADER + rows)}
    mean = scores["mean"]
    assert [mean.n, mean.brier, mean.log_loss, mean.ece, mean.sharpness] == pytest.approx(
        [2, (0.04 + 0.09) / 2, -(log(0.8) + log(0.7)) / 2, 0.25, 0.25]
    )
    (versus,) = mean.comparisons
    assert (versus.against, versus.n, versus.low) == ("market", 1, None)
    assert versus.difference == pytest.approx(0.04 - 0.25)
    assert scores["forecaster:y"].n == 1 and "mean+platt" not in scores


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "a,x,0.5,1,\na,y,0.5,0,\n", "line 3: the outcome .* differs from that on line 2"),
        (HEADER + "a,x,55,1,\n", "line 2: p_yes: '55' is not a probability"),
        (HEADER + "a,x,0.5,0.5,\n", "line 2: outcome: '0.5' is not an outcome"),
        (HEADER + ",x,0.5,1,\n", "line 2: question_id is empty"),
        (HEADER + "a,x,0.5,,\n", "no row has both"),
        ("question_id,forecaster,p,outcome\n", "no column named p_yes"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        scored(tmp_path, text)


def test_a_forecaster_who_repeats_a_question_gets_one_vote_and_a_warning(tmp_path, caplog):
    scores = scored(tmp_path, HEADER + "a,x,0.2,0,\na,x,0.4,0,\na,y,0.7,0,\n")
    assert scores[0].brier == pytest.approx(0.25)
    assert "line 3" in caplog.text and "--by" in caplog.text


def test_hindsight_in_a_table_is_scored_apart(tmp_path):
    text = "question_id,forecaster,p_yes,outcome,hindsight,method\na,x,1,1,yes,m\nb,x,0.5,1,no,m\n"
    rows = [score.flat() for score in scored(tmp_path, text, "Method")]
    means = {(r["by_method"], r["hindsight"]): r["brier"] for r in rows if r["method"] == "mean"}
    assert means == {("m", "no"): 0.25, ("m", "yes"): 0}


def test_the_interval_is_paired_and_as_wide_as_theory_says():
    random = np.random.default_rng(1)
    truth = random.uniform(0.1, 0.9, 400)
    happened = random.random(400) < truth
    noisy = np.clip(truth + random.normal(0, 0.15, 400), 0, 1)
    ids = [str(n) for n in range(400)]
    methods = [
        Method("truth", dict(zip(ids, truth, strict=True))),
        Method("noisy", dict(zip(ids, noisy, strict=True)), "truth"),
    ]
    _, score = score_methods(methods, dict(zip(ids, happened.tolist(), strict=True)), {}, 10)
    (comparison,) = score.comparisons
    standard_error = np.std((noisy - happened) ** 2 - (truth - happened) ** 2) / 20
    assert comparison.high - comparison.low == pytest.approx(2 * 1.96 * standard_error, rel=0.1)
    assert comparison.finding == "worse"


def test_calibration_undoes_overconfidence_without_seeing_a_questions_own_outcome():
    random = np.random.default_rng(2)
    truth = random.uniform(0.1, 0.9, 3000)
    happened = (random.random(3000) < truth).astype(float)
    overconfident = truth**3 / (truth**3 + (1 - truth) ** 3)
    calibrated = calibrate_out_of_sample(overconfident, happened)
    assert np.abs(calibrated - truth).mean() < 0.02 < np.abs(overconfident - truth).mean()

    happened[7] = 1 - happened[7]
    moved = calibrate_out_of_sample(overconfident, happened) != calibrated
    assert not moved[7] and moved.mean() > 0.8


def test_each_stage_is_scored_against_the_one_before_with_its_cost(serve):
    serve(Script((0.25, 0.25, 0.62), ((0.68, 0.18), (0.68, 0.20), (0.65, 0.20)), 0.15))
    trace = forecast()
    assert score_traces([trace]) == ([], {"hike": "not resolved yet"})

    resolved = Question(**dict(QUESTION) | {"outcome": False})
    scores = {score.method: score for score in score_traces([trace], questions=[resolved]).scores}
    debated = scores["extremized+debate"]
    assert debated.brier == pytest.approx(0.3561**2, abs=1e-4)
    assert [c.against for c in debated.comparisons] == ["extremized", "market"]
    usage = trace.usage("bull", "bear")
    assert debated.tokens == usage.input_tokens + usage.output_tokens > 0
    assert scores["extremized+debate+supervisor"].brier == pytest.approx(0.2737**2, abs=1e-4)
    assert scores["market"].brier == pytest.approx(0.545**2)

    reworded = Question(**dict(resolved) | {"text": "Will it cut?"})
    assert "reworded" in score_traces([trace], questions=[reworded]).left_out["hike"]


def test_foresight_hindsight_and_scripts_are_never_pooled(serve):
    serve(Script())
    early = forecast(rounds=0, supervisor=False)
    late = early.model_copy(update={"made_at": early.made_at + timedelta(days=2)})
    resolution = {"outcome": True, "resolves_at": early.made_at + timedelta(days=1)}
    board = score_traces(
        [early, early, late, scripted_trace()], questions=[Question(**dict(QUESTION) | resolution)]
    )
    counts = {s.group["made"]: s.n for s in board.scores if s.method == "forecast"}
    assert counts == {"before resolution": 1, "after resolution": 1, "by script": 1}
