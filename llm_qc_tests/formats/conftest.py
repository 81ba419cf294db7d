import pytest

from llm_qc.capture.files import find_files


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes under a name, and gives the RawFile."""

    def save(content, name="input"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return find_files([path])[0]

    return save
