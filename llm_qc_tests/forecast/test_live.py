"""Real questions put to a real, very small model. It proves the wiring, not the judgement."""

import json
import os
import socket
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import pytest

from llm_qc.forecast import read_questions, read_trace

pytestmark = pytest.mark.opt_in

SETTINGS = {"rounds": 1, "evidence": "split", "max_reply_tokens": 400, "timeout_seconds": 900}


@contextmanager
def local_model(tool):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # On a busy machine, llama.cpp's threads spend their time waiting for each other.
    environment = os.environ | {"LLAMA_ARG_THREADS": "1"}
    with subprocess.Popen([tool, str(port)], env=environment, stderr=subprocess.DEVNULL) as server:
        try:
            while not is_ready(port):
                assert server.poll() is None, "the model server stopped"
                time.sleep(0.5)
            yield port
        finally:
            server.terminate()


def is_ready(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    with suppress(OSError, HTTPException), closing(connection):
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


def test_a_live_run_replays_identically_once_the_server_has_stopped(cli, real_data, monkeypatch):
    path = real_data / "forecasts" / "questions.json"
    shortest = sorted(read_questions(path), key=lambda question: len(question.model_dump_json()))[
        :3
    ]
    Path("settings.yaml").write_text(json.dumps(SETTINGS))
    options = "--model", "ollama:local", "--settings", "settings.yaml"
    with local_model(real_data / "tools" / "local-model") as port:
        monkeypatch.setenv("OLLAMA_HOST", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        runs = [cli("run", path, "--id", question.id, *options) for question in shortest]

    assert not is_ready(port)
    # So small a model may ramble until every agent abstains. Nothing else may go wrong.
    assert all(live.status == 0 or "0 of 3 agents answered" in live.err for live in runs)
    answered = [live for live in runs if live.status == 0]
    assert answered
    for live in answered:
        trace = live.err.rpartition("Saved ")[2].strip()
        assert read_trace(trace).usage().output_tokens > 0
        assert cli("replay", trace)[:2] == (0, live.out)
