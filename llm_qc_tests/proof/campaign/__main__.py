import argparse
import os
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from llm_qc_tests.proof.campaign.case import CASES_PER_SOURCE, run_case, strictest
from llm_qc_tests.proof.reference.judgement import ACCEPT, DECISIONS


def _table(header, rows):
    print(f"\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for name, counts in rows.items():
        print(f"| {name} | " + " | ".join(f"{counts[key]:,}" for key in header[1:]) + " |")


def summarise(outcomes):
    by_source, by_damage, total = defaultdict(Counter), defaultdict(Counter), Counter()
    for outcome in outcomes:
        pairs = outcome.decisions
        counts = {
            "cases": 1,
            "undamaged": not outcome.damages,
            "decisions": len(pairs),
            "false ACCEPT": sum(ours == ACCEPT != right for ours, right in pairs),
            "false alarm": sum(ours != ACCEPT == right for ours, right in pairs),
            "cases that differ at all": bool(outcome.differences),
        }
        by_source[outcome.group].update({name: int(count) for name, count in counts.items()})
        total.update(counts)
        # Real excerpts fill no partition to its edges, which would hide what the damage did.
        if len(outcome.damages) == 1 and outcome.group.startswith("generated"):
            by_damage[outcome.damages[0]][strictest(outcome)] += 1
    _table(["source", *total], {**dict(sorted(by_source.items())), "all": total})
    _table(["one damage to a generated capture", *DECISIONS], dict(sorted(by_damage.items())))


def _run(number, keep, real_data):
    with tempfile.TemporaryDirectory() as scratch:
        return run_case(number, (keep or Path(scratch)) / str(number), real_data)


def main():
    parser = argparse.ArgumentParser(prog="python -m llm_qc_tests.proof.campaign")
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    parser.add_argument("--real-data", type=Path, default=os.environ.get("LLM_QC_REAL_DATA"))
    parser.add_argument("--keep", type=Path, help="a new folder for the cases' files")
    parser.add_argument("--jobs", type=int, help="processes; by default, one for each core")
    options = parser.parse_args()
    os.environ.pop("LLM_QC_MODEL", None)
    numbers, outcomes = range(options.first, options.first + options.cases), []
    run = partial(_run, keep=options.keep, real_data=options.real_data)
    with ProcessPoolExecutor(options.jobs) as pool:
        for outcome in pool.map(run, numbers, chunksize=CASES_PER_SOURCE):
            outcomes.append(outcome)
            if outcome.differences:
                title = f"{outcome.number} {outcome.group}, {outcome.story}"
                print(title, *outcome.differences, sep="\n    ", flush=True)
    summarise(outcomes)
    return any(outcome.differences for outcome in outcomes)


if __name__ == "__main__":
    raise SystemExit(main())
