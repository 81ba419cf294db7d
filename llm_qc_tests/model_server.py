"""A scripted stand-in for model providers, on loopback, for the real SDKs to talk to.

    with ModelServer(lambda request: {"accept": True, "critique": "Fine."}) as server:
        server.point_at(monkeypatch)         # or pass server.environment to a subprocess
        ...                                  # anthropic:x, openai:x, google:x, ... now reach it
        server.requests                      # what it was sent

A script returns a dict (sent as the model's JSON), a string (sent as it is), `Stopped`, `Http`,
`HANG` or `TRICKLE`. It is called from several threads at once.
"""

import json
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import pytest

KEY = "scripted-key-0000"
HANG = object()
"""Never answers."""
TRICKLE = object()
"""Answers 200, then sends blanks for ever."""


@dataclass
class Stopped:
    """A reply that ends for another reason than the end of the turn."""

    reason: str
    reply: dict | str = ""


@dataclass
class Http:
    status: int
    body: str = '{"error": {"message": "scripted failure"}}'
    headers: dict = field(default_factory=lambda: {"retry-after": "0"})


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def is_anthropic(self):
        return self.path.endswith("/messages")

    @property
    def model(self):
        return self.body["model"]

    @property
    def system(self):
        return self.body["system"] if self.is_anthropic else self.body["messages"][0]["content"]

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]

    @property
    def schema(self):
        """Its "title" is the name of the reply type."""
        if self.is_anthropic:
            return self.body["output_config"]["format"]["schema"]
        return self.body["response_format"]["json_schema"]["schema"]


def _completion(request, answer):
    reason, reply = (answer.reason, answer.reply) if isinstance(answer, Stopped) else (None, answer)
    text = reply if isinstance(reply, str) else json.dumps(reply)
    tokens_in, tokens_out = len(request.system + request.prompt) // 4 + 1, len(text) // 4 + 1
    if request.is_anthropic:
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": request.model,
            "content": [{"type": "text", "text": text}],
            "stop_reason": reason or "end_turn",
            "usage": {"input_tokens": tokens_in, "output_tokens": tokens_out},
        }
    message = {"role": "assistant", "content": text}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": request.model,
        "choices": [{"index": 0, "message": message, "finish_reason": reason or "stop"}],
        "usage": {"prompt_tokens": tokens_in, "completion_tokens": tokens_out},
    }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        request = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        self.server.requests.append(request)
        with suppress(ConnectionError):  # the client gave up
            self._answer(request, self.server.script(request))

    def _answer(self, request, answer):
        if answer is HANG:
            self.server.stopping.wait()
        elif answer is TRICKLE:
            self._begin(200, {})
            while not self.server.stopping.wait(0.02):
                self.wfile.write(b" ")
        else:
            if not isinstance(answer, Http):
                answer = Http(200, json.dumps(_completion(request, answer)), {})
            content = answer.body.encode()
            self._begin(answer.status, {"content-length": len(content), **answer.headers})
            self.wfile.write(content)

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in {"content-type": "application/json", **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests = []
        self.stopping = Event()
        self.url = f"http://127.0.0.1:{self.server_port}"

    @property
    def environment(self):
        return {
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": self.url,
            "OPENAI_API_KEY": KEY,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "GOOGLE_API_KEY": KEY,
            "GOOGLE_GEMINI_BASE_URL": self.url,
            "OPENROUTER_API_KEY": KEY,
            "OPENROUTER_BASE_URL": f"{self.url}/api/v1",
            "OLLAMA_HOST": self.url,
            "no_proxy": "127.0.0.1",
        }

    def point_at(self, monkeypatch):
        for name, value in self.environment.items():
            monkeypatch.setenv(name, value)

    def __enter__(self):
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self.shutdown()
        self.server_close()


@pytest.fixture
def serve(monkeypatch):
    """`serve(script)` starts a server for this test and points every provider at it."""
    with ExitStack() as servers:

        def start(script):
            server = servers.enter_context(ModelServer(script))
            server.point_at(monkeypatch)
            return server

        yield start
