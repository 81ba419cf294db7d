"""Scores of forecasting methods on resolved questions, and paired comparisons between them."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from llm_qc.forecast.calibration import MIN_QUESTIONS, Floats, calibrate_out_of_sample

RESAMPLES = 2000
MIN_PAIRS = 10
"""With fewer questions than this, a bootstrap interval is too narrow to be believed."""
BENCHMARKS = ("market", "baseline")
FORECASTER = "forecaster:"
"""Begins the name of a method that is one forecaster alone."""


class Method(NamedTuple):
    name: str
    forecasts: Mapping[str, float]
    """By question id."""
    builds_on: str | None = None
    """The method that this one has to beat to be worth its cost."""
    tokens: float | None = None
    """What it costs per question, beyond the method it builds on."""


class Comparison(BaseModel, frozen=True):
    """Mean Brier difference on the questions both methods answered. Negative is better."""

    against: str
    n: int
    difference: float
    low: float | None
    high: float | None
    """The 95% bootstrap interval, if there are enough questions for one."""

    @property
    def finding(self) -> str:
        if self.low is None or self.high is None:
            return "too few"
        if self.low == self.high == 0:
            return "same"
        return "better" if self.high < 0 else "worse" if self.low > 0 else "unclear"


class Bin(BaseModel, frozen=True):
    n: int
    forecast: float
    observed: float


class Score(BaseModel, frozen=True):
    group: dict[str, str]
    method: str
    n: int
    brier: float
    log_loss: float
    ece: float
    sharpness: float
    tokens: float | None
    comparisons: list[Comparison]
    reliability: list[Bin]

    @property
    def group_label(self) -> str:
        return ", ".join(f"{column} {value}" for column, value in self.group.items())

    def flat(self) -> dict[str, Any]:
        """For JSON output: each grouping column is a key of its own."""
        fields = self.model_dump(exclude={"group"})
        return {f"by_{k}" if k in fields else k: v for k, v in self.group.items()} | fields


def calibrated(method: Method, outcomes: Mapping[str, bool]) -> Method:
    """The method after Platt scaling. It answers nothing if there is too little to fit."""
    ids = sorted(method.forecasts.keys() & outcomes.keys())
    forecasts = {}
    if len(ids) >= MIN_QUESTIONS:
        ps = calibrate_out_of_sample(_column(method.forecasts, ids), _column(outcomes, ids))
        forecasts = dict(zip(ids, ps.tolist(), strict=True))
    return Method(f"{method.name}+platt", forecasts, builds_on=method.name)


def score_methods(
    methods: Sequence[Method], outcomes: Mapping[str, bool], group: dict[str, str], bins: int
) -> list[Score]:
    """A score for each method that answered at least one resolved question."""
    errors = {
        method.name: {
            id: (p - outcomes[id]) ** 2 for id, p in method.forecasts.items() if id in outcomes
        }
        for method in methods
    }
    scores = []
    for method in methods:
        if not (ids := sorted(errors[method.name])):
            continue
        p, happened = _column(method.forecasts, ids), _column(outcomes, ids)
        reliability = _reliability(p, happened, bins)
        rivals = [] if method.name in BENCHMARKS else [method.builds_on, *BENCHMARKS]
        scores.append(
            Score(
                group=group,
                method=method.name,
                n=len(ids),
                brier=fmean(errors[method.name].values()),
                log_loss=-np.log(np.maximum(np.where(happened, p, 1 - p), 1e-15)).mean(),
                ece=sum(b.n * abs(b.forecast - b.observed) for b in reliability) / len(ids),
                sharpness=np.abs(p - 0.5).mean(),
                tokens=method.tokens,
                comparisons=[
                    _compare(errors[method.name], errors[rival], rival)
                    for rival in rivals
                    if rival and errors.get(rival, {}).keys() & ids
                ],
                reliability=reliability,
            )
        )
    return scores


def _column(values: Mapping[str, float], ids: Sequence[str]) -> Floats:
    return np.array([values[id] for id in ids], dtype=np.float64)


def _reliability(p: Floats, happened: Floats, bins: int) -> list[Bin]:
    # Rounded, so that a mean of 0.29999999999999993 lands where 0.3 does.
    index = np.minimum(np.round(p * bins, 9).astype(int), bins - 1)
    members = (index == number for number in np.unique(index))
    return [Bin(n=m.sum(), forecast=p[m].mean(), observed=happened[m].mean()) for m in members]


def _compare(errors: Mapping[str, float], rival: Mapping[str, float], name: str) -> Comparison:
    ids = sorted(errors.keys() & rival.keys())
    gaps = np.round(_column(errors, ids) - _column(rival, ids), 12)
    low = high = None
    if len(ids) >= MIN_PAIRS:
        random = np.random.default_rng(0)
        # A hundred resamples at a time, to bound memory on long tables.
        draws = (random.choice(gaps, (100, len(ids))) for _ in range(RESAMPLES // 100))
        low, high = np.quantile([draw.mean(axis=1) for draw in draws], [0.025, 0.975])
    return Comparison(against=name, n=len(ids), difference=gaps.mean(), low=low, high=high)
