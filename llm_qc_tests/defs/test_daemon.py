"""A separate project under a real `dagster dev`, left alone, and then seen in a real browser."""

import os
import shutil
from contextlib import contextmanager

import dagster as dg
import pytest

from llm_qc import Store
from llm_qc.backtest.ledger import stale_reads
from llm_qc.defs.demo import INSTANCE
from llm_qc_tests.defs.processes import free_port, running, until
from llm_qc_tests.defs.project import market, minute
from llm_qc_tests.defs.test_plugin import write_dg_project

pytestmark = pytest.mark.opt_in
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@contextmanager
def browser_page():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(viewport={"width": 1500, "height": 950})
        page.route(lambda url: "//127.0.0.1:" not in url, lambda route: route.abort())
        page.set_default_timeout(90_000)
        yield page
        browser.close()


def show_picture(page, asset_url, name):
    """Opens a picture of the asset's latest materialization, and returns its decoded width."""
    page.goto(f"{asset_url}?view=events")
    page.get_by_role("row", name=name).get_by_text("[Show Markdown]").first.click()
    picture = page.get_by_alt_text(name, exact=True)
    return picture.evaluate("async picture => (await picture.decode(), picture.naturalWidth)")


def test_dropped_files_become_backtests_and_pictures_with_nobody_touching_anything(tmp_path):
    write_dg_project(tmp_path, "  settle_seconds: 2\n  end: '2025-03-05'\n")
    home = tmp_path / "home"
    home.mkdir()
    (home / "dagster.yaml").write_text(INSTANCE)
    port = free_port(range(3110, 3200))
    server = running(
        *("dagster", "dev", "--module-name", "desk.definitions", "--port", port),
        log=tmp_path / "dev.log",
        cwd=tmp_path,
        env=os.environ | {"DAGSTER_HOME": str(home)},
    )
    with dg.DagsterInstance.from_config(str(home)) as instance, server:

        def finished(job):
            runs = instance.get_run_records(dg.RunsFilter(job_name=f"market_{job}"))
            return [record.dagster_run for record in runs if record.dagster_run.is_finished]

        until(lambda: "SensorDaemon" in (tmp_path / "dev.log").read_text())
        market(3).outage(at=70).write(tmp_path / "data" / "landing", "hftbacktest")
        until(lambda: finished("draw_coverage"))

        backtest = dg.AssetKey(["market", "backtest"])
        assert instance.get_materialized_partitions(backtest) == {minute(0).key, minute(2).key}
        outcomes = {run.tags["dagster/partition"]: run.is_success for run in finished("judge")}
        assert outcomes[minute(1).key] is False
        store = Store(tmp_path / "data" / "store")
        assert store.status(minute(1)).state == "QUARANTINE"
        assert not stale_reads(store)

        ui = f"http://127.0.0.1:{port}"
        with browser_page() as page:
            pictures = {
                "integrity_report": "timeline",
                "backtest": "equity curve",
                "coverage": "heat map",
            }
            for asset, key in pictures.items():
                assert show_picture(page, f"{ui}/assets/market/{asset}", key) >= 800
