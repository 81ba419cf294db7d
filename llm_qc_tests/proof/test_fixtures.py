import runpy

import pytest

import llm_qc
from llm_qc_tests.conftest import ROOT
from llm_qc_tests.proof.comparing import id_ranges
from llm_qc_tests.proof.reference.reading import read_lines

FIXTURES = ROOT / "fixtures"


def test_the_script_reproduces_them(tmp_path):
    runpy.run_path(FIXTURES / "generate.py")["write_fixtures"](tmp_path)
    folders = sorted(tmp_path.iterdir())
    assert len(folders) == 5
    for folder in folders:
        # Compared inflated, because compressors differ between machines.
        fresh, committed = (
            {path.name: read_lines(path) for path in each.iterdir()}
            for each in (folder, FIXTURES / folder.name)
        )
        assert fresh == committed


@pytest.mark.parametrize(
    ("name", "decision", "minutes"),
    [
        ("healthy", "ACCEPT", "AAA"),
        ("gap", "QUARANTINE", "AQA"),
        ("repairable", "REPAIR_REQUIRED", "R"),
        ("reconnect", "QUARANTINE", "Q"),
    ],
)
def test_they_decide_as_labelled(name, decision, minutes, store):
    assert [report.decision for report in llm_qc.check([FIXTURES / name])] == [decision]
    reports = llm_qc.ingest([FIXTURES / name], store=store, every="1m")
    assert "".join(report.decision[0] for report in reports) == minutes


def test_the_reconnects_lost_ids_are_computed_and_not_known_to_the_code():
    (report,) = llm_qc.check([FIXTURES / "reconnect"])
    assert id_ranges(report) == [(900101, 900104)]
    assert not [path for path in (ROOT / "llm_qc").rglob("*.py") if "90010" in path.read_text()]
