import os
import subprocess
import sys

import pytest

from llm_qc_tests.capture.fuzzing import fuzz
from llm_qc_tests.conftest import ROOT


def test_mutated_captures_are_read_right_or_not_at_all():
    outcomes = fuzz(300)
    assert outcomes["QUARANTINE"] + outcomes["REPAIR_REQUIRED"] > 150


@pytest.mark.opt_in
def test_no_mutation_makes_compiled_code_leave_its_arrays():
    command = [sys.executable, "-m", "llm_qc_tests.capture.fuzzing", "10000"]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | {"NUMBA_BOUNDSCHECK": "1"})
    assert done.returncode == 0
