"""Everyday questions to a store of 100,000 partitions."""

import os
import shutil
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import dagster as dg

import llm_qc
from benchmarks.inputs import cached
from benchmarks.measure import Bench, decided
from benchmarks.one_partition import dagster_home
from llm_qc.capture.files import find_files
from llm_qc.defs.factory import build_gate
from llm_qc.store.sources import Sources, key_of
from llm_qc.synthetic import START, generate

DAY = timedelta(days=1)
MIDNIGHT = START.replace(hour=0)
HOURS = 1000


def _fill(seed: int, instruments: int, folder: Path) -> None:
    """One thin market is ingested, in hourly partitions from a collector's daily files.

    The others are hard links to its files under other symbols: ingesting each takes too long, and
    what is timed here finds and opens files without caring whose data they hold.
    """
    market = generate(
        seed=seed,
        symbol="C0USDT",
        start=MIDNIGHT - timedelta(minutes=10),
        seconds=3600 * HOURS + 1200,
        updates_per_second=1 / 120,
        trades_per_second=1 / 120,
        tickers_per_second=0,
        depth=10,
    )
    landing, root = folder / "landing", folder / "store"
    paths = market.write(landing, "hftbacktest")
    for number in range(1, instruments):
        for path in paths:
            shutil.copy(path, landing / path.name.replace("c0usdt", f"c{number}usdt"))
    # The ten minutes at each end only carry the chain across the outer edges.
    decided(llm_qc.ingest(paths, store=root, every="1h")[1:-1], "ACCEPT")
    sources = Sources(llm_qc.Store(root).storage, None)
    for file in sources.unlanded(find_files([landing])):
        sources.mark_landed(key_of(file.url), sources.version_of(file), True)
    for original in [*root.glob("partitions/*/C0USDT"), *root.glob("accepted/*/*/symbol=C0USDT")]:
        for number in range(1, instruments):
            twin = original.with_name(original.name.replace("C0", f"C{number}"))
            shutil.copytree(original, twin, copy_function=os.link)


def store(bench: Bench) -> None:
    """A sensor tick, a day's status and a gated read, among 100,000 partitions."""
    instruments = max(1, bench.partitions // HOURS)
    folder = cached(
        f"store-{instruments * HOURS}",
        bench.seed,
        lambda folder: _fill(bench.seed, instruments, folder),
    )
    root, day = folder / "store", MIDNIGHT + 20 * DAY
    keys = [instrument.key for instrument in llm_qc.Store(root).instruments()]
    home = dagster_home(bench.scratch / "sensor", keys)
    gate = build_gate(landing=folder / "landing", store=root, start=MIDNIGHT, settle_seconds=0)
    sensor = gate.resolve_sensor_def("llm_qc_new_data")
    status = [Path(sys.executable).with_name("llm-qc"), "status", "--store", root]
    status += ["--day", str(day.date())]

    with dg.DagsterInstance.from_config(str(home)) as instance:

        def tick() -> None:
            with dg.build_sensor_context(instance=instance, definitions=gate) as context:
                if sensor.evaluate_tick(context).run_requests:
                    raise SystemExit("The sensor found something new.")

        contenders = {
            "a sensor tick with nothing new": tick,
            "Store.statuses for a day": lambda: llm_qc.Store(root).statuses(day, day + DAY),
            "llm-qc status for a day, as a process": lambda: subprocess.run(
                status, stdout=subprocess.DEVNULL, check=True
            ),
            "Store.read for a day": lambda: (
                llm_qc.Store(root).read("binance-usdm", "C0USDT", day, day + DAY).depth
            ),
        }
        seconds = bench.race(f"{instruments * HOURS:,} partitions", contenders)
    for name, time in zip(contenders, seconds, strict=True):
        bench.at_most(name, time, 1, "s")
