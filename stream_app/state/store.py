"""A state file and its write log on the disk: reading the pair, and being its only writer.

The writer's lock is a `flock` on the log. A reader takes no lock and writes nothing. To fold the
log is to save a state that holds all its writes, and then empty it.
"""

import fcntl
import hashlib
import io
import os
from pathlib import Path
from typing import NamedTuple

from stream_app.errors import InputError, SnapshotError
from stream_app.inputs.files.source import compressed
from stream_app.state import log, permissions


class StateVersion(NamedTuple):
    """Identifies what is stored: the state file's digest, and the count of writes after it."""

    digest: bytes | None
    writes: int


class StoredState(NamedTuple):
    """A state file's bytes, and the logged writes after it.

    `log_format` is the log's version, or 0 if no server wrote the file last.
    """

    state: bytes
    writes: list[log.LoggedWrite]
    version: StateVersion
    log_format: int


def read(path: Path) -> StoredState:
    """A state file and its log as they were at one moment, even while a server writes.

    Raises `SnapshotError`.
    """
    if not path.is_file():  # a pipe has no log
        state = path.read_bytes()
        return StoredState(state, [], StateVersion(_digest(state), 0), log_format=0)
    log_path = log.path_for(path)
    while True:
        with path.open("rb") as stream:
            logged = _read_log(log_path)
            # A fold replaces the file and empties the log. If either has happened, try again.
            log_only_grew = _read_log(log_path).startswith(logged)
            if log_only_grew and _is_still_at(stream.fileno(), path):
                stored, _ = _parse(stream.read(), logged, log_path)
                return stored


