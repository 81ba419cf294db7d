"""How fast raw files become verdicts, beside the conversion that a desk already runs."""

from functools import partial

import llm_qc
from benchmarks import inputs
from benchmarks.measure import Bench, decided, inflate
from benchmarks.peer import running_peer
from llm_qc.synthetic import FEEDS, containers_for


def check(bench: Bench) -> None:
    """Decode and audit, against hftbacktest's convert."""
    hour = inputs.hour(bench.seed)
    with running_peer(bench.peer_python) as peer:
        ours, theirs = bench.race(
            "A generated USD-M hour",
            {
                "llm_qc.check": lambda: decided(llm_qc.check([hour]), "ACCEPT"),
                "hftbacktest convert": partial(peer, "convert", hour),
            },
        )
    bench.at_least("faster than convert", theirs / ours, 4)


def ingest(bench: Bench) -> None:
    """Raw gzip to verdict and Parquet, against hftbacktest's convert."""
    # The real captures cover part of their first and last partitions, which are not accepted.
    cases = [("A generated USD-M hour", inputs.hour(bench.seed), "ACCEPT", "1h", 10)]
    for market in ("usdm", "coinm"):  # The peer's converter cannot read spot.
        folder = bench.real_data / "captures" / "hftbacktest" / market
        if folder.is_dir():
            cases.append((f"The real {market} capture", folder, None, "5m", 5))
        else:
            print(f"No real capture at {folder}; see --real-data.")
    with running_peer(bench.peer_python) as peer:
        for title, folder, expect, every, target in cases:
            ours, theirs, *_ = bench.race(
                f"{title}, {inflate(folder) / 1e6:.0f} MB",
                {
                    "llm_qc.ingest": partial(bench.ingest, folder, expect, every),
                    "hftbacktest convert": partial(peer, "convert", folder),
                    "orjson + SortedDict": partial(peer, "script", folder),
                    "inflating alone": partial(inflate, folder),
                },
            )
            bench.at_least("faster than convert", theirs / ours, target)


def tardis(bench: Bench) -> None:
    """Tardis CSV, against hftbacktest's tardis.convert."""
    folder = inputs.hour(bench.seed, "tardis-csv")
    with running_peer(bench.peer_python) as peer:
        ours, theirs = bench.race(
            "The generated hour as Tardis CSV",
            {
                "llm_qc.ingest": partial(bench.ingest, folder),
                "hftbacktest tardis.convert": partial(peer, "convert_tardis", folder),
            },
        )
    bench.at_least("faster than tardis.convert", theirs / ours, 2)


def formats(bench: Bench) -> None:
    """Every other venue and container, per byte, against our own rate on Binance."""
    base = "binance-usdm", "hftbacktest", "gzip"
    cases = [base, ("binance-usdm", "jsonl", "zstd"), ("binance-usdm", "jsonl", "zip")]
    cases += [(base[0], container, "gzip") for container in containers_for(base[0])[1:]]
    cases += [(feed, "tardis-raw", "gzip") for feed in FEEDS if feed != base[0]]
    cases.append(("binance-spot", "bundle", "plain"))
    folders = {case: inputs.quarter_hour(bench.seed, *case) for case in cases}
    seconds = bench.race(
        "llm_qc.ingest on a generated quarter of an hour",
        {
            ", ".join(case): partial(
                bench.ingest, folders[case], every="5m" if "bundle" in case else "15m"
            )
            for case in cases
        },
    )
    rates = [inflate(folders[case]) / 1e6 / time for case, time in zip(cases, seconds, strict=True)]
    print(f"  {', '.join(base)} runs at {rates[0]:.0f} MB/s, counted after inflating")
    for case, rate in zip(cases[1:], rates[1:], strict=True):
        bench.at_most(f"{', '.join(case)} ({rate:.0f} MB/s), time per byte", rates[0] / rate, 2)
