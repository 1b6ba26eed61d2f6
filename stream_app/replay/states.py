"""Going on from a state file."""

import os
from pathlib import Path

from stream_app.engine import Engine, snapshot
from stream_app.errors import SnapshotError


def load_state(path: str | os.PathLike[str], plugins: snapshot.Plugins = None) -> Engine:
    """The engine in a state file of any release, at today's revision. Raises `SnapshotError`."""
    try:
        engine = snapshot.load(Path(path).read_bytes(), plugins)
    except SnapshotError as error:
        raise SnapshotError(f"{path}: {error}") from error
    engine.upgrade()
    return engine
