"""Takes this folder's screenshots from `make ui`: python -m docs.images.take [PORT]"""

import sys
from pathlib import Path

from llm_qc_tests.defs.test_daemon import browser_page, show_picture

HERE = Path(__file__).parent
UI = f"http://127.0.0.1:{sys.argv[1] if sys.argv[1:] else 3000}"

with browser_page() as page:
    page.set_viewport_size({"width": 2000, "height": 1080})
    page.goto(f"{UI}/locations/llm_qc/asset-groups/llm_qc_gate/lineage")
    page.get_by_text("Hide navigation").click()
    page.get_by_text("accepted_market_data").last.wait_for()
    page.wait_for_timeout(20_000)  # Statuses arrive after the graph, and nothing signals it.
    page.screenshot(path=HERE / "asset-graph.png")

    page.set_viewport_size({"width": 1500, "height": 950})
    page.goto(f"{UI}/assets/integrity_report?view=checks")
    page.get_by_text("decision path").wait_for()
    page.screenshot(path=HERE / "failed-check.png")

    for asset, name in [
        ("integrity_report", "timeline"),
        ("backtest", "equity curve"),
        ("coverage", "heat map"),
    ]:
        show_picture(page, f"{UI}/assets/{asset}", name)
        page.wait_for_timeout(1000)  # The dialog fades in.
        page.get_by_role("dialog").screenshot(path=HERE / f"{name.replace(' ', '-')}.png")
