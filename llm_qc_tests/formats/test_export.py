import os
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import llm_qc
from llm_qc.backtest import export
from llm_qc.backtest.export import BUY, CLEAR, EXCHANGE, LOCAL, TRADE, to_hftbacktest
from llm_qc.cli import app
from llm_qc.synthetic import START, generate


def stored(market, folder, container="hftbacktest"):
    llm_qc.ingest(market.write(folder / "raw", container), store=folder / "store", every="1m")
    return llm_qc.Store(folder / "store")


def seconds(count):
    return START + timedelta(seconds=count)


@pytest.mark.parametrize("container", ["hftbacktest", "jsonl"])
def test_each_timeline_holds_every_event_and_rebuilds_the_book(container, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "WINDOW", 7 * 10**9)
    store = stored(generate("binance-usdm", seconds=120).snapshot(at=70), tmp_path, container)
    data = store.read("binance-usdm", "BTCUSDT", seconds(45), seconds(80))
    written = to_hftbacktest(data, tmp_path / "out", base_latency_ns=1000)
    rows, opening = (np.load(path)["data"] for path in written[:2])
    assert (rows["local_ts"] >= rows["exch_ts"] + 1000).all()

    final = store.book_at("binance-usdm", "BTCUSDT", seconds(80) - timedelta(microseconds=1))
    for flag, clock in ((EXCHANGE, "exch_ts"), (LOCAL, "local_ts")):
        line = rows[rows["ev"] & flag != 0]
        assert (np.diff(line[clock]) >= 0).all()
        assert (line["ev"] & 7 == TRADE).sum() == len(data.trades) > 0
        book = {True: {}, False: {}}
        for event, price, size in np.r_[opening, line][["ev", "px", "qty"]].tolist():
            if event & 7 == CLEAR:
                book[bool(event & BUY)].clear()
            elif event & 7 != TRADE:
                book[bool(event & BUY)][price] = size
        levels = {(side, p, size) for side in book for p, size in book[side].items() if size}
        assert levels == set(final[["is_bid", "price", "size"]].itertuples(index=False))


def test_the_command_writes_accepted_data_and_nothing_else(tmp_path):
    stored(generate("bybit", seconds=120).lose_updates(at=90), tmp_path)

    def run(end):
        span = ["--start", START.isoformat(), "--end", seconds(end).isoformat()]
        places = ["--store", str(tmp_path / "store"), "--out", str(tmp_path / "out/a.npz")]
        return CliRunner().invoke(app, ["export", "bybit:BTCUSDT", *span, *places])

    refused = run(120)
    assert (refused.exit_code, "QUARANTINE" in refused.stderr) == (1, True)
    assert not (tmp_path / "out").exists()
    assert run(60).exit_code == 0
    assert sorted(os.listdir(tmp_path / "out")) == ["a.npz", "a_snapshot.npz"]


def assert_hftbacktest_agrees(data, tick, lot, folder):
    if not (python := os.environ.get("LLM_QC_HFTBACKTEST_PYTHON")):
        pytest.skip("set LLM_QC_HFTBACKTEST_PYTHON to an interpreter that has hftbacktest")
    written = to_hftbacktest(data, folder / "out.npz")
    rows = np.load(written.events)["data"]
    depth = rows[(rows["ev"] & LOCAL != 0) & (rows["ev"] & 7 != TRADE)]
    # The moments at which whole events have arrived, and our top as of the last of them.
    arrived = depth[np.diff(depth["local_ts"], append=0) != 0]
    arrived = arrived[:-1][np.diff(arrived["exch_ts"]) != 0]
    np.save(folder / "times.npy", arrived["local_ts"])
    script = Path(__file__).with_name("replay_in_hftbacktest.py")
    arguments = [*written[:2], folder / "times.npy", tick, lot, folder / "tops.npy"]
    subprocess.run([python, script, *map(str, arguments)], check=True)
    times = data.top["time"].astype("int64")
    ours = data.top.iloc[np.searchsorted(times, arrived["exch_ts"], "right") - 1]
    ticks = np.rint(ours[["bid_price", "ask_price"]].to_numpy() / tick)
    assert len(ours) > 0.8 * len(data.top)
    assert (np.load(folder / "tops.npy") == np.c_[ticks, ours[["bid_size", "ask_size"]]]).all()
    print(f"{len(ours):,} of {len(data.top):,} events compared")


@pytest.mark.opt_in
@pytest.mark.parametrize(
    ("market", "symbol", "tick", "lot", "minutes"),
    [
        ("spot", "BTCUSDT", 0.01, 1e-5, 9),
        ("usdm", "BTCUSDT", 0.1, 1e-3, 4),
        ("coinm", "BTCUSD_PERP", 0.1, 1, 9),
    ],
)
def test_hftbacktest_replays_real_data_to_our_best_bid_and_ask(
    market, symbol, tick, lot, minutes, real_data, tmp_path
):
    llm_qc.ingest(real_data / "captures/hftbacktest" / market, store=tmp_path / "s", every="1m")
    start = datetime(2024, 8, 8, 23, 55, tzinfo=UTC)
    span = start, start + timedelta(minutes=minutes)
    data = llm_qc.Store(tmp_path / "s").read(f"binance-{market}", symbol, *span)
    assert_hftbacktest_agrees(data, tick, lot, tmp_path)


@pytest.mark.opt_in
def test_hftbacktest_follows_a_second_snapshot(tmp_path):
    store = stored(generate("bybit", seconds=60).restart(at=30), tmp_path)
    assert_hftbacktest_agrees(
        store.read("bybit", "BTCUSDT", START, seconds(60)), 0.01, 1e-8, tmp_path
    )
