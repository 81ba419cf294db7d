import gc
import os
import re
from pathlib import Path

import pytest

from llm_qc_tests.model_server import serve  # noqa: F401

ROOT = Path(__file__).parent.parent
PROVIDER_VARIABLES = re.compile(
    r"(ANTHROPIC|OPENAI|OPENROUTER|GOOGLE|GEMINI|OLLAMA|TAVILY)_.*|LLM_QC_MODEL"
    r"|AWS_(ACCESS|SECRET|SESSION|ENDPOINT|PROFILE).*"
)

# At import, so that subprocesses and module-scoped fixtures never see a real key either.
for name in list(filter(PROVIDER_VARIABLES.fullmatch, os.environ)):
    del os.environ[name]
os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session")
def real_data():
    """Third-party recordings, which are not part of this repository."""
    folder = Path(os.environ.get("LLM_QC_REAL_DATA", ROOT.parent / "shared"))
    if not (folder / "captures").is_dir():
        pytest.skip("no real recordings here; point LLM_QC_REAL_DATA at a folder of them")
    return folder


def pytest_collection_finish():
    # Importing llm_qc.defs freezes all objects, and Hypothesis then warns that its own are unowned.
    gc.unfreeze()
