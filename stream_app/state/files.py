"""Loading and saving state files. Every reader and writer of one comes through here."""

import bz2
import gzip
import logging
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from weakref import WeakKeyDictionary

from stream_app.engine import Engine, snapshot
from stream_app.engine.applying import apply_or_reject
from stream_app.errors import InputError, SnapshotError
from stream_app.events import Invalid, Output, Rejected, decode, encode
from stream_app.inputs.files.output import atomic
from stream_app.inputs.files.source import File
from stream_app.state import intake, log, store

_DECOMPRESSORS: dict[bytes, Callable[[bytes], bytes]] = {
    b"\x1f\x8b": gzip.decompress,
    b"BZh": bz2.decompress,
    b"\xfd7zXZ": lzma.decompress,
}

# For each engine, the version that each file had when the engine was last loaded from or saved to
# it. A save uses this to notice a server's writes in between.
_known_versions: WeakKeyDictionary[Engine, dict[Path, store.StateVersion]] = WeakKeyDictionary()

logger = logging.getLogger(__name__)


def load(path: File, plugins: snapshot.Plugins = None) -> Engine:
    """The engine in a state file of any release, with every write that a server has logged since.

    The server may be running. Raises `SnapshotError`.
    """
    path = Path(path)
    stored = store.read(path)
    engine = restore(path, stored, plugins)
    _known_versions[engine] = {path.resolve(): stored.version}
    return engine


def restore(
    path: Path,
    stored: store.StoredState,
    plugins: snapshot.Plugins = None,
    emit: Callable[[list[Output]], object] = lambda _: None,
) -> Engine:
    """As `load`, from what was already read. `emit` is given the outputs of the logged events."""
    try:
        data = _decompressed(stored.state)
        engine = snapshot.load(data, plugins)
        intake.restore_from_snapshot(data, engine)
    except SnapshotError as error:
        raise SnapshotError(f"{path}: {error}") from error
    log_path = log.path_for(path)
    for write in stored.writes:
        for outputs in _replay_write(engine, write, log_path):
            emit(outputs)
    return engine


def save(path: File, data: bytes, engine: Engine | None = None) -> None:
    """Replace a state file and its log, whole or not at all. `-` is standard output.

    `engine` is the one that `data` was dumped from. Raises `InputError` if a server holds the file,
    or if `engine` lacks a server's writes: ones that are still in the log, or that came after
    `engine` was loaded from the file or saved to it.
    """
    with reserved(path, engine) as write:
        write(data)


@contextmanager
def reserved(path: File, engine: Engine | None = None) -> Iterator[Callable[[bytes], None]]:
    """As `save`, around long work: check and lock the file now, and yield a function that saves."""
    target = Path(path)
    if path == "-" or (target.exists() and not target.is_file()):
        with atomic(path) as stream:
            yield lambda data: stream.writelines([data])
        return
    known_versions = {} if engine is None else _known_versions.setdefault(engine, {})
    real_path = target.resolve()
    with closing(store.Store(target)) as disk:
        _refuse_to_lose_writes(target, disk.version_left_by_server(), known_versions.get(real_path))

        def write(data: bytes) -> None:
            if engine is not None:
                data = intake.add_to_snapshot(data, engine)
            known_versions[real_path] = disk.overwrite(data)

        yield write


def _refuse_to_lose_writes(
    path: Path, left_by_server: store.StateVersion | None, known: store.StateVersion | None
) -> None:
    """`known` is the version that the engine to be saved last saw in this file, if any."""
    if left_by_server is None or left_by_server.digest is None or left_by_server == known:
        return
    if known is not None:
        raise InputError(
            f"a server has written to {path} since this state was loaded or saved, "
            "and its writes would be lost; load the file again, or save to another"
        )
    if left_by_server.writes:
        raise InputError(
            f"{log.path_for(path)} holds writes that a server acknowledged and this state lacks; "
            f"load {path} and go on from it, save to another file, "
            "or remove the log to give them up"
        )


def _replay_write(engine: Engine, write: log.LoggedWrite, log_path: Path) -> Iterator[list[Output]]:
    """Apply one logged write, and yield the outputs of its accepted events."""
    events = decode(encode(write.events))
    for event in events:
        if isinstance(event, Invalid):
            raise SnapshotError(f"{log_path} holds a bad event: {event.reason}")
    for outcome in apply_or_reject(engine, events, where=lambda _: str(log_path)):
        first = outcome.outputs[0] if outcome.outputs else None
        if not isinstance(first, Rejected):
            yield outcome.outputs
        elif write.all_accepted:
            raise SnapshotError(
                f"{log_path} holds an acknowledged event that is now refused ({first.reason}); "
                "start and stop the release that wrote it, which folds the log into the file"
            )
        else:
            logger.warning("%s: left out a rejected event: %s", log_path, first.reason)


def _decompressed(data: bytes) -> bytes:
    for magic, decompress in _DECOMPRESSORS.items():
        if data.startswith(magic):
            try:
                return decompress(data)
            except (EOFError, OSError, ValueError, lzma.LZMAError, zlib.error) as error:
                raise SnapshotError(f"its compression is damaged: {error}") from error
    return data
