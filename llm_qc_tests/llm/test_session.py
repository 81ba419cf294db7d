import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import BaseModel

from llm_qc.core.errors import InputError
from llm_qc.llm import (
    Client,
    InvalidReply,
    ModelFailed,
    ModelSettings,
    NotRecorded,
    Usage,
    availability,
    resolve,
)
from llm_qc.llm.protocol import RequestFailed
from llm_qc.llm.providers import base_url
from llm_qc.llm.transport import LONGEST_WAIT, wait_before_retry
from llm_qc_tests.model_server import HANG, KEY, TRICKLE, Http, Stopped

GOOD = {"number": 7}
BOTH_APIS = pytest.mark.parametrize("model", ["anthropic:m", "openai:m"])


class Answer(BaseModel):
    number: int


def in_turn(*answers):
    remaining = iter(answers)
    return lambda request: next(remaining)


def new_session(**limits):
    return Client(ModelSettings(**limits)).session()


def ask(session, model="anthropic:m", role="asker", **options):
    return session.ask(role, "Be brief.", "Pick a number.", Answer, model=model, **options).number


@pytest.mark.parametrize(
    ("provider", "path", "limit"),
    [
        ("anthropic", "/v1/messages", "max_tokens"),
        ("openai", "/v1/chat/completions", "max_completion_tokens"),
        ("google", "/v1beta/openai/chat/completions", "max_tokens"),
        ("openrouter", "/api/v1/chat/completions", "max_tokens"),
        ("ollama", "/v1/chat/completions", "max_tokens"),
    ],
)
def test_each_provider_gets_a_schema_and_a_limit(serve, provider, path, limit):
    server = serve(in_turn(GOOD))
    session = new_session(max_reply_tokens=50)
    assert ask(session, f"{provider}:family/name:8b") == 7
    (request,), (call,) = server.requests, session.calls
    assert (request.path, request.model, request.body[limit]) == (path, "family/name:8b", 50)
    assert request.schema["additionalProperties"] is False
    assert (call.system, call.prompt, call.reply) == (
        request.system,
        request.prompt,
        '{"number": 7}',
    )


def test_openai_credentials_go_to_no_other_provider(serve, monkeypatch):
    server = serve(in_turn(GOOD))
    for name in "OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY":
        monkeypatch.setenv(name, "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private\nauthorization: private")
    ask(new_session(), "openrouter:m")
    assert "private" not in str(server.requests[0].headers)
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"


def test_an_invalid_reply_is_asked_again_once_with_the_reason(serve):
    def odd_only(answer):
        if answer.number % 2 == 0:
            raise InvalidReply("it is even")

    server = serve(in_turn({"number": 2}, GOOD, "rubbish", {"number": "x"}))
    assert ask(new_session(), check=odd_only) == 7
    assert "it is even" in server.requests[1].prompt
    with pytest.raises(ModelFailed, match="number: Input should be a valid integer"):
        ask(new_session())
    assert len(server.requests) == 4


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        ("anthropic:m", "refusal"),
        ("anthropic:m", "max_tokens"),
        ("anthropic:m", "schema_enforcement_failed"),
        ("openai:m", "length"),
        ("openai:m", "content_filter"),
    ],
)
def test_a_valid_looking_reply_with_a_bad_stop_reason_is_a_failure(serve, model, reason):
    serve(in_turn(Stopped(reason, GOOD)))
    with pytest.raises(ModelFailed, match=reason):
        ask(new_session(), model)


@BOTH_APIS
@pytest.mark.parametrize(("status", "requests"), [(401, 1), (429, 3), (529, 3)])
def test_only_passing_errors_are_retried(serve, model, status, requests):
    server = serve(lambda request: Http(status, f"bad key {KEY}"))
    with pytest.raises(ModelFailed, match=rf"HTTP {status}: bad key \[redacted\]"):
        ask(new_session(), model)
    assert len(server.requests) == requests


@BOTH_APIS
@pytest.mark.parametrize(
    "answer",
    [HANG, TRICKLE, Http(200, "<html>"), Http(200, "{}"), Http(200, '{"choices": []}')],
    ids=["hang", "trickle", "page", "empty", "no choices"],
)
def test_a_broken_server_is_a_failure(serve, model, answer):
    serve(lambda request: answer)
    with pytest.raises(ModelFailed):
        ask(new_session(timeout_seconds=0.2, retries=0), model)


def test_a_model_that_is_down_is_left_alone_and_then_tried_again(serve, monkeypatch):
    now, down = 0, True
    monkeypatch.setattr(availability, "monotonic", lambda: now)
    server = serve(lambda request: Http(529) if down and request.model == "first" else GOOD)
    client = Client(ModelSettings(retries=0))

    def asked_at(seconds):
        nonlocal now
        now = seconds
        server.requests.clear()
        assert ask(client.session(), "anthropic:first,anthropic:second") == 7
        return [request.model for request in server.requests]

    for seconds in 0, 1, 2, 3, 60:  # A burst of failures is not yet an outage.
        assert asked_at(seconds) == ["first", "second"]
    assert asked_at(61) == asked_at(359) == ["second"]
    with pytest.raises(ModelFailed, match="no answer to its last 5 questions"):
        ask(client.session(), "anthropic:first")
    assert asked_at(360) == ["first", "second"]
    assert asked_at(361) == ["second"]
    down = False
    assert asked_at(660) == ["first"]
    down = True
    assert asked_at(661) == asked_at(900) == ["first", "second"]


