import pytest

from llm_qc.cli import main


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs `llm-qc` in this process, and returns its exit code, output and errors."""

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["llm-qc", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run
