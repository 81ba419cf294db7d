"""How probabilities are combined."""

from collections.abc import Sequence
from math import sqrt
from statistics import fmean, median

from llm_qc.forecast.settings import ForecastSettings


def neyman_extremize(
    ps: Sequence[float],
    base: float = 0.5,
    correlation: float = 0.3,
    *,
    max_factor: float = 3.0,
    floor: float = 0.01,
) -> float:
    """The mean of `ps`, pushed away from `base` as far as their independence warrants.

    The distance from `base` is multiplied by `sqrt(n / (1 + (n - 1) * correlation))`, held to
    [1, `max_factor`]. The result is held to [`floor`, 1 - `floor`].
    """
    if not len(ps):
        raise ValueError("There are no probabilities to aggregate.")
    if not all(0 <= value <= 1 for value in (*ps, base, correlation)):
        raise ValueError("Probabilities, the base and the correlation must lie in [0, 1].")
    factor = min(sqrt(len(ps) / (1 + (len(ps) - 1) * correlation)), max_factor)
    return away_from_certainty(base + factor * (fmean(ps) - base), floor)


def pool(ps: Sequence[float], settings: ForecastSettings) -> dict[str, float]:
    """One panel's probabilities, combined in each of the three ways."""
    extremized = neyman_extremize(
        ps,
        settings.base,
        settings.correlation,
        max_factor=settings.max_extremization,
        floor=settings.probability_floor,
    )
    return {"mean": fmean(ps), "median": median(ps), "extremized": extremized}


def away_from_certainty(p: float, floor: float) -> float:
    return min(max(p, floor), 1 - floor)


def mix(p: float, other: float, weight: float) -> float:
    return (1 - weight) * p + weight * other


def difference(a: float, b: float) -> float:
    """`a - b` as on paper. In floats, 0.35 - 0.30 would fall under a threshold of 0.05."""
    return round(a - b, 12)
