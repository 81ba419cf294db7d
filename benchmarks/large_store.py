"""Everyday questions to a store of 100,000 partitions, all of them really ingested."""

import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import dagster as dg

import llm_qc
from benchmarks.inputs import cached
from benchmarks.measure import Bench, decided
from benchmarks.one_partition import dagster_home
from llm_qc.defs.factory import build_gate
from llm_qc.synthetic import START, generate

DAY = timedelta(days=1)
MIDNIGHT = START.replace(hour=0)
HOURS = 1000


def _fill(seed: int, instruments: int, folder: Path) -> None:
    """Thin markets, in hourly partitions, from a collector's daily files."""
    for number in range(instruments):
        market = generate(
            seed=seed + number,
            symbol=f"C{number}USDT",
            start=MIDNIGHT - timedelta(minutes=10),
            seconds=3600 * HOURS + 1200,
            updates_per_second=1 / 120,
            trades_per_second=1 / 120,
            tickers_per_second=0,
            depth=10,
        )
        paths = market.write(folder / "landing", "hftbacktest")
        # The ten minutes at each end only carry the chain across the outer edges.
        decided(llm_qc.ingest(paths, store=folder / "store", every="1h")[1:-1], "ACCEPT")
        print(f"  {(number + 1) * HOURS:,} partitions", flush=True)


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
