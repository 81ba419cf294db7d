"""What happens to verdicts when files arrive, grow, change or are withdrawn."""

from datetime import timedelta
from itertools import pairwise
from random import Random

import pytest

import llm_qc
from llm_qc.capture.files import find_files
from llm_qc.core.names import Instrument, Partition
from llm_qc.pipeline.api import judge_all
from llm_qc.pipeline.gate import Gate
from llm_qc.synthetic import START, generate
from llm_qc_tests.review.scripts import careful
from llm_qc_tests.store.stores import accepted_files, save, served, states


def minute(n):
    return Partition(Instrument("binance-usdm", "BTCUSDT"), START + timedelta(minutes=n))


@pytest.fixture(scope="module")
def market():
    return generate(seconds=300, updates_per_second=2)


@pytest.fixture
def gate(tmp_path):
    (tmp_path / "raw").mkdir()
    return Gate(tmp_path / "store", every="1m")


@pytest.fixture
def land(gate, tmp_path):
    def land(market, name="capture"):
        save(market, tmp_path / "raw" / name)
        gate.land(gate.unlanded([tmp_path / "raw"]))
        return states(tmp_path / "store")

    return land


def judge(gate):
    judge_all(gate, [])
    return states(gate.store.storage.root)


def test_a_changed_file_voids_the_partitions_that_rest_on_it(market, gate, land, tmp_path):
    assert land(market) == "PPPPP"
    assert judge(gate) == "AAAAA"
    assert land(market.lose_updates(90)) == "AVVVV"
    assert list(served(tmp_path / "store")) == [minute(0)]
    assert len(accepted_files(tmp_path / "store")) == 4
    assert judge(gate) == "AQRRR"
    decisions = [s.state for s in gate.store.history(minute(1)) if s.change == "judged"]
    assert decisions == ["ACCEPT", "QUARANTINE"]
    first = next(s for s in gate.store.history(minute(1)) if s.change == "judged")
    assert gate.store.verdict(minute(1), first.revision).report.decision == "ACCEPT"


def test_voiding_stops_at_a_partition_with_its_own_snapshot(market, gate, land):
    market = market.snapshot(150)
    land(market.between(0, 60), "first")
    land(market.between(60, 300), "rest")
    judge(gate)
    assert land(market.alter(30).between(0, 60), "first") == "VVVAA"


def test_data_that_continues_an_accepted_partition_leaves_it_served(market, gate, land):
    land(market.between(0, 120))
    judge(gate)
    assert land(market.between(0, 180)) == "AAP"
    assert judge(gate) == "AAA"
    assert land(market.between(180, 240), "next") == "AAAP"


def test_a_gap_at_the_edge_reaches_back(market, gate, land):
    land(market.between(0, 120))
    assert judge(gate) == "AA"
    assert land(market.between(121, 180), "next") == "AVP"
    assert judge(gate) == "AQQ"


def test_a_file_is_decoded_once(market, tmp_path):
    capture, reads = save(market, tmp_path / "capture"), []
    for path in (capture, tmp_path / ".writing" / ".." / "capture", tmp_path):
        reports = llm_qc.ingest(
            path, tmp_path / "store", every="1m", progress=lambda *a: reads.append(a)
        )
        assert len(reports) == 5
        assert len(reads) == 4  # Depth, trades, tickers and the snapshot.


def test_a_late_log_voids_only_the_minutes_near_its_lines(market, gate, land, tmp_path):
    land(market)
    judge(gate)
    (tmp_path / "collector.log").write_text("2025-03-04T12:00:30Z WARN websocket disconnected\n")
    gate.land(find_files([tmp_path / "collector.log"]))
    assert states(tmp_path / "store") == "VVAAA"
    assert judge(gate) == "AAAAA"
    assert "Disconnected at" in " ".join(gate.store.verdict(minute(0)).report.supporting_evidence)


def test_an_override_goes_both_ways_and_lapses_with_the_data(market, gate, land, tmp_path):
    land(market.lose_trades(30))
    assert judge(gate) == "RAAAA"
    gate.override(minute(0), accept=True, reason="Trades are not used", by="desk")
    gate.override(minute(3), accept=False, reason="Venue incident", by="desk")
    assert judge_all(gate, [minute(0), minute(3)])
    assert list(served(tmp_path / "store")) == [minute(n) for n in (0, 1, 2, 4)]
    data = gate.store.read(*minute(0).instrument, START, minute(4).start, skip_unaccepted=True)
    assert data.partitions[0].override.reason == "Trades are not used"
    assert data.skipped[0].reason == "Revoked by desk: Venue incident"
    land(market.lose_trades(40))
    judge(gate)
    assert list(served(tmp_path / "store")) == [minute(n) for n in (1, 2, 4)]
    assert any(status.override for status in gate.store.history(minute(0)))
    with pytest.raises(llm_qc.InputError, match="needs a reason"):
        gate.override(minute(0), accept=True, reason=" ", by="desk")


def test_the_same_evidence_is_never_paid_for_twice(market, serve, tmp_path):
    server, short = serve(careful), market.between(0, 60)
    capture, policy = save(short, tmp_path / "capture"), tmp_path / "rules.md"

    def ingest(**options):
        llm_qc.ingest(
            capture, tmp_path / "store", every="1m", model="anthropic:claude-sonnet-4-6", **options
        )
        return len(server.requests)

    assert ingest() == ingest() == 3
    save(short.alter(30), capture)
    assert ingest() == 6
    save(short, capture)
    assert ingest() == 6
    policy.write_text("Testnet data is never accepted.")
    assert ingest(policy=policy) == 9


@pytest.mark.parametrize("seed", range(12))
def test_any_history_of_files_ends_where_a_fresh_ingest_does(seed, gate, land, tmp_path):
    random = Random(seed)
    feed = random.choice(["binance-spot", "binance-usdm", "bybit", "okx", "kraken-v2"])
    quiet = random.choice([(0, 0), (110, 250)])
    healthy = generate(feed, seed=seed, seconds=360, updates_per_second=1, depth=15, quiet=quiet)
    cuts = [
        0,
        *sorted(random.choice([60, 120, 180, 300, random.uniform(9, 350)]) for _ in "abc"),
        360,
    ]
    parts = [(a, b) for a, b in pairwise(cuts) if healthy.between(a, b).updates]
    for _ in range(9):
        first, last = random.choice(parts)
        at = min(random.choice([first + 0.1, random.uniform(first, last), last - 1]), 350)
        faults = [healthy.lose_updates, healthy.lose_trades, healthy.snapshot, healthy.alter]
        market = random.choice([lambda _: healthy] * 3 + faults)(at)
        land(market.between(first, random.choice([last, last, (first + 3 * last) / 4])), f"{first}")
        fresh = tmp_path / f"fresh{random.random()}"
        llm_qc.ingest(tmp_path / "raw", fresh, every="1m")
        expected = served(fresh)
        assert served(tmp_path / "store").items() <= expected.items()
        for partition in random.sample(pending := gate.store.pending(), len(pending) * 2 // 3):
            gate.judge(partition)
    judge(gate)
    assert served(tmp_path / "store") == expected
    assert not list(tmp_path.glob("store/**/*.candidate"))
    for status in llm_qc.Store(fresh).statuses():
        partition = status.partition
        assert gate.store.verdict(partition).report == llm_qc.Store(fresh).verdict(partition).report
