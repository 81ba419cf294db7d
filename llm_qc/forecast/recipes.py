"""From the panel, the debate and the supervisor to one probability."""

from collections.abc import Mapping

from pydantic import BaseModel

from llm_qc.forecast.arithmetic import mix
from llm_qc.forecast.debate import Debate
from llm_qc.forecast.settings import ForecastSettings, Recipe
from llm_qc.forecast.supervisor import Supervision


class Chain(BaseModel, frozen=True):
    """One recipe's probability after each stage."""

    aggregate: float
    blend: float
    supervised: float


class Forecast(BaseModel, frozen=True):
    p_yes: float
    """The chosen recipe's, with the market's price mixed in if that has a weight."""
    open_gap: float | None
    """How far apart the debate ended, unless it ended in consensus."""
    chains: dict[Recipe, Chain]


def blends(
    pooled: Mapping[str, float], debate: Debate, settings: ForecastSettings
) -> dict[Recipe, float]:
    """Each recipe's probability after the debate. `mean` heeds it only if its gap closed."""
    heeds: dict[Recipe, bool] = {"mean": debate.gap_closed, "extremized": True}
    return {
        recipe: mix(pooled[recipe], debate.last.midpoint, settings.debate_weight)
        if debate.last and heeded
        else pooled[recipe]
        for recipe, heeded in heeds.items()
    }


def conclude(
    pooled: Mapping[str, float],
    debate: Debate,
    supervision: Supervision | None,
    market_p: float | None,
    settings: ForecastSettings,
) -> Forecast:
    chains = {
        recipe: Chain(
            aggregate=pooled[recipe], blend=p, supervised=_supervised(p, supervision, settings)
        )
        for recipe, p in blends(pooled, debate, settings).items()
    }
    p_yes = chains[settings.recipe].supervised
    return Forecast(
        p_yes=p_yes if market_p is None else mix(p_yes, market_p, settings.market_weight),
        open_gap=debate.last.gap if debate.last and not debate.last.consensus else None,
        chains=chains,
    )


def _supervised(p: float, supervision: Supervision | None, settings: ForecastSettings) -> float:
    if not (supervision and supervision.opinion):
        return p
    weights = {
        "high": settings.high_confidence_weight,
        "medium": settings.medium_confidence_weight,
        "low": settings.low_confidence_weight,
    }
    return mix(p, supervision.opinion.p_yes, weights[supervision.opinion.confidence])
