"""hftbacktest, kept warm in a process and an environment of its own."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.inputs import CACHE

PACKAGES = ["hftbacktest==2.4.4", "orjson", "sortedcontainers"]


def _install() -> Path:
    folder = CACHE / "peer"
    python, ready = folder / "bin" / "python", folder / "ready"
    if not ready.exists():
        print(f"Installing {', '.join(PACKAGES)} into {folder} ...", flush=True)
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PACKAGES], check=True)
        ready.touch()
    return python


@contextmanager
def running_peer(python: Path | None) -> Iterator[Callable[[str, Path], None]]:
    """Gives a function that runs one of peer_worker's tasks on a folder and waits for it."""
    command = [python or _install(), Path(__file__).with_name("peer_worker.py")]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as peer:

        def run(task: str, folder: Path) -> None:
            assert peer.stdin and peer.stdout
            paths = sorted(map(str, folder.iterdir()))
            print(json.dumps([task, paths]), file=peer.stdin, flush=True)
            if not peer.stdout.readline():
                raise SystemExit(f"The peer failed at {task} on {folder}.")

        yield run
