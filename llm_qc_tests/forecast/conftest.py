import json
import sys
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from llm_qc.cli import main
from llm_qc_tests.model_server import serve

__all__ = ["serve"]

Finished = namedtuple("Finished", "status out err")


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Runs `llm-qc forecast ...` in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["llm-qc", "forecast", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        return Finished(exit.value.code, *capsys.readouterr())

    return run


class _Tavily(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(
            {"path": self.path, "key": self.headers["authorization"], **body}
        )
        answers = self.server.answers
        status, reply = answers.pop(0) if len(answers) > 1 else answers[0]
        if status is None:
            self.connection.recv(1)  # until the client gives up
            return
        content = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        self.send_response(status)
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def tavily(monkeypatch):
    """On loopback. Gives each of `.answers` (status, body) in turn, the last for ever."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Tavily) as server:
        server.requests, server.answers = [], [(200, {"results": []})]
        monkeypatch.setenv("TAVILY_API_KEY", "tvly-scripted")
        monkeypatch.setenv("TAVILY_BASE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("llm_qc.forecast.search.RETRY_AFTER_SECONDS", (0, 0))
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
