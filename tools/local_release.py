"""The released commit, from this repository's history, to run beside today's code on the same libraries.

It is unpacked once into the user's cache, where it also keeps what numba compiles.
"""

import os
import subprocess
import sys
import tarfile
import tempfile
from contextlib import suppress
from io import BytesIO
from pathlib import Path

from local_kafka import CACHE, Unavailable
from local_worker import Worker

COMMIT = "0d03d8f"


def folder() -> Path:
    """Where the release's `stream_app` is. Raises `Unavailable` if the history lacks it."""
    home = CACHE / f"release-{COMMIT}"
    if not home.exists():
        archive = subprocess.run(
            ["git", "archive", COMMIT, "stream_app"], cwd=Path(__file__).parents[1], capture_output=True, check=False
        )
        if archive.returncode:
            raise Unavailable(f"commit {COMMIT} is not in this clone; `git fetch --unshallow` brings it")
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch, tarfile.open(fileobj=BytesIO(archive.stdout)) as tar:
            tar.extractall(Path(scratch, "release"), filter="data")
            with suppress(OSError):  # another process was quicker
                Path(scratch, "release").rename(home)
    return home


def environment() -> dict[str, str]:
    """The variables under which `sys.executable` imports the release as `stream_app`, from any working folder."""
    return os.environ | {"PYTHONPATH": str(folder()), "PYTHONSAFEPATH": "1"}


def python(*arguments: object, **options: object) -> subprocess.CompletedProcess:
    """Run Python on the release to its end, as in `python("-m", "stream_app", "replay", ...)`. Output is captured."""
    usual = {"env": environment(), "capture_output": True, "text": True, "check": True}
    return subprocess.run([sys.executable, *map(str, arguments)], **(usual | options))


def worker(home: Path, *flags: object) -> Worker:
    """Start a worker of the release, with its log in `home`."""
    return Worker(home, *flags, env=environment())
