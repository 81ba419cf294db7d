"""The demo's Dagster project, on generated data. workspace.yaml loads it."""

import os
import shutil
from datetime import timedelta
from pathlib import Path

import dagster as dg

from llm_qc.core.errors import InputError
from llm_qc.defs.factory import build_gate
from llm_qc.defs.forecasting import build_forecast_definitions
from llm_qc.forecast import scripted_trace
from llm_qc.synthetic import START, generate

SECONDS = 900
MARKER = "made-by-llm-qc-demo"
INSTANCE = """\
telemetry:
  enabled: false
nux:
  enabled: false
concurrency:
  runs:
    max_concurrent_runs: 2
"""


def demo_definitions(folder: Path) -> dg.Definitions:
    gate = build_gate(
        landing=folder / "landing",
        store=folder / "store",
        every="5m",
        start=START,
        end=START + timedelta(seconds=SECONDS),
        model="rules",
        settle_seconds=0,
    )
    forecasting = build_forecast_definitions(
        traces=folder / "forecasts", replay=[scripted_trace()], store=folder / "store"
    )
    return dg.Definitions.merge(gate, forecasting, dg.Definitions(executor=dg.in_process_executor))


def set_up(folder: Path) -> None:
    """Replaces an earlier demo with an empty Dagster home and three instruments' raw files."""
    if (folder / MARKER).exists():
        for earlier in filter(Path.is_dir, folder.iterdir()):
            shutil.rmtree(earlier)
    elif folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} holds other files. Give the demo a new or empty folder.")
    (folder / "dagster").mkdir(parents=True)
    (folder / MARKER).touch()
    (folder / "dagster" / "dagster.yaml").write_text(INSTANCE)

    markets = [
        generate("binance-spot", seed=1, seconds=SECONDS),
        generate("binance-usdm", seed=2, seconds=SECONDS).outage(at=720, seconds=12),
        generate("binance-coinm", seed=3, seconds=SECONDS).lose_trades(at=400, count=4),
    ]
    for market in markets:
        market.write(folder / "landing" / market.venue, "hftbacktest", log=True)


@dg.definitions
def defs() -> dg.Definitions:
    return demo_definitions(Path(os.environ.get("LLM_QC_DEMO", ".demo")).absolute())
