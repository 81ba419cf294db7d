import pytest

from llm_qc import InputError
from llm_qc.cli.demo import demo


def test_the_demo_shows_each_outcome_and_asks_no_model(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("LLM_QC_MODEL", "anthropic:never-asked")
    demo(tmp_path / "demo")
    shown = capsys.readouterr().out
    rows = [line.split()[1:4] for line in shown.splitlines() if "|2025" in line][:9]
    assert rows.count(["ACCEPT", "passed", "P&L"]) == 7
    assert ["QUARANTINE", "FAILED", "blocked"] in rows
    assert ["REPAIR_REQUIRED", "FAILED", "blocked"] in rows
    assert "Not accepted:" in shown
    assert "SCRIPTED" in shown


def test_the_demo_never_clears_a_folder_that_it_did_not_make(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        demo(tmp_path)
    assert (tmp_path / "notes.txt").exists()
