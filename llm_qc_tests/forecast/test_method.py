"""The panel, the debate and the supervisor, through the real SDK against scripted replies."""

from threading import Barrier

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from llm_qc.core.errors import InputError, Undecided
from llm_qc.forecast import Forecaster, ForecastSettings, Question, neyman_extremize, replay
from llm_qc.forecast.evidence import Citation, Source, check_citations
from llm_qc.forecast.views.stages import headline
from llm_qc_tests.forecast.script import (
    DOWN,
    QUESTION,
    Script,
    case_file,
    estimate,
    forecast,
    role_of,
)

CLOSING = ((0.8, 0.3), (0.7, 0.4), (0.65, 0.45))


def asked(**fields):
    return Question(**dict(QUESTION) | fields)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (
            Script((0.35, 0.58, 0.38), ((0.65, 0.25), (0.65, 0.28), (0.68, 0.28)), None),
            (0.4133, 0.4333, 0.4333),
        ),
        (
            Script((0.25, 0.25, 0.62), ((0.68, 0.18), (0.68, 0.20), (0.65, 0.20)), 0.15),
            (0.3266, 0.3561, 0.2737),
        ),
        (
            Script((0.22, 0.22, 0.22), ((0.45, 0.18), (0.35, 0.15), (0.45, 0.15)), 0.18),
            (0.1166, 0.1716, 0.1750),
        ),
    ],
)
def test_the_reference_runs_reproduce_to_four_places(serve, script, expected):
    serve(script)
    trace = forecast(recipe="extremized", supervisor=script.supervisor is not None)
    chain = trace.forecast.chains["extremized"]
    assert (
        tuple(round(p, 4) for p in (chain.aggregate, chain.blend, trace.forecast.p_yes)) == expected
    )
    assert not trace.debate.consensus_reached


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=30), st.floats(0, 1))
def test_extremizing_is_symmetric_and_never_moves_towards_the_base(ps, correlation):
    p, mean = neyman_extremize(ps, correlation=correlation), sum(ps) / len(ps)
    assert 0.01 <= p <= 0.99
    assert min(abs(mean - 0.5), 0.49) - 1e-9 <= abs(p - 0.5) <= 3 * abs(mean - 0.5) + 1e-9
    assert neyman_extremize([1 - q for q in ps], correlation=correlation) == pytest.approx(1 - p)


@pytest.mark.parametrize("ps", [[], [1.2], [float("nan")]])
def test_extremizing_refuses_what_is_not_a_probability(ps):
    with pytest.raises(ValueError, match="robabilities"):
        neyman_extremize(ps)


@pytest.mark.parametrize(
    ("rounds", "change", "closed"),
    [
        (CLOSING, -0.3, True),
        (((0.7, 0.3),) * 3, 0, False),
        (((0.6, 0.4), (0.7, 0.3), (0.9, 0.2)), 0.5, False),
        (((0.65, 0.25), (0.65, 0.25), (0.6, 0.25)), -0.05, False),
    ],
    ids=["closing", "flat", "widening", "exactly the threshold"],
)
def test_the_mean_recipe_heeds_a_debate_only_if_its_gap_closed(serve, rounds, change, closed):
    serve(Script(panel=(0.3, 0.4, 0.5), rounds=rounds))
    trace = forecast(supervisor=False)
    bull, bear = rounds[-1]
    assert (trace.debate.gap_change, trace.debate.gap_closed) == (change, closed)
    blend = 0.7 * 0.4 + 0.3 * (bull + bear) / 2
    assert trace.forecast.p_yes == pytest.approx(blend if closed else 0.4)
    assert f"still {bull - bear:.2f} apart" in headline(trace)


def test_consensus_ends_the_debate_early_but_a_gap_of_the_threshold_is_not_consensus(serve):
    serve(Script(rounds=((0.35, 0.30), (0.33, 0.35), DOWN)))
    trace = forecast()
    assert [r.consensus for r in trace.debate.rounds] == [False, True]
    assert trace.debate.consensus_reached and trace.debate.early_termination
    assert (trace.debate.bull_final, trace.debate.bear_final) == (0.33, 0.35)
    assert trace.forecast.open_gap is None


def test_each_side_is_given_the_others_argument_the_date_the_criteria_and_the_sources(serve):
    serve(Script())
    calls = [call for call in forecast().calls if call.role in ("bull", "bear")]
    files = [case_file(call) for call in calls]
    assert [file.get("opponent_argument", {}).get("argument") for file in files] == [
        None,
        "The case of the bull in round 1.",
        "The case of the bear in round 1.",
        "The case of the bull in round 2.",
        "The case of the bear in round 2.",
        "The case of the bull in round 3.",
    ]
    for file in files:
        assert file["today"].startswith("2025-06-01")
        assert file["resolution_criteria"] == QUESTION.criteria
        assert [s["text"] for s in file["sources"]] == [d.text for d in QUESTION.documents]
        assert [agent["p_yes"] for agent in file["panel"]] == [0.35, 0.58, 0.38]


