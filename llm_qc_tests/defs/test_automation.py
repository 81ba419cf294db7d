import json
import os
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from typer.testing import CliRunner

from llm_qc.cli import app
from llm_qc.core.names import Instrument
from llm_qc.defs import due, webhook
from llm_qc.pipeline.gate import Gate
from llm_qc_tests.defs.project import BTC, failure_of, market, materialized, metadata_of, minute
from llm_qc_tests.model_server import Http, ModelServer

# Dagster warns of the tags that it gives a multi-dimensional partition itself.
pytestmark = pytest.mark.filterwarnings("ignore:Non-compliant tag keys:DeprecationWarning")
SPOT = Instrument("binance-spot", "BTCUSDT")


def backtested(results):
    return sorted(
        r.dagster_run.tags["dagster/partition"] for r in results if "backtest" in materialized(r)
    )


def keys(*partitions):
    return sorted(partition.key for partition in partitions)


def recent_start():
    return (datetime.now(UTC) - timedelta(minutes=10)).replace(second=0, microsecond=0)


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.calls.append((server.status, body))
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.status = [], 200
        server.url = f"http://127.0.0.1:{server.server_port}/secret-path"
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_dropped_files_become_backtests_or_a_failed_check_and_one_call(project, receiver):
    gate = project(webhook=receiver.url)
    market(2).lose_updates(at=20).snapshot(at=30).write(gate.landing / "usdm")
    market(1, "binance-spot").write(gate.landing / "spot")

    results = gate.automate(skip=())
    assert backtested(results) == keys(minute(1), minute(0, SPOT))
    coverage = metadata_of(results[-1], "coverage")
    assert (coverage["accepted"], coverage["quarantined"], coverage["no data"]) == (2, 1, 1)
    assert "Nothing to launch" in gate.tick().skip_reason.skip_message

    gate.run("judge", minute(0))
    [(_, body)] = receiver.calls
    assert (body["partition"], body["decision"]) == (minute(0).key, "QUARANTINE")


def test_late_and_changed_files_are_judged_again(project):
    gate = project()
    whole = market(2)
    whole.between(60, 120).write(gate.landing / "second")
    assert backtested(gate.automate()) == []

    whole.between(0, 60).write(gate.landing / "first")
    assert backtested(gate.automate()) == keys(minute(0), minute(1))

    whole.lose_updates(at=90).between(60, 120).write(gate.landing / "second")
    gate.automate()
    assert [gate.store.status(minute(n)).state for n in (0, 1)] == ["ACCEPT", "QUARANTINE"]


def test_a_file_that_is_still_being_written_is_left_alone(project):
    gate = project(settle_seconds=3600)
    [path] = market(1).write(gate.landing)
    assert "being written: 1" in gate.tick().skip_reason.skip_message
    assert metadata_of(gate.run("land"), "landed_files")["files"] == 0

    os.utime(path, (0, time.time() - 7200))
    part = path.rename(f"{path}.part")
    assert not gate.tick().run_requests
    part.rename(path)
    assert [request.job_name for request in gate.tick().run_requests] == ["llm_qc_land"]


def test_a_bad_file_is_shown_tried_once_and_holds_up_nothing(project):
    gate = project()
    market(1).write(gate.landing)
    bad = gate.landing / "A-first.zip"
    bad.write_bytes(b"PK\x03\x04 not an archive")

    landing, judging, _ = gate.automate(skip=())
    [check] = landing.get_asset_check_evaluations()
    assert not check.passed
    assert "A-first.zip" in check.metadata["rejected"].value
    assert "backtest" in materialized(judging)
    assert "rejected: 1" in gate.tick().skip_reason.skip_message

    bad.write_bytes(market(1, "binance-spot").write(gate.landing.parent / "mended")[0].read_bytes())
    landing, _ = gate.automate()
    assert landing.get_asset_check_evaluations()[0].passed


def test_a_file_that_kills_its_run_waits_while_the_others_land(project, monkeypatch):
    gate = project()
    market(1).write(gate.landing / "a")
    market(1, "binance-spot").write(gate.landing / "b")

    class Killed(BaseException):
        pass

    def die(*_):
        raise Killed

    with monkeypatch.context() as patch:
        patch.setattr(Gate, "land", die)
        assert not gate.run("land").success
    gate.run("land")
    assert gate.store.instruments() == [SPOT]


