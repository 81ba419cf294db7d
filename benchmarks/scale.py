"""Whether time and memory keep in proportion on large and awkward inputs."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import llm_qc
from benchmarks import inputs
from benchmarks.day import day as generated_day
from benchmarks.measure import Bench, decided, inflate, level_changes


def _timed_ingest(folder: Path, store: Path) -> tuple[float, int]:
    start = time.perf_counter()
    reports = decided(llm_qc.ingest([folder], store=store, every="1h"), "ACCEPT")
    return time.perf_counter() - start, level_changes(reports)


def _peak_gigabytes() -> float:
    if sys.platform == "linux":  # ru_maxrss would include the parent's peak, which exec inherits.
        status = Path("/proc/self/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e9
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9


def day(bench: Bench) -> None:
    """A whole day in one file: peak memory, and time per level against the hour."""
    hour, whole = inputs.hour(bench.seed), generated_day(bench.seed)
    # A new process, so that generating the inputs does not count as memory.
    with ProcessPoolExecutor(1, get_context("spawn")) as process:

        def run(folder: Path) -> tuple[float, int]:
            return process.submit(_timed_ingest, folder, bench.fresh_folder()).result()

        hours = [run(hour) for _ in range(1 + bench.repeats)][1:]
        results = {"hour": (median(s for s, _ in hours), hours[0][1]), "day": run(whole)}
        peak = process.submit(_peak_gigabytes).result()
    print("\nllm_qc.ingest into hourly partitions")
    per_level = {}
    for name, (seconds, levels) in results.items():
        per_level[name] = seconds / levels * 1e9
        print(f"  {name}: {levels:,} levels in {seconds:.2f} s, {per_level[name]:.0f} ns each")
    bench.at_most("peak memory", peak, 1, "GB")
    bench.at_most("the day's time per level", per_level["day"] / per_level["hour"], 1.2)


def _timed_check(*folders: Path) -> tuple[float, float]:
    start = time.perf_counter()
    decided(llm_qc.check(folders), "ACCEPT")
    return time.perf_counter() - start, _peak_gigabytes()


def log(bench: Bench) -> None:
    """What a gigabyte of collector log adds to checking the hour."""
    hour, logs = inputs.hour(bench.seed), inputs.large_log(bench.seed)
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        _, alone, beside = (
            process.submit(_timed_check, *folders).result()
            for folders in ([hour], [hour], [hour, logs])
        )
    print("\nllm_qc.check on the generated hour")
    for name, (seconds, peak) in ("alone", alone), (f"with a log of {inflate(logs):,} B", beside):
        print(f"  {name}: {seconds:.2f} s, {peak:.2f} GB at its peak")
    bench.at_most("peak memory", beside[1], 1, "GB")


def shapes(bench: Bench) -> None:
    """Awkward inputs at two sizes. Quadratic work would take four times as long per level."""
    for name in inputs.SHAPES:
        small, large = (inputs.shape(bench.seed, name, scale) for scale in (1, 4))
        expect, every = ("QUARANTINE", "1h") if "gaps" in name else ("ACCEPT", "5m")
        ingest = partial(bench.ingest, expect=expect, every=every)
        quarter, whole = bench.race(
            name, {"a quarter": partial(ingest, small), "whole": partial(ingest, large)}
        )
        growth = level_changes(ingest(large)) / level_changes(ingest(small))
        bench.at_most("growth of the time per level", whole / quarter / growth, 1.5)
