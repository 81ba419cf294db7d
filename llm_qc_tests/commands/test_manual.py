"""The manual's examples run, its links lead somewhere, and its tables are complete."""

import re
import shlex
import shutil

import pytest

import llm_qc
from llm_qc.audit import faults
from llm_qc.cli import app
from llm_qc_tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(name):
    return (ROOT / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("page", ["README.md", "docs/store.md", "docs/operations.md"])
def test_the_examples_run(page, run, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "fixtures", tmp_path / "fixtures")
    monkeypatch.chdir(tmp_path)
    names, printed = {}, ""
    for language, example in re.findall(r"```(\w+)\n(.*?)```", text_of(page), re.DOTALL):
        if language == "python":
            exec(example, names)
        elif language == "yaml":
            (tmp_path / "settings.yaml").write_text(example)
            llm_qc.Settings.load("settings.yaml")
        elif language == "sql":
            assert pytest.importorskip("duckdb").sql(example).fetchall()
        elif language == "text":
            assert all(line.removesuffix("…") in printed for line in example.splitlines())
        for command in re.findall(r"^llm-qc (.*)", example, re.MULTILINE):
            code, out, err = run(*shlex.split(command, comments=True))
            assert code == command.endswith("# exits 1"), err
            printed += out
    assert printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_setting_command_and_fault_is_listed():
    operations, decisions = text_of("docs/operations.md"), text_of("docs/decisions.md")
    for setting in llm_qc.Settings.model_fields:
        assert f"`{setting}`" in operations
    for command in app.registered_commands:
        assert re.search(rf"`(llm-qc )?{command.callback.__name__}\b", operations)
    for fault in vars(faults).values():
        if isinstance(fault, faults.Fault):
            assert re.search(rf"`{fault.invariant}`.*`{fault.decision}` \|", decisions)