def test_an_open_interval_is_not_judged_until_its_data_is_complete(project, receiver):
    start = recent_start()
    gate = project(start=start, halt_after=1, webhook=receiver.url)
    whole, first, second = market(2, start=start), *(minute(n, start=start) for n in (0, 1))
    whole.between(0, 62).write(gate.landing / "first")
    assert backtested(gate.automate()) == [first.key]

    by_hand = gate.run("judge", second)
    assert by_hand.success
    assert not materialized(by_hand)
    assert "still open" in failure_of(gate.materialize("integrity_report", partition=second))
    assert gate.scheduled(start + timedelta(hours=1)) == []

    whole.between(62, 120).write(gate.landing / "second")
    assert second.key in backtested(gate.automate())
    assert not receiver.calls


def test_the_schedule_judges_closed_intervals_and_fails_a_silent_instrument(project):
    gate = project(wait_hours=0)
    gate.land(market(2))
    assert gate.scheduled(minute(1).start) == [minute(0).key]
    assert gate.scheduled(minute(3).start) == keys(minute(0), minute(1), minute(2))
    assert minute(3).key not in gate.scheduled(minute(4).start)

    [check] = gate.run("judge", minute(2)).get_asset_check_evaluations()
    assert not check.passed


def test_data_from_before_the_start_is_not_requested(project):
    gate = project(start=minute(1).start)
    gate.land(market(2))
    assert gate.due() == [minute(1).key]


def test_failures_in_a_row_halt_one_instrument_until_it_is_resumed(project):
    gate = project(halt_after=2, backtest=False)
    market(3).lose_snapshots().snapshot(at=130).write(gate.landing / "usdm")
    market(1, "binance-spot").write(gate.landing / "spot")
    gate.automate()
    assert gate.store.status(minute(0, SPOT)).accepted
    assert gate.store.pending() == [minute(2)]
    assert gate.scheduled(minute(9).start) == []
    assert not gate.run("draw_coverage").get_asset_check_evaluations()[0].passed

    def resume(*arguments):
        return CliRunner().invoke(app, ["resume", "--store", str(gate.root), *arguments]).output

    assert f"{BTC.key}: halted" in resume()
    assert "resumed" in resume(BTC.key)
    gate.automate()
    assert not gate.store.pending()
    assert resume() == "No instrument is halted.\n"


def test_a_webhook_that_is_down_is_called_again_by_the_sensor(project, receiver, monkeypatch):
    gate = project(webhook=receiver.url)
    gate.land(market(1).cross(at=20))
    receiver.status = 503
    result = gate.run("judge", minute(0))
    assert "secret-path" not in str(gate.instance.all_logs(result.run_id))

    receiver.status = 204
    monkeypatch.setattr(webhook, "RETRY_AFTER", timedelta(0))
    gate.tick()
    gate.tick()
    assert [status for status, _ in receiver.calls] == [503, 204]


def test_an_unreachable_model_is_undecided_and_tried_again_later(project, receiver, monkeypatch):
    gate = project(model="anthropic:scripted", webhook=receiver.url, halt_after=1)
    market(1).write(gate.landing)
    with ModelServer(lambda request: Http(401)) as server:
        server.point_at(monkeypatch)
        judging = gate.automate()[-1]
    assert "UNDECIDED, not quarantined" in failure_of(judging)
    assert not judging.get_asset_check_evaluations()
    assert not receiver.calls

    monkeypatch.setattr(due, "RETRY_AFTER", timedelta(seconds=-5))
    assert gate.due() == [minute(0).key]
    rules = {"resources": {"llm_qc_gate": {"config": {"model": "rules"}}}}
    assert "backtest" in materialized(gate.run("judge", minute(0), rules))


def test_a_repair_is_judged_and_backtested_like_new_data(project, tmp_path):
    gate, whole = project(), market(1)
    gate.land(whole.lose_updates(at=20))
    assert not gate.run("judge", minute(0)).success
    assert "Nothing here could be mended" in failure_of(gate.run("repair", minute(0)))

    donors = [str(path) for path in whole.write(tmp_path / "second")]
    config = {"ops": {"llm_qc_mend": {"config": {"donors": donors}}}}
    assert gate.run("repair", minute(0), config).success
    assert backtested(gate.automate()) == [minute(0).key]
