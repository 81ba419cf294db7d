from functools import partial

import dagster as dg
import pytest

from llm_qc_tests.defs.project import Project


@pytest.fixture
def project(tmp_path):
    """Called with the user's assets and the gate's options."""
    with dg.DagsterInstance.ephemeral() as instance:
        yield partial(Project, tmp_path, instance)
