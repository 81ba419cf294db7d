import errno
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from itertools import count

import pytest

import llm_qc
from llm_qc.pipeline.gate import Gate
from llm_qc.store.catalog import Damaged
from llm_qc.store.storage import LocalStorage
from llm_qc.synthetic import generate
from llm_qc_tests.conftest import ROOT
from llm_qc_tests.store.stores import accepted_files, save, served

MARKET = generate(seconds=120, updates_per_second=1, depth=12)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize(
    ("kills", "rounds"), [(14, 8), pytest.param(200, 200, marks=pytest.mark.opt_in)]
)
def test_killed_and_racing_writers_never_expose_bad_data(kills, rounds):
    command = [sys.executable, "-m", "llm_qc_tests.store.crashes", str(kills), str(rounds)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    print(done.stdout)
    assert json.loads(done.stdout)["left part-way"]


def test_writes_that_start_failing_at_any_point_lose_nothing(tmp_path, monkeypatch):
    """The failure is simulated, so that it can strike every few writes in turn."""
    capture, target = tmp_path / "capture", LocalStorage._target
    llm_qc.ingest(save(MARKET.lose_updates(70), capture), tmp_path / "after", every="1m")
    for allowed in count(0, 5):
        store, writes = tmp_path / f"store{allowed}", count()
        llm_qc.ingest(save(MARKET, capture), store, every="1m")
        before = served(store)
        save(MARKET.lose_updates(70), capture)

        def full(storage, path, left=allowed, writes=writes):
            if next(writes) >= left:
                raise OSError(errno.ENOSPC, "No space left on device")
            return target(storage, path)

        with monkeypatch.context() as patch:
            patch.setattr(LocalStorage, "_target", full)
            try:
                llm_qc.ingest(capture, store)
                break
            except OSError:
                assert served(store).items() <= before.items()
        llm_qc.ingest(capture, store)
        assert accepted_files(store) == accepted_files(tmp_path / "after")
    assert allowed > 20


@pytest.mark.opt_in
def test_a_really_full_disk(tmp_path):
    """Mounts a small file system of its own, so it needs root."""
    capture, disk = save(generate(seconds=600), tmp_path / "capture"), tmp_path / "disk"
    llm_qc.ingest(capture, tmp_path / "roomy", every="1m")
    expected, failures = served(tmp_path / "roomy"), 0
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16k", "tmpfs", disk]).returncode:
        pytest.skip("cannot mount a tmpfs here")
    try:
        for kilobytes in count(32, 24):
            subprocess.run(["mount", "-o", f"remount,size={kilobytes}k", disk], check=True)
            try:
                llm_qc.ingest(capture, disk, every="1m")
                break
            except OSError as error:
                assert error.errno == errno.ENOSPC
                failures += 1
            assert served(disk).items() <= expected.items()
        assert served(disk) == expected
        assert failures > 10
        print(failures, "ingests met a full disk")
    finally:
        subprocess.run(["umount", disk], check=True)


@contextmanager
def mounted(image, folder):
    folder.mkdir()
    if subprocess.run(["mount", "-o", "loop,commit=1", image, folder]).returncode:
        pytest.skip("cannot mount a disk image here")
    try:
        yield folder / "store"
    finally:
        subprocess.run(["umount", folder], check=True)


@pytest.mark.opt_in
@pytest.mark.parametrize("pause", [0, 3])
def test_a_power_cut_loses_no_verdict_and_no_revocation(tmp_path, pause):
    """A copy of a mounted ext4 image holds only what had reached the disk. It needs root.

    In the pause, ext4 commits the files' names but not yet their content.
    """
    capture, image = save(generate(seconds=180), tmp_path / "capture"), tmp_path / "image"
    subprocess.run(["mkfs.ext4", "-q", image, "64M"], check=True)
    with mounted(image, tmp_path / "before") as root:
        llm_qc.ingest(capture, root, every="1m")
        revoked = llm_qc.Store(root).statuses()[1].partition
        Gate(root).override(revoked, accept=False, reason="a bad collector", by="test")
        time.sleep(pause)
        shutil.copy(image, tmp_path / "cut")
        statuses, expected = llm_qc.Store(root).statuses(), served(root)

    with mounted(tmp_path / "cut", tmp_path / "after") as root:
        store = llm_qc.Store(root)
        assert store.statuses() == statuses
        assert all(store.verdict(status.partition) for status in statuses)
        assert served(root).items() <= expected.items()
        with suppress(Damaged):  # The first ingest may be the one that finds the chunks torn.
            llm_qc.ingest(capture, root)
        llm_qc.ingest(capture, root)
        assert served(root) == expected
        assert len(expected) == 2
