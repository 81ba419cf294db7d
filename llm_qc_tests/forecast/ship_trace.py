"""Writes the scripted trace that ships in the package. Run it after changing a prompt:

    python -m llm_qc_tests.forecast.ship_trace

The country, its bank, the documents and the replies are all invented.
"""

import os
from pathlib import Path

import llm_qc.forecast
from llm_qc.forecast import Question
from llm_qc_tests.forecast.script import forecast, role_of
from llm_qc_tests.model_server import ModelServer

QUESTION = Question(
    id="scripted-rate-rise",
    text="Will the central bank of Examplia raise its policy rate by the end of 2026?",
    criteria="YES if any statement up to 31 December 2026 announces a rate above today's 3.75%.",
    cutoff="2026-06-09",
    market_p=0.545,
    outcome=False,
    documents=[
        {
            "title": "Invented price report",
            "published": "2026-06-05",
            "text": "Inflation rose for a third month, to 3.9%. Energy explains most of the rise. "
            "Core inflation was unchanged at 2.8%.",
        },
        {
            "title": "Invented minutes",
            "published": "2026-05-20",
            "text": "The committee held the rate by seven votes to two. Both dissenters wanted a "
            "rise. Most members would act only if core inflation turned up.",
        },
        {
            "title": "Invented labour report",
            "published": "2026-06-02",
            "text": "Unemployment edged up to 4.4%. Wages grew by 4.1%, the fastest in a year.",
        },
    ],
)

THIRD_MONTH = "D1", "Inflation rose for a third month"
CORE = "D1", "Core inflation was unchanged at 2.8%"
DISSENT = "D2", "Both dissenters wanted a rise"
CONDITION = "D2", "Most members would act only if core inflation turned up"
JOBS = "D3", "Unemployment edged up to 4.4%"
WAGES = "D3", "Wages grew by 4.1%"
MISQUOTE = "D2", "Most members expect to raise the rate"

REPLIES = {
    ("agent", 1): (
        0.35,
        "Banks on hold mostly stay on hold for six months. The majority has tied a rise to core "
        "inflation, and core is flat.",
        [CORE, CONDITION],
    ),
    ("agent", 2): (
        0.58,
        "Two members already vote for a rise, and both prices and wages are speeding up. Three "
        "more votes over half a year is not a long way to go.",
        [DISSENT, THIRD_MONTH, WAGES],
    ),
    ("agent", 3): (
        0.38,
        "The rise in prices is an energy shock, which banks look through while the labour "
        "market softens.",
        [CORE, JOBS],
    ),
    ("bull", 1): (
        0.65,
        "Energy shocks reach core prices through wages, and wages are already at a one-year "
        "high. The committee has several meetings left and needs to move at only one.",
        [WAGES, DISSENT],
    ),
    ("bear", 1): (
        0.25,
        "The bull needs a pass-through that has not begun. Seven members named their trigger, "
        "and it has not moved in three months of rising energy prices.",
        [CORE, CONDITION],
    ),
    ("bull", 2): (
        0.65,
        "Three months is too soon to see pass-through, so a flat core proves little. And the "
        "majority is nearer to acting than the bear allows.",
        [THIRD_MONTH, MISQUOTE],
    ),
    ("bear", 2): (
        0.28,
        "The minutes do not contain the bull's quotation; they make a rise conditional. I grant "
        "the lag, but it also pushes any rise towards next year, past the deadline.",
        [CONDITION],
    ),
    ("bull", 3): (
        0.68,
        "I withdraw the quotation. But if the lag is granted, core turns up by the autumn, and "
        "on the majority's own terms that leaves time for a rise.",
        [CONDITION, WAGES],
    ),
    ("bear", 3): (
        0.28,
        "That takes both an upturn and a prompt response, while unemployment is rising. I do "
        "not find the two together likelier than before.",
        [JOBS],
    ),
}


def reply(request):
    role = role_of(request)
    p, prose, quotes = REPLIES[role]
    citations = [{"source": source, "quote": quote} for source, quote in quotes]
    if role[0] == "agent":
        return {"rationale": prose, "citations": citations, "p_yes": p, "confidence": "medium"}
    return {"argument": prose, "key_evidence": citations, "p_yes": p}


if __name__ == "__main__":
    with ModelServer(reply) as server:
        os.environ.update(server.environment)
        trace = forecast(QUESTION, model="ollama:scripted", recipe="extremized", supervisor=False)
    # The stand-in server's token counts and timings describe no model.
    unmeasured = {"input_tokens": 0, "output_tokens": 0, "seconds": 0.0}
    calls = [call.model_copy(update=unmeasured) for call in trace.calls]
    content = trace.model_copy(update={"mode": "scripted", "calls": calls}).to_json()
    path = Path(llm_qc.forecast.__file__).with_name("scripted_trace.json")
    path.write_bytes(content.replace(b"ollama:scripted", b"script"))
