"""Market questions, against a real store."""

import gzip
import json
import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from statistics import NormalDist

import dagster as dg
import numpy as np
import pandas as pd
import pytest

import llm_qc
from llm_qc.core.errors import InputError, NotAccepted
from llm_qc.core.names import Instrument, Partition
from llm_qc.defs.factory import build_gate
from llm_qc.defs.forecasting import build_forecast_definitions
from llm_qc.forecast import ForecastSettings, Question, replay, score_traces
from llm_qc.forecast.market import resolve, volatility_baseline
from llm_qc.pipeline.gate import Gate
from llm_qc.synthetic import START, generate
from llm_qc_tests.forecast.runs import failure, materialize, shown
from llm_qc_tests.forecast.script import Script, forecast

INSTRUMENT = Instrument("binance-usdm", "BTCUSDT")
QUICK = {"rounds": 0, "supervisor": False}


def at(seconds):
    return START + timedelta(seconds=seconds)


def asked(above=60_000, cutoff=100, resolves=150):
    terms = {"instrument": INSTRUMENT.key, "above": above}
    return Question(id="m", cutoff=at(cutoff), resolves_at=at(resolves), **terms)


@pytest.fixture(scope="module")
def market():
    return generate("binance-usdm", seed=1, seconds=180)


@pytest.fixture
def stored(tmp_path):
    def store(market, name="store", **settings):
        paths = market.write(tmp_path / f"{name}-raw")
        llm_qc.ingest(
            paths, store=tmp_path / name, every="1m", settings=llm_qc.Settings(**settings)
        )
        return llm_qc.Store(tmp_path / name)

    return store


def test_the_baseline_is_the_chance_of_a_random_walk():
    steps = np.tile([1e-4, -1e-4], 50)
    mids = pd.Series(100 * np.exp(np.cumsum([0, *steps])))
    p, volatility = volatility_baseline(mids, 100 * np.exp(1e-3), timedelta(seconds=100))
    assert (p, volatility) == pytest.approx((NormalDist().cdf(-1), 1e-3))


def test_a_question_resolves_on_the_true_mid(market, stored):
    store = stored(market)
    book = market.book(150)
    mid = (Decimal(book.bids[0][0]) + Decimal(book.asks[0][0])) / 2
    assert resolve(asked(mid), store) is False
    assert resolve(asked(mid - Decimal("0.001")), store) is True
    assert resolve(asked(resolves=181), store) is None


def test_what_happens_after_the_cutoff_changes_no_prompt(market, stored, serve):
    serve(Script())
    whole = forecast(asked(), stored(market), **QUICK)
    cut = forecast(asked(), stored(market.between(-10, 120), "cut"), **QUICK)
    assert [call.prompt for call in whole.calls] == [call.prompt for call in cut.calls]
    assert (
        max(re.findall(r"12:\d\d:\d\d", whole.calls[0].prompt.partition('"sources"')[2]))
        == "12:01:40"
    )
    before = [trade for trade in market.trades if trade.time < market.time(100)]
    assert f"In {len(before)} recorded trades" in whole.calls[0].prompt
    assert [source.id for source in whole.panel[0].sources] == ["M1", "M2", "M3"]
    assert replay(whole) == whole


def test_quarantine_before_the_cutoff_blocks_and_after_it_withholds_the_outcome(
    market, stored, serve
):
    server = serve(Script())
    store = stored(market.lose_updates(at=130).snapshot(at=135))
    with pytest.raises(NotAccepted, match="12:02"):
        forecast(asked(cutoff=140), store)
    assert not server.requests
    board = score_traces([forecast(asked(), store, **QUICK)], store=store)
    assert board == ([], {"m": "accepted data does not settle it"})


def test_a_forecast_outlives_a_new_verdict_but_not_other_prices(market, stored, serve):
    serve(Script())
    trace = forecast(asked(), stored(market), **QUICK)
    rejudged = stored(market, max_rounds=3)
    assert (
        rejudged.status(Partition(INSTRUMENT, START)).digest
        not in trace.brief.market.partitions.values()
    )
    assert score_traces([trace], store=rejudged).scores
    other = stored(generate("binance-usdm", seed=2, seconds=180), "other")
    assert "no longer accepted" in score_traces([trace], store=other).left_out["m"]


def test_a_cutoff_beyond_the_recording_is_refused(market, stored):
    store = stored(market.between(-10, 60))
    with pytest.raises(InputError, match="needs quotes"):
        forecast(asked(cutoff=15), store)
    with pytest.raises(NotAccepted, match="12:01"):
        forecast(asked(), store)


