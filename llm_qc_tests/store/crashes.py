"""Kills writers at random moments, and races them, while holding the store to its promises.

    python -m llm_qc_tests.store.crashes KILLS RACES

It runs as a process of its own, because it forks.
"""

import json
import os
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from datetime import timedelta
from pathlib import Path
from random import Random

import llm_qc
from llm_qc.core.names import Instrument, Partition
from llm_qc.pipeline.gate import Gate
from llm_qc.repair import repair
from llm_qc.synthetic import START, generate
from llm_qc_tests.store.stores import accepted_files, content, save, served

INSTRUMENT = Instrument("binance-usdm", "BTCUSDT")
MINUTES = [Partition(INSTRUMENT, START + timedelta(minutes=n)) for n in range(3)]
MARKET = generate(seconds=180, updates_per_second=1, depth=12)


def scenarios(work):
    """By name: how to set the store up, and the operation to kill."""
    capture, store = work / "raw" / "capture", work / "store"
    donor = save(MARKET.lose_updates(150), work / "raw" / "donor")

    def ingest(market=None):
        llm_qc.ingest(save(market, capture) if market else capture, store, every="1m")

    def changed(to):
        return lambda: (ingest(MARKET), save(to, capture))

    def reviewed():
        gate = Gate(store, every="1m")
        for partition in gate.land(gate.unlanded([save(MARKET, capture)])):
            gate.review(partition)

    def override(accept):
        return lambda: Gate(store).override(MINUTES[1], accept=accept, reason="test", by="test")

    return {
        "first ingest": (lambda: (Gate(store, every="1m"), save(MARKET, capture)), ingest),
        "ingest of a changed file": (changed(MARKET.alter(10)), ingest),
        "ingest of a broken file": (changed(MARKET.lose_updates(70)), ingest),
        "publish": (reviewed, lambda: [Gate(store).publish(minute) for minute in MINUTES]),
        "override to accept": (lambda: ingest(MARKET.lose_trades(90)), override(True)),
        "override to revoke": (lambda: ingest(MARKET), override(False)),
        "repair": (
            lambda: ingest(MARKET.lose_updates(70)),
            lambda: repair(capture, donors=donor, store=store),
        ),
    }


def forked(operation):
    if pid := os.fork():
        return pid
    try:
        operation()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def history(root):
    return [llm_qc.Store(root).history(minute) for minute in MINUTES]


def kill_at_random(work, kills, random):
    outcomes, store, every = Counter(), work / "store", scenarios(work)
    for n, (name, (set_up, operation)) in enumerate(every.items()):
        shutil.rmtree(store, ignore_errors=True)
        set_up()
        start = shutil.copytree(store, work / f"start{n}")
        operation()  # Loads what the children would otherwise spend their lives on.
        states = [(served(root), accepted_files(root)) for root in (start, store)]
        longest = None
        while outcomes[name] < -(-kills // len(every)):
            shutil.rmtree(store)
            shutil.copytree(start, store)
            began, child = time.monotonic(), forked(operation)
            if longest:
                time.sleep(random.uniform(0, longest))
                os.kill(child, signal.SIGKILL)
            status = os.waitpid(child, 0)[1]
            if not os.WIFSIGNALED(status):
                assert status == 0, name
                longest = time.monotonic() - began
                continue
            outcomes[name] += 1
            got, files, past = served(store), accepted_files(store), history(store)
            outcomes["left part-way"] += (got, files) not in states or past != history(start)
            assert any(got.items() <= data.items() for data, _ in states), (name, "mixed data")
            assert any(files.items() <= own.items() for _, own in states), (name, "stray file")
            operation()
            assert (served(store), accepted_files(store)) == states[1], (name, "did not converge")
            assert not llm_qc.Store(store).pending(), name
            for first, then, last in zip(history(start), past, history(store), strict=True):
                assert (then[: len(first)], last[: len(then)]) == (first, then), (name, "history")
    return outcomes


def race(work, rounds):
    """Two writers swap one file between three versions, while this process reads."""
    capture, store = work / "raced" / "capture", work / "raced store"
    capture.parent.mkdir()
    versions = [MARKET, MARKET.alter(10), MARKET.lose_updates(70)]
    files, allowed = [save(m, work / "raw" / f"v{n}") for n, m in enumerate(versions)], set()
    for n, file in enumerate(files):
        llm_qc.ingest(file, work / f"alone{n}", every="1m")
        allowed |= served(work / f"alone{n}").items()
    Gate(store, every="1m")

    def write(seed):
        random = Random(seed)
        for _ in range(rounds):
            Path(shutil.copy(random.choice(files), work / f"next{seed}")).replace(capture)
            llm_qc.ingest(capture, store)

    outcomes, writers = Counter(), {forked(lambda: write(1)), forked(lambda: write(2))}
    while writers:
        for minute in MINUTES:
            got = content(llm_qc.Store(store), minute)
            assert got is None or (minute, got) in allowed, "unaccepted or mixed data"
            outcomes["reads served" if got else "reads refused"] += 1
        for writer in list(writers):
            if (ended := os.waitpid(writer, os.WNOHANG))[0]:
                assert ended[1] == 0, "a writer failed"
                writers.remove(writer)
    llm_qc.ingest(capture, store)
    llm_qc.ingest(capture, work / "fresh", every="1m")
    assert served(store) == served(work / "fresh")
    assert accepted_files(store) == accepted_files(work / "fresh")
    return outcomes


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "raw").mkdir()
        found = kill_at_random(Path(folder), int(sys.argv[1]), Random(0))
        print(json.dumps(found + race(Path(folder), int(sys.argv[2]))))
