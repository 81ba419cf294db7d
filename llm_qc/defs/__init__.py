"""The gate as Dagster definitions: a factory, and a component around it."""

from llm_qc.core.imports import lasting_imports

# By default each run is a new process that imports this.
with lasting_imports():
    from llm_qc.defs.component import GateComponent
    from llm_qc.defs.factory import build_gate
    from llm_qc.defs.forecasting import build_forecast_definitions
    from llm_qc.defs.partitions import gate_partitions

__all__ = ["GateComponent", "build_forecast_definitions", "build_gate", "gate_partitions"]
