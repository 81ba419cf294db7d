"""The forecasting asset group."""

from llm_qc.defs.forecasting.factory import build_forecast_definitions

__all__ = ["build_forecast_definitions"]
