"""The real Tavily client, against a loopback server."""

from datetime import UTC, datetime

import pytest

from llm_qc.core.errors import InputError
from llm_qc.forecast import replay
from llm_qc.forecast.search import Tavily
from llm_qc.forecast.views.stages import headline
from llm_qc_tests.forecast.script import Script, case_file, estimate, forecast

CUTOFF = datetime(2025, 6, 1, 12, tzinfo=UTC)
DATES = {
    "early": "Sat, 31 May 2025 09:00:00 GMT",
    "late": "Sun, 01 Jun 2025 12:00:00 GMT",
    "some time that day": "Sun, 01 Jun 2025 00:00:00 GMT",
    "undated": None,
    "vague": "2 days ago",
}
FOUND = {
    "results": [
        {"url": f"https://example.org/{n}", "title": "News", "content": f"<{name}>"}
        | ({"published_date": date} if date else {})
        for n, (name, date) in enumerate(DATES.items())
    ]
}


def search():
    return Tavily(5)("agent-1", "rates " * 100, CUTOFF)


def test_only_dated_results_from_before_the_cutoff_are_usable_and_all_are_kept(tavily):
    tavily.answers = [(200, FOUND)]
    result = search()
    assert [source.text for source in result.usable] == ["<early>"]
    assert len(result.results) == 5
    (request,) = tavily.requests
    assert len(request.pop("query")) == 400
    assert request == {
        "path": "/search",
        "key": "Bearer tvly-scripted",
        "topic": "news",
        "end_date": "2025-06-02",
        "max_results": 5,
    }


def test_a_snippet_cut_inside_an_emoji_can_still_be_stored(tavily):
    tavily.answers = [(200, {"results": [{"url": "u", "content": "Up \ud83d"}]})]
    assert "Up ?" in search().model_dump_json()


def test_a_passing_failure_is_retried(tavily):
    tavily.answers = [(429, {}), (503, "busy"), (200, FOUND)]
    assert search().usable


@pytest.mark.parametrize(
    ("answer", "tries"),
    [
        ((500, "down"), 3),
        ((None, "never answers"), 3),
        ((200, "<html>a proxy's page</html>"), 3),
        ((400, {"detail": {"error": "Query is too short."}}), 1),
        ((200, {"results": [{"title": "no url"}]}), 1),
        ((200, []), 1),
        ((202, {}), 1),
    ],
)
def test_a_failed_search_is_recorded_and_invents_nothing(tavily, monkeypatch, answer, tries):
    if answer[0] is None:
        monkeypatch.setattr("llm_qc.forecast.search.TIMEOUT_SECONDS", 0.2)
    tavily.answers = [answer]
    result = search()
    assert result.error and not result.results
    assert len(tavily.requests) == tries


@pytest.mark.parametrize("status", [401, 403, 432])
def test_a_refused_key_stops_the_forecast(tavily, serve, status):
    serve(Script())
    tavily.answers = [(status, {"detail": {"error": "No."}})]
    with pytest.raises(InputError, match="Tavily refused"):
        forecast(search="tavily")


def test_a_missing_key_is_an_error_and_a_key_alone_starts_no_search(tavily, serve, monkeypatch):
    serve(Script(searches=("anything",)))
    assert not forecast(rounds=0).searches
    monkeypatch.delenv("TAVILY_API_KEY")
    with pytest.raises(InputError, match="TAVILY_API_KEY"):
        forecast(search="tavily")
    assert not tavily.requests


def test_searches_keep_to_their_limits_and_replay_without_the_service(tavily, serve):
    tavily.answers = [(500, "down")] * 3 + [(200, FOUND)]
    server = serve(Script(searches=("a", "b", "b", "c", "d")))
    trace = forecast(search="tavily", n_agents=1, rounds=1)
    assert [s.query for s in trace.searches] == ["news for agent 1"] * 4 + ["a", "b", "c"]
    assert "1 of 7 searches failed" in headline(trace)
    sent = " ".join(request.prompt for request in server.requests)
    assert [name for name in DATES if f"<{name}>" in sent] == ["early"]

    requests = len(tavily.requests), len(server.requests)
    assert replay(trace) == trace
    assert requests == (len(tavily.requests), len(server.requests))


def test_debaters_get_the_search_results_that_the_panel_cited(tavily, serve):
    tavily.answers = [(200, FOUND)]
    script = Script()

    def cite_the_result(request):
        if request.schema["title"] != "Step" or not case_file(request).get("searches"):
            return script(request)
        citation = {"source": case_file(request)["sources"][-1]["id"], "quote": "early"}
        return {"search": None, "forecast": estimate(0.4, citations=[citation])}

    serve(cite_the_result)
    trace = forecast(search="tavily", rounds=1, supervisor=False)
    assert len(trace.searches) == 3
    assert trace.panel[0].opinion.citations[0].problem is None
    assert case_file(trace.calls[-1])["sources"][-1]["text"] == "<early>"
