"""`python -m benchmarks NAME...` from the repository's root. Exits 1 if a target is missed."""

import argparse
import os
import platform
import tempfile
from pathlib import Path

from benchmarks import large_store, latency, scale, throughput
from benchmarks.inputs import CACHE
from benchmarks.measure import Bench

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        throughput.check,
        throughput.ingest,
        throughput.tardis,
        throughput.formats,
        scale.day,
        scale.log,
        scale.shapes,
        latency.latency,
        large_store.store,
    )
}


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        epilog="\n".join(f"  {name:<9}{run.__doc__}" for name, run in BENCHMARKS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="+", choices=BENCHMARKS, metavar="NAME")
    parser.add_argument("--seed", type=int, default=1, help="another seed gives other inputs")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument(
        "--peer-python",
        type=Path,
        help="a Python that has hftbacktest; by default one is set up under .bench/",
    )
    parser.add_argument(
        "--real-data",
        type=Path,
        default=os.environ.get("LLM_QC_REAL_DATA", CACHE.parent.parent / "shared"),
        help="the folder of real recordings that the tests use",
    )
    parser.add_argument("--partitions", type=int, default=100_000, help="for `store`")
    options = parser.parse_args()
    os.environ.pop("LLM_QC_MODEL", None)  # Every figure is for the rules panel.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    CACHE.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        bench = Bench(
            options.seed,
            options.repeats,
            options.peer_python,
            options.real_data,
            options.partitions,
            Path(scratch),
        )
        for name in options.names:
            BENCHMARKS[name](bench)
    return 1 if bench.missed else 0


if __name__ == "__main__":
    raise SystemExit(main())