def test_with_no_cutoff_the_evidence_ends_where_the_running_interval_began(
    stored, serve, monkeypatch, market
):
    class Clock(datetime):
        @classmethod
        def now(cls, zone):
            return at(140)

    serve(Script())
    monkeypatch.setattr("llm_qc.forecast.brief.datetime", Clock)
    question = Question(**dict(asked()) | {"cutoff": None})
    assert forecast(question, stored(market.between(-10, 140)), **QUICK).brief.cutoff == at(120)


def test_in_dagster_a_later_rejection_stops_every_later_stage(market, stored, serve, tmp_path):
    server = serve(Script())
    stored(market)
    (tmp_path / "q.json").write_text(asked().model_dump_json())
    root = tmp_path / "store"
    forecasting = build_forecast_definitions(
        traces=tmp_path / "traces",
        questions=tmp_path / "q.json",
        settings=ForecastSettings(model="anthropic:scripted", **QUICK),
        store=root,
    )
    gate = build_gate(
        landing=tmp_path / "store-raw", store=root, start=START, every="1m", end=at(180)
    )
    defs = dg.Definitions.merge(gate, forecasting)
    parents = defs.resolve_asset_graph().get(dg.AssetKey("question")).parent_keys
    assert parents == {dg.AssetKey("accepted_market_data")}
    assert "| baseline | 1 |" in shown(materialize(defs, "m"), "scoreboard")["scores"]

    Gate(root).override(Partition(INSTRUMENT, START), accept=False, reason="Suspect.", by="test")
    requests = len(server.requests)
    for stage in ("question", "research_panel", "forecast"):
        assert "Not accepted" in failure(materialize(defs, "m", [stage]))
    assert len(server.requests) == requests
    board = shown(materialize(defs, "m", ["scoreboard"]), "scoreboard")
    assert board["scored"] == 0 and "no longer accepted" in board["scores"]


def test_on_a_real_capture_a_question_resolves_and_a_lost_update_blocks_it(
    real_data, cli, serve, tmp_path
):
    serve(Script())
    first, second = sorted((real_data / "captures" / "hftbacktest" / "spot").iterdir())
    moment = datetime(2024, 8, 9, 0, 4, 10, tzinfo=UTC)
    mid = exchange_mid(second, moment)
    terms = {"instrument": "binance-spot:BTCUSDT", "cutoff": "2024-08-08T23:59Z"}
    questions = [
        {"id": id, "above": str(above), "resolves_at": moment.isoformat(), **terms}
        for id, above in {"yes": mid - Decimal("0.001"), "no": mid}.items()
    ]
    (tmp_path / "q.json").write_text(json.dumps(questions))
    run = "run", "q.json", "--model", "anthropic:scripted", "--json", "--store"

    llm_qc.ingest([first, second], store=tmp_path / "healthy", every="5m")
    assert cli(*run, "healthy").status == 0
    store = llm_qc.Store(tmp_path / "healthy")
    assert [resolve(Question(**question), store) for question in questions] == [True, False]
    # At this moment the price had drifted beyond the snapshot's range.
    drifted = datetime(2024, 8, 9, 0, 1, 45, tzinfo=UTC)
    prices = [exchange_mid(second, drifted) + step for step in (-1, 0, 1)]
    nearby = (Question(id="d", above=price, resolves_at=drifted, **terms) for price in prices)
    assert [resolve(question, store) for question in nearby] == [True, None, False]
    scores = json.loads(cli("score", "forecast-traces", "--store", "healthy", "--json").out)
    assert [(s["made"], s["n"]) for s in scores if s["method"] == "baseline"] == [
        ("after resolution", 2)
    ]

    lines = gzip.decompress(first.read_bytes()).splitlines(keepends=True)
    del lines[[n for n, line in enumerate(lines) if b"depthUpdate" in line][1500]]
    (tmp_path / "damaged.txt").write_bytes(b"".join(lines))
    llm_qc.ingest([tmp_path / "damaged.txt"], store=tmp_path / "damaged", every="5m")
    status, out, err = cli(*run, "damaged")
    assert (status, json.loads(out)) == (1, [])
    assert "Not accepted" in err and "2024-08-08-23:55" in err


def exchange_mid(path, moment):
    """From the exchange's own ticker, not from a replayed book."""
    lines = gzip.decompress(path.read_bytes()).splitlines()
    updates = (json.loads(line[20:])["data"] for line in lines if b"depthUpdate" in line)
    last_id = max(update["u"] for update in updates if update["E"] <= moment.timestamp() * 1000)
    tickers = (json.loads(line[20:])["data"] for line in lines if b"bookTicker" in line)
    ticker = max((ticker for ticker in tickers if ticker["u"] <= last_id), key=lambda t: t["u"])
    return (Decimal(ticker["b"]) + Decimal(ticker["a"])) / 2
