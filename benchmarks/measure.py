"""Timing things side by side, and the product's calls as the benchmarks make them."""

import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from statistics import median

import llm_qc
from llm_qc.capture.files import find_files
from llm_qc.pipeline.settings import Settings
from llm_qc.review.report import Report


@dataclass
class Bench:
    seed: int
    repeats: int
    peer_python: Path | None
    real_data: Path
    partitions: int
    scratch: Path
    """Emptied when the run ends."""
    missed: int = 0
    _numbers: count = field(default_factory=count)

    def fresh_folder(self) -> Path:
        """Removed after each round of a race, outside the timing."""
        return self.scratch / "fresh" / str(next(self._numbers))

    def race(self, title: str, contenders: Mapping[str, Callable[[], object]]) -> list[float]:
        """Median wall seconds. Contenders take turns, after one round that is not counted."""
        times: dict[str, list[float]] = {name: [] for name in contenders}
        for _ in range(1 + self.repeats):
            for name, contender in contenders.items():
                start = time.perf_counter()
                contender()
                times[name].append(time.perf_counter() - start)
            shutil.rmtree(self.scratch / "fresh", ignore_errors=True)
        print(f"\n{title}")
        for name, (_, *seconds) in times.items():
            spread = f"({min(seconds):.3f} to {max(seconds):.3f})"
            print(f"  {name:<58}{median(seconds):>9.3f} s  {spread}", flush=True)
        return [median(seconds[1:]) for seconds in times.values()]

    def at_least(self, what: str, value: float, target: float, unit: str = "x") -> None:
        self._score(what, f"{value:.2f} {unit}", f"at least {target:g}", value >= target)

    def at_most(self, what: str, value: float, target: float, unit: str = "x") -> None:
        self._score(what, f"{value:.2f} {unit}", f"at most {target:g}", value <= target)

    def _score(self, what: str, value: str, target: str, met: bool) -> None:
        self.missed += not met
        print(f"  => {what}: {value} ({target}: {'met' if met else 'MISSED'})", flush=True)

    def ingest(
        self, folder: Path, expect: str | None = "ACCEPT", every: str = "1h"
    ) -> list[Report]:
        """Into an empty store. A quick wrong answer is no result, so the decision is checked."""
        settings = Settings(accept_unproven=True)  # Or Tardis CSV would never be published.
        reports = llm_qc.ingest([folder], store=self.fresh_folder(), every=every, settings=settings)
        return decided(reports, expect)


def decided(reports: list[Report], expect: str | None) -> list[Report]:
    wrong = [report for report in reports if expect and report.decision != expect]
    if wrong or not reports:
        raise SystemExit(f"Expected {expect}: {wrong[0].summary if wrong else 'no reports'}")
    return reports


def level_changes(reports: list[Report]) -> int:
    return sum(report.counts.level_changes for report in reports)


def inflate(folder: Path) -> int:
    """Decompresses and does nothing else; returns the number of bytes."""
    total = 0
    for file in find_files([folder]):
        with file.open() as stream:
            while block := stream.read(1 << 22):
                total += len(block)
    return total
