"""Real and planted captures through real runs, and what the UI is given to show."""

import gzip
import re
import shutil
from base64 import b64decode
from datetime import UTC, datetime
from io import BytesIO

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from llm_qc.core.names import Instrument, Partition
from llm_qc.defs import pictures
from llm_qc.defs.markdown import table
from llm_qc_tests.defs.project import materialized, metadata_of

LATE = Partition(Instrument("binance-spot", "BTCUSDT"), datetime(2024, 8, 8, 23, 55, tzinfo=UTC))


def share_of(colour, markdown):
    png = b64decode(re.fullmatch(r"!\[[\w ]+]\(data:image/png;base64,(.+)\)", markdown)[1])
    return (np.abs(imread(BytesIO(png))[..., :3] - to_rgb(colour)).max(axis=2) < 0.01).mean()


def test_the_real_spot_capture_is_backtested_and_a_damaged_copy_is_not(project, real_data):
    gate = project(start="2024-08-08", every="5m")
    for path in (real_data / "captures" / "hftbacktest" / "spot").iterdir():
        shutil.copyfile(path, gate.landing / path.name)
    gate.land()
    healthy = gate.run("judge", LATE)
    assert healthy.success
    backtest = metadata_of(healthy, "backtest")
    assert backtest["fills"] > 0
    assert backtest["fees"] > 0
    assert share_of(pictures.BLUE, backtest["equity curve"]) > 0.001
    assert share_of(pictures.BLUE, metadata_of(healthy, "integrity_report")["timeline"]) > 0.001

    first = gate.landing / "btcusdt_20240808.gz"
    lines = gzip.decompress(first.read_bytes()).splitlines(keepends=True)
    updates = [line for line in lines if b"depthUpdate" in line]
    lines.remove(lost := updates[-500])
    first.write_bytes(gzip.compress(b"".join(lines), 1))
    gate.land()
    damaged = gate.run("judge", LATE)
    assert "backtest" not in materialized(damaged)

    [check] = damaged.get_asset_check_evaluations()
    shown = {name: entry.value for name, entry in check.metadata.items()}
    assert not check.passed
    assert shown["decision path"].endswith("QUARANTINE")
    assert {"vote 1, protocol-continuity-judge", "vote 1, backtest-risk-judge"} <= shown.keys()
    ids = re.search(rb'"U":(\d+),"u":(\d+)', lost)
    assert f"update_id {int(ids[1])} to {int(ids[2])}" in shown["range 1"]
    assert "Download" in shown["remedy 1"]


def test_text_from_files_and_models_stays_text_in_a_table():
    shown = table(["critique"], [["a | b\n![x](http://elsewhere/y) <img>"]] * 3, most=1)
    assert shown.splitlines()[2] == r"| a \| b \!\[x\](http\://elsewhere/y) \<img\> |"
    assert shown.endswith("…and 2 more.")
