"""What a person or a scheduler waits for: whole processes, Dagster's overhead, and reads."""

import os
import shutil
import subprocess
import sys
from datetime import timedelta
from functools import partial
from pathlib import Path

import pandas as pd

import llm_qc
from benchmarks import inputs
from benchmarks.measure import Bench, decided
from benchmarks.one_partition import dagster_home, judge_directly, judge_in_dagster
from llm_qc.capture.files import find_files
from llm_qc.pipeline.gate import Gate
from llm_qc.synthetic import START, generate

ROOT = inputs.CACHE.parent


def _run(*command: object, cwd: Path = ROOT, **variables: str) -> None:
    arguments = list(map(str, command))
    environment = os.environ | variables
    subprocess.run(arguments, cwd=cwd, env=environment, stdout=subprocess.DEVNULL, check=True)


def _unwritable_copy(folder: Path) -> Path:
    """The package with a file where each __pycache__ would be, which stops even root."""
    package = folder / "llm_qc"
    shutil.copytree(ROOT / "llm_qc", package, ignore=shutil.ignore_patterns("__pycache__"))
    for marker in package.rglob("__init__.py"):
        marker.with_name("__pycache__").touch()
    return folder


def _commands(bench: Bench) -> None:
    command, small = Path(sys.executable).with_name("llm-qc"), ROOT / "fixtures" / "healthy"
    copy = _unwritable_copy(bench.scratch / "installed")
    elsewhere = {
        "PYTHONPATH": str(copy),
        "PYTHONPYCACHEPREFIX": str(bench.scratch / "bytecode"),  # An installer would compile it.
        "XDG_CACHE_HOME": str(bench.scratch / "cache"),
    }
    _, usage, check, read_only = bench.race(
        "Whole processes",
        {
            "python, doing nothing": partial(_run, sys.executable, "-c", ""),
            "llm-qc --help": partial(_run, command, "--help"),
            "llm-qc check fixtures/healthy": partial(_run, command, "check", small),
            "the same, from a read-only install": partial(
                _run, command, "check", small, cwd=copy, **elsewhere
            ),
        },
    )
    bench.at_most("--help", usage, 0.3, "s")
    bench.at_most("check", check, 1.5, "s")
    bench.at_most("check, read-only", read_only, 1.5, "s")


def _dagster_run(bench: Bench, title: str, landing: Path, every: str) -> None:
    """Each contender gets its own copy of a store in which nothing is judged yet."""
    folder = bench.scratch / every
    partition = Gate(folder / "landed", every=every).land(find_files([landing]))[0]
    copies = [
        shutil.copytree(folder / "landed", folder / str(number), copy_function=os.link)
        for number in range(4 * (1 + bench.repeats))
    ]
    key, home = partition.key, dagster_home(folder / "dagster", [partition.instrument.key])
    script = sys.executable, "-m", "benchmarks.one_partition"
    direct, run, direct_process, run_process, _ = bench.race(
        f"Judging and publishing {title}",
        {
            "directly": lambda: judge_directly(copies.pop(), key),
            "in a Dagster run": lambda: judge_in_dagster(copies.pop(), key, home),
            "directly, in a new process": lambda: _run(*script, copies.pop(), key),
            "in a Dagster run, in a new process": lambda: _run(*script, copies.pop(), key, home),
            "for scale: an empty Dagster run, in a new process": partial(_run, *script, home),
        },
    )
    bench.at_most("a run adds", run - direct, 2, "s")
    bench.at_most("with importing Dagster, a run adds", run_process - direct_process, 2, "s")


def _read(bench: Bench) -> None:
    root = bench.scratch / "hour"
    decided(llm_qc.ingest([inputs.hour(bench.seed)], store=root, every="1h"), "ACCEPT")
    files = sorted((root / "accepted").rglob("*.parquet"))

    def gated() -> object:
        data = llm_qc.Store(root).read("binance-usdm", "BTCUSDT", START, START + timedelta(hours=1))
        return data.depth, data.trades, data.top, data.opening_book

    ours, direct = bench.race(
        "An accepted hour into pandas",
        {
            "Store.read": gated,
            f"pandas.read_parquet on its {len(files)} files": lambda: [
                pd.read_parquet(file) for file in files
            ],
        },
    )
    bench.at_most("Store.read over reading directly", ours / direct, 1.5)


def latency(bench: Bench) -> None:
    """Start-up, what a Dagster run adds, and reading an accepted hour."""
    _commands(bench)
    _dagster_run(bench, "the generated hour", inputs.hour(bench.seed), "1h")
    generate(seed=bench.seed, seconds=120).write(bench.scratch / "minutes", "hftbacktest")
    _dagster_run(bench, "a quiet minute", bench.scratch / "minutes", "1m")
    _read(bench)
