"""One forecast, stage by stage."""

from collections.abc import Sequence

from llm_qc.core.times import iso
from llm_qc.forecast.desk import AGENT, DEBATERS, SUPERVISOR
from llm_qc.forecast.evidence import CheckedCitation
from llm_qc.forecast.panel import Opinion, votes
from llm_qc.forecast.recipes import blends
from llm_qc.forecast.trace import Aggregated, Briefed, Debated, Researched, Supervised, Trace
from llm_qc.forecast.views.blocks import Block, Heading, Paragraph, Speech, Table, number, yes_no
from llm_qc.forecast.views.charts import debate_chart

SCRIPTED = "SCRIPTED: an invented question with written replies. No model was asked."


def whole(trace: Trace) -> list[Block]:
    stages = (question, panel, aggregate, debate, transcript, supervisor, forecast)
    return [block for stage in stages for block in stage(trace)]


def mode(record: Briefed) -> str:
    if record.mode == "scripted":
        return SCRIPTED
    settings = record.settings
    roles = (settings.bull_model, settings.bear_model, settings.supervisor_model)
    models = dict.fromkeys(filter(None, [*settings.agent_models, *roles]))
    return f"live, with {' and '.join(models)}; search: {settings.search}"


def question(record: Briefed) -> list[Block]:
    brief, asked = record.brief, record.brief.question
    facts = {
        "mode": mode(record),
        "criteria": asked.criteria,
        "resolves by": asked.condition if asked.text else "",
        "cutoff": iso(brief.cutoff),
        "documents": f"{len(brief.documents)} {record.settings.evidence}"
        + (f", {brief.withheld} withheld as later than the cutoff" if brief.withheld else ""),
        "market price": "" if asked.market_p is None else number(asked.market_p),
        "market data": f"{len(brief.market.partitions)} accepted partitions"
        if brief.market
        else "",
        "volatility baseline": number(brief.market.baseline) if brief.market else "",
    }
    lines = "\n".join(f"{name.capitalize()}: {fact}" for name, fact in facts.items() if fact)
    return [Heading(f"Question {asked.id}: {asked.wording}"), Paragraph(lines)]


def panel(record: Researched) -> list[Block]:
    rows = [
        [
            agent.role,
            agent.model,
            number(agent.opinion.p_yes, ".2f") if agent.opinion else "abstained",
            agent.opinion.confidence if agent.opinion else "-",
            str(len(agent.sources)),
        ]
        for agent in record.panel
    ]
    return [
        Heading("Panel"),
        Table(["agent", "model", "p_yes", "confidence", "sources"], rows),
        *(_opinion(agent.role, agent.opinion, agent.failure) for agent in record.panel),
        *_searches(record, AGENT),
    ]


def aggregate(record: Aggregated) -> list[Block]:
    pooled = ", ".join(f"{name} {number(p)}" for name, p in record.pooled.items())
    answered = f"{len(votes(record.panel))} of {len(record.panel)} agents"
    return [Heading("Aggregate"), Paragraph(f"From {answered}: {pooled}.")]


def debate(record: Debated) -> list[Block]:
    held, settings = record.debate, record.settings
    blocks: list[Block] = [Heading("Debate")]
    if held.skipped:
        blocks.append(Paragraph(f"Skipped: {held.skipped}."))
    if held.failure:
        blocks.append(Paragraph(f"It broke off, and moves no forecast: {held.failure}"))
    if held.rounds:
        rows = [
            [
                str(n),
                *(f"{p:.2f}" for p in (r.bull.p_yes, r.bear.p_yes, r.gap)),
                yes_no(r.consensus),
            ]
            for n, r in enumerate(held.rounds, 1)
        ]
        blocks.append(Table(["round", "bull", "bear", "gap", "consensus"], rows))
        blocks.append(debate_chart(held.rounds, record.pooled[settings.recipe]))
    if held.last:
        start = record.pooled[settings.recipe]
        blend = blends(record.pooled, held, settings)[settings.recipe]
        unheeded = settings.recipe == "mean" and not held.gap_closed
        blocks.append(
            Paragraph(
                f"Midpoint {held.last.midpoint:.4f}. Blend {blend:.4f}, a shift of "
                f"{blend - start:+.4f} from the {settings.recipe} aggregate."
                + (" The mean recipe heeds a debate only if its gap closed." if unheeded else "")
            )
        )
    tests = [
        [
            "the panel disagreed",
            f"range {held.panel_range:.2f}",
            f"at least {settings.min_panel_disagreement:g}",
            yes_no(held.panel_disagreed),
        ],
        [
            "the gap closed",
            f"change {number(held.gap_change, '+.2f')}",
            f"below {-settings.min_gap_closure:g}",
            yes_no(held.gap_closed) if held.last else "-",
        ],
    ]
    return [*blocks, Table(["worth debating?", "measured", "needs", "passed"], tests)]


