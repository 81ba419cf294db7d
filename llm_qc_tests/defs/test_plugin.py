"""The factory and the component, as docs/dagster.md shows them."""

import os
import re
import sys
from datetime import date

import dagster as dg
import pytest

from llm_qc import InputError
from llm_qc.defs import build_gate, gate_partitions
from llm_qc_tests.conftest import ROOT
from llm_qc_tests.defs.project import QUIET, market, materialized, minute

GUIDE = (ROOT / "docs" / "dagster.md").read_text(encoding="utf-8")


def example(language):
    return re.search(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)[1]


def write_dg_project(root, more=""):
    """A project of the user's own, whose only content is the guide's defs.yaml."""
    gate = root / "desk" / "defs" / "gate"
    gate.mkdir(parents=True)
    for package in (root / "desk", root / "desk" / "defs"):
        (package / "__init__.py").touch()
    (gate / "defs.yaml").write_text(example("yaml") + more)
    (root / "desk" / "definitions.py").write_text(
        "from pathlib import Path\nimport dagster as dg\n"
        "defs = dg.load_from_defs_folder(path_within_project=Path(__file__).parent)\n"
    )
    (root / "pyproject.toml").write_text(
        '[project]\nname = "desk"\nversion = "0"\n'
        '[tool.dg]\ndirectory_type = "project"\n[tool.dg.project]\nroot_module = "desk"\n'
    )
    (root / "data-quality-policy.md").write_text("Never backtest across a gap.\n")
    (root / "data" / "landing").mkdir(parents=True)


def first_minute(defs, landing):
    for path in market(1).write(landing):
        os.utime(path, (1, 1))
    with dg.DagsterInstance.ephemeral() as instance:
        defs.resolve_job_def("market_land").execute_in_process(QUIET, instance)
        return defs.resolve_job_def("market_judge").execute_in_process(
            QUIET, instance, minute(0).key
        )


def test_the_component_runs_the_gate_from_yaml(tmp_path, monkeypatch):
    more = """
  model: "{{ env.DESK_MODEL }}"
  settings: settings.yaml
  end: 2025-03-05
  forecasting: {questions: questions.yaml, traces: traces}
"""
    write_dg_project(tmp_path, more)
    monkeypatch.setenv("DESK_MODEL", "rules")
    (tmp_path / "settings.yaml").write_text("model: anthropic:overruled-by-the-attribute\n")
    (tmp_path / "questions.yaml").write_text("- {id: rain, text: Will it rain}\n")
    monkeypatch.syspath_prepend(tmp_path)
    try:
        defs = dg.load_from_defs_folder(path_within_project=tmp_path)
    finally:
        for name in [name for name in sys.modules if name.split(".")[0] == "desk"]:
            del sys.modules[name]

    assert "backtest" in materialized(first_minute(defs, tmp_path / "data" / "landing"))
    assert {key.path[0] for key in defs.resolve_all_asset_keys()} == {"market"}
    assert defs.resolve_job_def("market_forecast").partitions_def.get_partition_keys() == ["rain"]


def test_the_factory_runs_the_users_asset_with_each_partition(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(example("python"), names)
    result = first_minute(names["defs"], tmp_path / "data" / "landing")
    assert result.asset_materializations_for_node("volume")[0].metadata["volume"].value > 0


def test_two_gates_share_a_project_and_loading_touches_no_disk(tmp_path):
    gates = [
        build_gate(
            landing=tmp_path / "in", store=tmp_path / name, start="2025-01-01", key_prefix=name
        )
        for name in ("spot", "futures/coin")
    ]
    defs = dg.Definitions.merge(*gates)
    dg.Definitions.validate_loadable(defs)
    assert defs.resolve_job_def("futures_coin_judge").executor_def.name == "in_process"
    assert defs.resolve_assets_def(["spot", "integrity_report"]).op.pool == "llm_qc_models"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"every": "2h"}, "not one of 1m"),
        ({"start": "04/03/2025"}, "write it as 2024-08-08"),
        ({"end": "2024-01-01"}, "`end` must come after `start`"),
        ({"halt_after": 0}, "halt_after"),
        ({"key_prefix": "my desk"}, "key_prefix"),
        ({"webhook": "hooks.example/secret"}, "webhook(?!.*secret)"),
    ],
)
def test_wrong_options_are_named(wrong, message):
    with pytest.raises(InputError, match=message):
        build_gate(**{"landing": "in", "store": "store", "start": "2025-01-01"} | wrong)


@pytest.mark.parametrize("start", [date(2025, 3, 4), "2025-03-04", "2025-03-04T02:30+02:00"])
def test_a_start_is_the_interval_that_holds_it_in_utc(start):
    time = gate_partitions(start=start).get_partitions_def_for_dimension("time")
    assert time.get_first_partition_key() == "2025-03-04-00:00"