@pytest.mark.parametrize("header", ["86400", "inf", "nan", "-1", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_retry_after_is_capped(header):
    assert 0 < wait_before_retry(RequestFailed("", retry_after=header), 9) <= LONGEST_WAIT


def test_failover_goes_only_to_the_models_listed(serve):
    server = serve(lambda request: GOOD if request.model == "spare" else Http(401))
    assert ask(new_session(), "anthropic:first, openai:spare, google:unused") == 7
    with pytest.raises(ModelFailed):
        ask(new_session(), "anthropic:first")
    assert [request.model for request in server.requests] == ["first", "spare", "first"]


def test_a_missing_key_is_named_and_nothing_is_sent(serve, monkeypatch):
    server = serve(in_turn())
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(ModelFailed, match="ANTHROPIC_API_KEY is not set"):
        ask(new_session())
    assert not server.requests


@pytest.mark.parametrize("setting", ["max_tokens_per_partition", "max_tokens_per_run"])
def test_budgets_stop_calls_before_they_are_sent(serve, setting):
    server = serve(lambda request: GOOD)
    client = Client(ModelSettings(max_reply_tokens=10, **{setting: 25}))
    session = client.session()
    ask(session)
    with pytest.raises(ModelFailed, match=setting):
        ask(session if "partition" in setting else client.session())
    assert len(server.requests) == Usage.of(session.calls).calls == 1


def test_cost_is_reported_or_listed_or_unknown(serve):
    choice = {"message": {"content": json.dumps(GOOD)}, "finish_reason": "stop"}
    billed = {"choices": [choice], "usage": {"prompt_tokens": 5, "cost": 0.25}}
    serve(in_turn(Http(200, json.dumps(billed)), GOOD, GOOD))
    session = new_session()
    ask(session, "openrouter:m")
    assert Usage.of(session.calls).cost_usd == 0.25
    ask(session, "anthropic:claude-sonnet-4-6")
    assert 0.25 < Usage.of(session.calls).cost_usd < 0.251
    ask(session, "ollama:m")
    assert Usage.of(session.calls).cost_usd is None


def test_concurrent_calls_replay_to_their_own_roles_in_any_order(serve):
    server = serve(in_turn(*({"number": number} for number in range(6))))
    roles = [f"agent-{number}" for number in range(6)]
    session = new_session()
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda role: ask(session, role=role), roles))
    replay = Client(ModelSettings()).session(earlier=session.calls, offline=True)
    assert [ask(replay, role=role) for role in reversed(roles)] == answers[::-1]
    with pytest.raises(NotRecorded):
        ask(replay, role="stranger")
    assert len(server.requests) == 6


def test_a_recorded_failure_replays_offline_and_is_asked_again_online(serve):
    serve(in_turn(Http(401), GOOD))
    client, stored = Client(ModelSettings()), []
    with pytest.raises(ModelFailed):
        ask(client.session(on_call=stored.append))
    with pytest.raises(ModelFailed, match="401"):
        ask(client.session(earlier=stored, offline=True))
    assert ask(client.session(earlier=stored, on_call=stored.append)) == 7
    assert [call.error is None for call in stored] == [False, True]


def test_auto_takes_the_first_configured_provider(monkeypatch):
    with pytest.raises(InputError, match="ANTHROPIC_API_KEY"):
        resolve("auto")
    for variable, provider in [
        ("OLLAMA_HOST", "ollama"),
        ("OPENROUTER_API_KEY", "openrouter"),
        ("GEMINI_API_KEY", "google"),
        ("OPENAI_API_KEY", "openai"),
        ("ANTHROPIC_API_KEY", "anthropic"),
    ]:
        monkeypatch.setenv(variable, "set")
        assert resolve("auto").startswith(f"{provider}:")


def test_a_model_without_a_provider_is_refused():
    with pytest.raises(InputError, match="names no provider"):
        resolve("claude-sonnet-4-6")


@pytest.mark.parametrize("host", ["box", "box:11434", "http://box:11434/", "http://box:11434/v1"])
def test_ollama_host_as_people_write_it(monkeypatch, host):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert base_url("ollama") == "http://box:11434/v1"


@pytest.mark.parametrize("address", ["localhost:8080/v1", "http://127.0.0.1:port"])
def test_a_mistyped_address_is_named(monkeypatch, address):
    monkeypatch.setenv("OPENAI_BASE_URL", address)
    with pytest.raises(InputError, match="OPENAI_BASE_URL is not an http"):
        ask(new_session(), "openai:m")
