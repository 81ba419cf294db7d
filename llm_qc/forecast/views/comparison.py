"""Two forecasts side by side."""

from llm_qc.core.times import iso
from llm_qc.forecast.trace import Trace
from llm_qc.forecast.views.blocks import Block, Table, number, yes_no
from llm_qc.forecast.views.stages import mode


def side_by_side(first: Trace, second: Trace) -> list[Block]:
    """Every stage of each, and the settings in which they differ."""
    left, right = _facts(first), _facts(second)
    rows = []
    for section, other in zip(left, right, strict=True):
        for name in section | other:
            a, b = section.get(name), other.get(name)
            change = number(b - a, "+.4f") if isinstance(a, float) and isinstance(b, float) else ""
            rows.append([name, *(x if isinstance(x, str) else number(x) for x in (a, b)), change])
    rows += [
        [f"setting {name}", str(value), str(getattr(second.settings, name)), ""]
        for name, value in first.settings
        if value != getattr(second.settings, name)
    ]
    return [Table(["", "first", "second", "change"], rows)]


def _facts(trace: Trace) -> list[dict[str, str | float | None]]:
    """In sections, so that an extra agent or round lines up with its kind."""
    debate, usage = trace.debate, trace.usage()
    ruling = trace.supervision.opinion if trace.supervision else None
    return [
        {
            "question": trace.brief.question.wording,
            "mode": mode(trace),
            "cutoff": iso(trace.brief.cutoff),
            "made": iso(trace.made_at),
        },
        {a.role: a.opinion.p_yes if a.opinion else "abstained" for a in trace.panel},
        {**trace.pooled},
        {
            f"round {n} {name}": value
            for n, r in enumerate(debate.rounds, 1)
            for name, value in (("bull", r.bull.p_yes), ("bear", r.bear.p_yes), ("gap", r.gap))
        },
        {
            "panel disagreed": yes_no(debate.panel_disagreed),
            "gap closed": yes_no(debate.gap_closed),
            "consensus": yes_no(debate.consensus_reached),
            "blend": trace.forecast.chains[trace.settings.recipe].blend,
            "supervisor": ruling.p_yes if ruling else None,
            "its confidence": ruling.confidence if ruling else None,
            "forecast": trace.forecast.p_yes,
            "open gap": trace.forecast.open_gap,
            "calls": str(usage.calls),
            "tokens": f"{usage.input_tokens + usage.output_tokens:,}",
        },
    ]
