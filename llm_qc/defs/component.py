"""The gate as a component, for a `defs.yaml`."""

from pathlib import Path
from typing import Annotated, Any

import dagster as dg
from pydantic import Field

from llm_qc.defs.factory import build_gate
from llm_qc.defs.forecasting import build_forecast_definitions
from llm_qc.pipeline.settings import Settings

PATHS = {"landing", "store", "policy", "settings", "questions", "traces"}
# The YAML says `model`, but on the class that name is Resolvable's.
SPELLED_MODEL = dg.Resolver(
    lambda _, name: name,
    model_field_name="model",
    description="Such as anthropic:claude-sonnet-4-6.",
)


class Forecasting(dg.Resolvable, dg.Model):
    questions: str = Field(description="A YAML, JSON or CSV file of questions.")
    traces: str = Field(description="The folder or fsspec URL for traces.")
    settings: dict[str, Any] | None = None


class GateComponent(dg.Component, dg.Resolvable, dg.Model):
    """Judges raw order-book captures, and lets only accepted data reach downstream assets.

    The attributes are the arguments of `llm_qc.defs.build_gate`, and have its defaults. Relative
    paths start at the project's root.
    """

    landing: str = Field(description="The folder or fsspec URL in which raw files arrive.")
    store: str = Field(description="The folder or fsspec URL for verdicts and accepted data.")
    start: str = Field(description="The first date to judge, such as 2024-08-08.")
    every: str | None = Field(None, description="1m, 5m, 15m, 1h (the default) or 1d.")
    end: str | None = None
    key_prefix: str | None = None
    policy: str | None = Field(None, description="The team's data-quality policy, a text file.")
    panel: Annotated[str | None, SPELLED_MODEL] = None
    settings: str | None = Field(None, description="A YAML file with all other settings.")
    consumers: str | None = Field(None, description="Your assets to run with each partition.")
    backtest: bool | None = None
    automate: bool | None = None
    settle_seconds: float | None = None
    wait_hours: float | None = None
    halt_after: int | None = None
    webhook: str | None = Field(None, repr=False)
    pool: str | None = None
    forecasting: Forecasting | None = None

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        given = _arguments(self, context.project_root)
        if self.settings:
            given["settings"] = Settings.load(given["settings"])
        gate = build_gate(model=self.panel, **given)
        if self.forecasting is None:
            return gate
        from llm_qc.forecast import ForecastSettings

        shared = {name: given[name] for name in given.keys() & {"store", "key_prefix", "pool"}}
        own = _arguments(self.forecasting, context.project_root)
        own["settings"] = ForecastSettings(**own.get("settings", {}))
        return dg.Definitions.merge(gate, build_forecast_definitions(**shared, **own))


def _arguments(model: dg.Model, root: Path) -> dict[str, Any]:
    given = model.model_dump(exclude_none=True, exclude={"panel", "forecasting"})
    for name in given.keys() & PATHS:
        if isinstance(given[name], str) and "://" not in given[name]:
            given[name] = root / Path(given[name]).expanduser()
    return given