def transcript(record: Debated) -> list[Block]:
    speeches = [
        Speech(f"Round {n}, {side}: {turn.p_yes:.2f}", turn.argument, _cited(turn.key_evidence))
        for n, round in enumerate(record.debate.rounds, 1)
        for side, turn in zip(DEBATERS, (round.bull, round.bear), strict=True)
    ]
    return [Heading("Transcript"), *speeches] if speeches else []


def supervisor(record: Supervised) -> list[Block]:
    if not (review := record.supervision):
        return [Heading("Supervisor"), Paragraph("Switched off.")]
    return [
        Heading("Supervisor"),
        *(Paragraph(f"Disagreement: {point}") for point in review.disagreements),
        *_searches(record, SUPERVISOR),
        _opinion(SUPERVISOR, review.opinion, review.failure),
    ]


def headline(trace: Trace) -> str:
    """The forecast, and beside it whatever should temper trust in it."""
    parts = [f"{trace.forecast.p_yes:.4f} for YES, by the {trace.settings.recipe} recipe."]
    if trace.settings.market_weight and trace.brief.question.market_p is not None:
        parts.append(f"The market's price has a weight of {trace.settings.market_weight:g} in it.")
    if trace.forecast.open_gap is not None:
        parts.append(f"Bull and bear are still {trace.forecast.open_gap:.2f} apart.")
    if abstained := len(trace.panel) - len(votes(trace.panel)):
        parts.append(f"{abstained} of {len(trace.panel)} agents abstained.")
    if trace.debate.failure:
        parts.append("The debate broke off.")
    if trace.supervision and trace.supervision.failure:
        parts.append("The supervisor abstained.")
    if failed := sum(search.error is not None for search in trace.searches):
        parts.append(f"{failed} of {len(trace.searches)} searches failed.")
    if trace.mode == "scripted":
        parts.append(SCRIPTED)
    elif trace.hindsight:
        parts.append("Made after the question resolved.")
    return " ".join(parts)


def forecast(trace: Trace) -> list[Block]:
    chains = [
        [recipe, *map(number, (chain.aggregate, chain.blend, chain.supervised))]
        for recipe, chain in trace.forecast.chains.items()
    ]
    stages = {"panel": (AGENT,), "debate": DEBATERS, "supervisor": (SUPERVISOR,), "all": ()}
    usage = [[stage, str(trace.usage(*roles))] for stage, roles in stages.items()]
    return [
        Heading("Forecast"),
        Table(["recipe", "aggregate", "after debate", "after supervisor"], chains),
        Table(["stage", "usage"], usage),
        Speech("Forecast", headline(trace)),
    ]


def _opinion(role: str, opinion: Opinion | None, failure: str | None) -> Speech:
    if opinion is None:
        return Speech(f"{role} abstained", failure or "")
    speaker = f"{role}: {opinion.p_yes:.2f}, {opinion.confidence} confidence"
    return Speech(speaker, opinion.rationale, _cited(opinion.citations))


def _cited(citations: Sequence[CheckedCitation]) -> list[str]:
    return [
        f'{c.source}, {f"UNVERIFIED ({c.problem})" if c.problem else "verified"}: "{c.quote}"'
        for c in citations
    ]


def _searches(record: Briefed, role: str) -> list[Block]:
    speeches: list[Block] = []
    for search in record.searches:
        if search.role.startswith(role):
            kept = f"{len(search.usable)} of {len(search.results)} results precede the cutoff."
            found = [f"{source.id}: {source.title}, {source.url}" for source in search.usable]
            outcome = f"It failed: {search.error}" if search.error else kept
            speeches.append(Speech(f"{search.role} searched: {search.query}", outcome, found))
    return speeches