class Store:
    """The only writer of a state file and its log. When a method returns, its work is durable.

    Raises `InputError` if another process holds the file.
    """

    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file, so it cannot keep the state")
        self.path = path
        self.state_bytes = 0
        self.log_bytes = 0
        self._real_path = path.resolve()  # write through a symbolic link, not over it
        self._log_path = log.path_for(path)
        self._log_descriptor, self._created_log = _open_and_lock(self._log_path, path)
        self._needs_recovery = False  # a change to the files failed part of the way

    def recover(self) -> StoredState | None:
        """Get ready to `append` by removing what a crash tore. Return what is stored, if any."""
        if not log.is_log(os.pread(self._log_descriptor, log.HEAD_BYTES, 0)):
            raise SnapshotError(f"{self._log_path} is not a spinestream write log; move it away")
        permissions.restrict_like(self._log_descriptor, self._real_path)
        logged = _read_log(self._log_path)
        if not self._real_path.exists():
            log.tail(logged, None, self._log_path)  # raises if writes have lost their state file
            self._truncate_log(0)
            return None

        stored, intact_bytes = _parse(self._real_path.read_bytes(), logged, self._log_path)
        self._sync_folder()
        self._truncate_log(intact_bytes)
        if intact_bytes == 0:
            self._append_record(log.mark_record(_digest(stored.state)))
        self.state_bytes = len(stored.state)
        self._needs_recovery = False
        return stored

    def append(self, events: bytes) -> None:
        """Log a JSON array of accepted events. After an `OSError`, the log is as it was."""
        if self._needs_recovery:
            self.recover()
        self._append_record(log.write_record(events))

    def fold(self, state: bytes) -> None:
        """Store a state that holds every logged write, and empty the log."""
        if self._needs_recovery:
            self.recover()
        digest = self._replace_state(state, mark_in_log=True)
        self._truncate_log(0)
        self._append_record(log.mark_record(digest))
        self._needs_recovery = False

    def version_left_by_server(self) -> StateVersion | None:
        """The version of what is stored, if a server wrote it last. Raises `SnapshotError`."""
        logged = _read_log(self._log_path)
        if not logged:
            return None
        digest = None
        if self._real_path.exists():
            with self._real_path.open("rb") as stream:
                digest = hashlib.file_digest(stream, "sha256").digest()
        tail = log.tail(logged, digest, self._log_path)
        return StateVersion(digest, len(tail.writes))

    def overwrite(self, state: bytes) -> StateVersion:
        """Store a state in place of the file, and remove the log. Only `close` may follow."""
        has_log = bool(_read_log(self._log_path))
        if has_log:
            self.recover()
        digest = self._replace_state(state, mark_in_log=has_log)
        if has_log:
            self._log_path.unlink()
        return StateVersion(digest, 0)

    def close(self) -> None:
        """Release the lock. A log that was created only to be locked is removed."""
        try:
            is_unused = self._created_log and os.fstat(self._log_descriptor).st_size == 0
            if is_unused and _is_still_at(self._log_descriptor, self._log_path):
                self._log_path.unlink()
        finally:
            os.close(self._log_descriptor)

    def _replace_state(self, state: bytes, mark_in_log: bool) -> bytes:
        """Put a new state file in place, and return its digest."""
        data = _compress_for(state, self.path)
        digest = _digest(data)
        draft = self._real_path.with_name(f".{self._real_path.name}.draft")
        draft.unlink(missing_ok=True)  # a crash may have left one
        try:
            # 1. Write the whole state under another name.
            with open(draft, "xb", opener=_open_private) as stream:
                permissions.restrict_like(stream.fileno(), self._real_path)
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            # 2. Say in the log that this state holds all the writes so far.
            self._needs_recovery = True
            if mark_in_log:
                self._append_record(log.mark_record(digest))
            # 3. Rename it.
            draft.replace(self._real_path)
        finally:
            draft.unlink(missing_ok=True)
        # 4. Make the rename durable. Only then may the log be emptied.
        self._sync_folder()
        self.state_bytes = len(data)
        return digest

    def _sync_folder(self) -> None:
        folder = os.open(self._real_path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

    def _append_record(self, record: bytes) -> None:
        """Append and sync a record. If that fails, remove whatever part was written."""
        unwritten = record
        try:
            while unwritten:
                written = os.write(self._log_descriptor, unwritten)
                unwritten = unwritten[written:]
            os.fsync(self._log_descriptor)
        except OSError:
            needed_recovery = self._needs_recovery
            self._needs_recovery = True  # stays so if the truncation fails too
            self._truncate_log(self.log_bytes)
            self._needs_recovery = needed_recovery
            raise
        self.log_bytes += len(record)

    def _truncate_log(self, size: int) -> None:
        os.ftruncate(self._log_descriptor, size)
        os.fsync(self._log_descriptor)
        self.log_bytes = size


def _open_and_lock(log_path: Path, state_file: Path) -> tuple[int, bool]:
    """Open and lock a log. Return its descriptor, and whether it had to be created."""
    while True:
        created = not log_path.exists()
        try:
            descriptor = _open_private(log_path, os.O_RDWR | os.O_CREAT | os.O_APPEND)
        except OSError as error:
            if created:  # the folder is at fault, so report the path that the user gave
                error.filename = str(state_file)
            raise
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            raise InputError(
                f"another server or command is writing to {state_file}; "
                "stop it, or save to another file"
            ) from None
        if _is_still_at(descriptor, log_path):
            return descriptor, created
        os.close(descriptor)  # the last holder removed the log after we opened it; try again


def _open_private(path: str | Path, flags: int) -> int:
    return os.open(path, flags, permissions.PRIVATE)


def _is_still_at(descriptor: int, path: Path) -> bool:
    """Whether a path still leads to an open file."""
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except FileNotFoundError:
        return False


def _read_log(log_path: Path) -> bytes:
    """A log's bytes; empty if there is no such file, or if it is another program's `.log`."""
    try:
        with log_path.open("rb") as stream:
            head = stream.read(log.HEAD_BYTES)
            return head + stream.read() if log.is_log(head) else b""
    except (FileNotFoundError, IsADirectoryError):
        return b""


def _parse(state: bytes, logged: bytes, log_path: Path) -> tuple[StoredState, int]:
    """What a state and its log hold, and how many of the log's bytes must be kept."""
    digest = _digest(state)
    tail = log.tail(logged, digest, log_path)
    version = StateVersion(digest, len(tail.writes))
    return StoredState(state, tail.writes, version, log_format=tail.version), tail.end


def _digest(state: bytes) -> bytes:
    return hashlib.sha256(state).digest()


def _compress_for(state: bytes, path: Path) -> bytes:
    """Compress a state as the file's suffix says, if it names a compression."""
    buffer = io.BytesIO()
    with compressed(buffer, path) as stream:
        if stream is buffer:
            return state
        stream.write(state)
    return buffer.getvalue()