def test_the_debate_can_be_skipped_when_the_panel_agrees(serve):
    server = serve(Script(panel=(0.30, 0.32, 0.34)))
    assert forecast(skip_debate_if_agreed=True, supervisor=False).debate.skipped
    assert len(server.requests) == 3
    serve(Script(panel=(0.30, 0.32, 0.35)))
    assert forecast(skip_debate_if_agreed=True, supervisor=False).debate.rounds


@pytest.mark.parametrize(("confidence", "p"), [("HIGH", 0.9), ("medium", 0.6), ("low", 0.4)])
def test_the_supervisor_counts_as_far_as_it_is_confident(serve, confidence, p):
    serve(Script(panel=(0.3, 0.4, 0.5), supervisor=0.9, confidence=confidence))
    assert forecast(rounds=0).forecast.p_yes == pytest.approx(p)


def test_the_market_price_is_mixed_in_last(serve):
    serve(Script(panel=(0.3, 0.4, 0.5)))
    trace = forecast(rounds=0, supervisor=False, market_weight=0.25)
    assert trace.forecast.p_yes == pytest.approx(0.75 * 0.4 + 0.25 * 0.545)


@pytest.mark.parametrize("reply", [DOWN, "About a half.", estimate(58), estimate(True)])
def test_an_agent_that_fails_abstains(serve, reply):
    serve(Script(panel=(0.1, reply, 0.2)))
    trace = forecast(rounds=0, supervisor=False)
    assert trace.panel[1].opinion is None
    assert trace.forecast.p_yes == pytest.approx(0.15)
    assert "1 of 3 agents abstained" in headline(trace)
    assert replay(trace) == trace


def test_too_few_answers_are_an_error(serve):
    serve(Script(panel=(0.1, DOWN, DOWN)))
    with pytest.raises(Undecided, match="1 of 3 agents answered"):
        forecast(min_agents=2)


@pytest.mark.parametrize("rounds", [(("?", "?"),), (*CLOSING[:2], (0.5, DOWN))])
def test_a_broken_debate_and_a_silent_supervisor_move_nothing(serve, rounds):
    serve(Script(rounds=rounds, supervisor=DOWN))
    trace = forecast(recipe="extremized")
    assert not trace.debate.consensus_reached and not trace.debate.gap_closed
    assert trace.forecast.p_yes == trace.pooled["extremized"]
    assert "The debate broke off. The supervisor abstained." in headline(trace)


def test_agents_work_at_once_with_their_own_models_and_shares(serve):
    together, script = Barrier(3, timeout=20), Script()

    def meet(request):
        together.wait()
        return script(request)

    server = serve(meet)
    forecast(agent_models=["anthropic:a", "openai:b"], evidence="split", rounds=0, supervisor=False)
    seen = {
        role_of(r)[1]: (r.model, [source["id"] for source in case_file(r)["sources"]])
        for r in server.requests
    }
    assert seen == {1: ("a", ["D1"]), 2: ("b", ["D2"]), 3: ("a", ["D3"])}


def test_nothing_from_the_cutoff_on_and_no_hint_of_the_answer_reaches_a_model(serve):
    server = serve(Script())
    dates = {"EARLY": "2025-06-01T11:59Z", "AT": "2025-06-01T12:00Z", "SAME-DAY": "2025-06-01"}
    documents = [{"text": f"<{name}>", "published": date} for name, date in dates.items()]
    trace = forecast(
        asked(documents=documents, cutoff="2025-06-01T12:00Z", resolves_at="2025-06-18", outcome=1)
    )
    sent = " ".join(request.prompt for request in server.requests)
    assert "<EARLY>" in sent and trace.brief.withheld == 2
    for secret in ("<AT>", "<SAME-DAY>", "0.545", "06-18", "outcome"):
        assert secret not in sent


def test_a_resolved_question_needs_a_cutoff():
    with pytest.raises(InputError, match="Give it a cutoff"):
        forecast(asked(cutoff=None, resolves_at="2025-06-18"))


def test_a_false_citation_is_shown_to_the_opponent(serve):
    false = [{"source": "D2", "quote": "Hiring soared"}]
    serve(Script(rounds=(({"argument": "See [D9].", "key_evidence": false, "p_yes": 0.9}, 0.2),)))
    bear = next(call for call in forecast(rounds=1).calls if call.role == "bear")
    problems = [c["problem"] for c in case_file(bear)["opponent_argument"]["key_evidence"]]
    assert problems == ["the source does not say this", "no such source"]


@pytest.mark.parametrize(
    ("quote", "holds"),
    [
        ('"growth  was -4.2%"', True),
        ("growth was 4.2%", False),
        ("growth was -4", False),
        ("likely to last", False),
        ("", False),
    ],
)
def test_a_quote_must_be_the_sources_own_words(quote, holds):
    source = Source(id="D1", text="Growth was -4.2%, and unlikely to last.")
    (checked,) = check_citations([Citation(source="[D1]", quote=quote)], "", [source])
    assert (checked.problem is None) == holds


def test_a_key_alone_is_not_a_model(serve):
    server = serve(Script())
    with pytest.raises(InputError, match="LLM_QC_MODEL"):
        Forecaster(ForecastSettings()).run(QUESTION)
    assert not server.requests
