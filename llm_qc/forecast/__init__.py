"""Forecasts of yes-or-no questions by a panel, a debate and a supervisor, and their scores."""

from llm_qc.forecast.arithmetic import neyman_extremize
from llm_qc.forecast.question_files import read_questions
from llm_qc.forecast.questions import Document, Question
from llm_qc.forecast.run import Forecaster, replay
from llm_qc.forecast.score_table import score_table
from llm_qc.forecast.scoreboard import score_traces
from llm_qc.forecast.settings import ForecastSettings
from llm_qc.forecast.trace import Trace, read_trace, scripted_trace

__all__ = [
    "Document",
    "ForecastSettings",
    "Forecaster",
    "Question",
    "Trace",
    "neyman_extremize",
    "read_questions",
    "read_trace",
    "replay",
    "score_table",
    "score_traces",
    "scripted_trace",
]
