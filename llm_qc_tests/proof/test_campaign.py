"""A slice of the fault campaign. `python -m llm_qc_tests.proof.campaign` runs all of it."""

import pytest

from llm_qc.synthetic import FEEDS
from llm_qc_tests.proof.campaign.case import CASES_PER_SOURCE, run_case
from llm_qc_tests.proof.recordings import REAL


def assert_agreement(block, cases, folder, real_data=None):
    numbers = range(block * CASES_PER_SOURCE, block * CASES_PER_SOURCE + cases)
    outcomes = [run_case(number, folder / str(number), real_data) for number in numbers]
    assert outcomes[0].decisions
    assert [outcome for outcome in outcomes if outcome.differences] == []


@pytest.mark.parametrize("block", range(len(FEEDS)), ids=list(FEEDS))
def test_generated_captures(block, tmp_path):
    assert_agreement(block, 6, tmp_path)


@pytest.mark.parametrize("pattern", [p for p in REAL if not p.startswith("hftbacktest")])
def test_real_captures(pattern, tmp_path, real_data):
    assert_agreement(4 * list(REAL).index(pattern) + 3, 5, tmp_path, real_data)
