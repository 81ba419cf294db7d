"""Stores that released versions wrote. They are never rewritten, and must always open whole."""

import json
import shutil
from pathlib import Path

import pytest

import llm_qc
from llm_qc.pipeline.api import judge_all
from llm_qc.pipeline.gate import Gate
from llm_qc.review.loop import replay
from llm_qc.store.catalog import FORMAT
from llm_qc_tests.store.stores import served

RELEASED = Path(__file__).with_name("released")


def describe(root):
    store, content = llm_qc.Store(root), served(root)
    return {
        status.partition.key: {
            "state": status.state,
            "override": status.override and status.override.reason,
            "history": [past.change for past in store.history(status.partition)],
            "summary": store.verdict(status.partition).report.summary,
            "trades drawn": sum(store.timeline(status.partition).trades),
            "content": content.get(status.partition),
        }
        for status in store.statuses()
    }


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_released_store_opens_whole_and_can_be_judged_again(version, tmp_path):
    root = shutil.copytree(RELEASED / f"format-{version}", tmp_path / "store")
    assert describe(root) == json.loads((RELEASED / f"format-{version}.json").read_text())
    store, before = llm_qc.Store(root), served(root)
    partitions = [status.partition for status in store.statuses()]
    for verdict in map(store.verdict, partitions):
        assert replay(verdict.audit, verdict.review).report.decision == verdict.report.decision
    # Other terms force a new audit, from the decoded chunks and closing books alone.
    judge_all(Gate(root, settings=llm_qc.Settings(edge_tolerance_seconds=4)), partitions)
    assert served(root) == before
