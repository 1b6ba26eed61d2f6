"""A release, from this repository's history, to run beside today's code on the same libraries.

Each is unpacked once into the user's cache, where it also keeps what numba compiles. From a shell:
`python tools/local_release.py 0.2.0 -m stream_app --help`.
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

COMMITS = {"0.1.0": "0d03d8f", "0.2.0": "b430152"}
FIRST = "0.1.0"
LATEST = "0.2.0"


def folder(release: str = FIRST) -> Path:
    """Where the release's `stream_app` is. Raises `Unavailable` if the history lacks it."""
    commit = COMMITS[release]
    home = CACHE / f"release-{commit}"
    if not home.exists():
        archive = subprocess.run(
            ["git", "archive", commit, "stream_app"],
            cwd=Path(__file__).parents[1],
            capture_output=True,
            check=False,
        )
        if archive.returncode:
            raise Unavailable(
                f"commit {commit} is not in this clone; `git fetch --unshallow` brings it"
            )
        CACHE.mkdir(parents=True, exist_ok=True)
        with (
            tempfile.TemporaryDirectory(dir=CACHE) as scratch,
            tarfile.open(fileobj=BytesIO(archive.stdout)) as tar,
        ):
            tar.extractall(Path(scratch, "release"), filter="data")
            with suppress(OSError):  # another process was quicker
                Path(scratch, "release").rename(home)
    return home


def environment(release: str = FIRST) -> dict[str, str]:
    """The variables under which Python imports the release as `stream_app`, from any folder."""
    return os.environ | {"PYTHONPATH": str(folder(release)), "PYTHONSAFEPATH": "1"}


def python(
    *arguments: object, release: str = FIRST, **options: object
) -> subprocess.CompletedProcess:
    """Run Python on the release to its end, as in `python("-m", "stream_app", "replay", ...)`.

    Output is captured.
    """
    usual = {"env": environment(release), "capture_output": True, "text": True, "check": True}
    return subprocess.run([sys.executable, *map(str, arguments)], **(usual | options))


if __name__ == "__main__":
    finished = python(*sys.argv[2:], release=sys.argv[1], capture_output=False, check=False)
    sys.exit(finished.returncode)
