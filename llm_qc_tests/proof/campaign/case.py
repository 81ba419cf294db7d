"""One case: everything about it follows from its number."""

import traceback
from random import Random
from typing import NamedTuple

import llm_qc
from llm_qc.core.errors import InputError
from llm_qc.core.times import to_ns
from llm_qc_tests.proof import comparing, reference
from llm_qc_tests.proof.campaign import sources
from llm_qc_tests.proof.campaign.damage import MINUTE, inflict
from llm_qc_tests.proof.recordings import REAL
from llm_qc_tests.proof.reference.judgement import ACCEPT, DECISIONS
from llm_qc_tests.proof.reference.reading import Parser

CASES_PER_SOURCE = 10


class Outcome(NamedTuple):
    number: int
    group: str
    story: str
    damages: list[str]
    decisions: list[tuple[str, str]]
    """The product's and the reference's, for each partition or for the whole capture."""
    differences: list[str]


def _source(number, real_data):
    """Every fourth source is real, if there are real captures."""
    block = number // CASES_PER_SOURCE
    if real_data and block % 4 == 3:
        pattern = list(REAL)[block // 4 % len(REAL)]
        return Random(f"source {block}").choice(sources.real(real_data, pattern))
    return sources.generated(block)


def run_case(number, folder, real_data=None):
    random, source = Random(f"case {number}"), _source(number, real_data)
    files = {name: list(lines) for name, lines in source.files.items()}
    count = random.choice([1, 1, 1, 2, 3]) if number % CASES_PER_SOURCE else 0
    damages = list(filter(None, (inflict(random, files) for _ in range(count))))
    capture, store = folder / "capture", folder / "store" if random.random() < 0.6 else None
    capture.mkdir(parents=True)
    for name, lines in files.items():
        if lines:
            (capture / name).write_text("".join(line.text for line in lines), encoding="utf-8")

    try:
        decisions, differences = _compare(capture, source.venue, store)
    except Exception:  # One crash must not cost the rest of a long run.
        decisions, differences = [], [traceback.format_exc()]
    story = f"{source.name}, {'ingest' if store else 'check'}; " + "; ".join(
        map(" at ".join, damages)
    )
    return Outcome(number, source.group, story, [d for d, _ in damages], decisions, differences)


def _holds_messages(path, venue):
    return any(line.kind != "other" for line in sources.lines_of(path, Parser(venue)))


def _compare(folder, venue, store):
    captures = reference.read(folder.iterdir(), venue)
    try:
        reports = (
            llm_qc.ingest([folder], store=store, every="1m") if store else llm_qc.check([folder])
        )
    except InputError as error:
        # Refusing is right when damage has left a file with no message at all.
        named = [path for path in folder.iterdir() if path.name in str(error)]
        is_right = not any(_holds_messages(path, venue) for path in named or folder.iterdir())
        return [], [] if is_right else [f"refused: {error}"]
    (capture,) = captures.values()
    judgement, tops = comparing.judged_with_tops(capture)
    decisions, differences = [], []
    for report in reports:
        span = (to_ns(report.interval.start), to_ns(report.interval.end)) if store else ()
        decided, expected = str(report.decision), judgement.decision(*span)
        faults = judgement.touching(*span)
        if decided == judgement.most_lenient(*span):
            expected = decided
        decisions.append((decided, expected))
        if report.venue != venue:
            found = [f"read as {report.venue}"]
        elif decided != expected:
            said = sorted({violation.invariant for violation in report.violated_invariants})
            found = [f"{decided} {said}, not {expected} {sorted({f.what for f in faults})}"]
        elif decided == ACCEPT and store:
            found = list(comparing.top_differences(store, report, tops))[:1]
        else:
            found = list(comparing.range_differences(report, faults))
        differences += [f"{report.interval.start:%H:%M} {text}" for text in found]

    accepted = {to_ns(r.interval.start) // MINUTE for r in reports if r.decision == ACCEPT}
    for fault in judgement.faults if store else []:
        touched = range(fault.start // MINUTE, fault.end // MINUTE + 1)
        # Messages swapped across an edge are put in order by partitioning itself.
        if fault.is_vague and fault.what != "out of order" and accepted >= set(touched):
            differences.append(f"no partition shows the {fault.what} at {fault.start}")

    due = {update.time // MINUTE for update in capture.depth if not update.is_snapshot}
    judged = {to_ns(report.interval.start) // MINUTE for report in reports}
    if not (judged >= due if store else len(reports) == 1):
        differences.append(f"{len(reports)} reports for {len(due)} minutes")
    return decisions, differences


def strictest(outcome):
    return max((ours for ours, _ in outcome.decisions), key=DECISIONS.index, default="refused")
