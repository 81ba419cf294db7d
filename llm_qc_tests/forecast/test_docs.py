"""The examples and tables in docs/forecasting.md."""

import re

import dagster as dg

from llm_qc.forecast import ForecastSettings, read_questions
from llm_qc_tests.conftest import ROOT
from llm_qc_tests.forecast.script import Script

PAGE = (ROOT / "docs" / "forecasting.md").read_text(encoding="utf-8")


def examples(language):
    return re.findall(f"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_examples_run(serve, tmp_path, monkeypatch):
    serve(Script())
    monkeypatch.setenv("LLM_QC_MODEL", "anthropic:scripted")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "questions.yaml").write_text(*examples("yaml"))
    assert len(read_questions("questions.yaml")) == 2
    names = {}
    for example in examples("python"):
        exec(example, names)
    dg.Definitions.validate_loadable(names["defs"])


def test_every_setting_is_listed():
    section = PAGE.partition("## Settings")[2].partition("\n## ")[0]
    first_cells = " ".join(re.findall(r"^\| (.*?) \|", section, re.MULTILINE))
    assert set(re.findall(r"`(\w+)`", first_cells)) == set(ForecastSettings.model_fields)
