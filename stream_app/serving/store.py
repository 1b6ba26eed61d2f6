"""A state file, and beside it a log of the writes that it does not hold yet.

The log is sealed records, each behind its length. A record is either a JSON array of events, or a mark: the digest of
a state file that holds all the events before it. A new state is marked in the log before it replaces the old one, so
whichever of the two a crash leaves, the events after its last mark are exactly those that it lacks.
"""

import fcntl
import hashlib
import os
import struct
from collections.abc import Iterator
from pathlib import Path

from stream_app.errors import InputError, SnapshotError
from stream_app.stored import Format

FORMAT = Format("write log", b"SPINELOG", 1)
_LENGTH = struct.Struct(">I")
_EVENTS, _MARK = b"E", b"M"


def log_of(state: Path) -> Path:
    return state.with_name(state.name + ".log")


def read(path: Path) -> tuple[bytes, list[bytes]]:
    """A state file's bytes, and the writes that follow it. Raises `SnapshotError`."""
    state, log = path.read_bytes(), log_of(path.resolve())
    return state, _following(state, log.read_bytes(), log)[0] if log.exists() else []


class Store:
    """The only writer of a state file and its log. Every method returns once what it wrote is on the disk."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self._log_path = log_of(self.path)
        if self.path.exists() and not self.path.is_file():
            raise InputError(f"{path} is not a file, so it cannot keep the state")
        mode = self.path.stat().st_mode & 0o666 if self.path.exists() else 0o666
        self._log = os.open(self._log_path, os.O_RDWR | os.O_CREAT | os.O_APPEND, mode | 0o600)
        try:
            fcntl.flock(self._log, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise InputError(f"another server is writing to {path}; stop it, or leave out --allow-writes") from None
        self.state_bytes = self.log_bytes = self._before_last = 0
        self._unsure = False  # a replacement of the state failed part of the way

    def recover(self) -> tuple[bytes | None, list[bytes]]:
        """As `read`, but None if there is no state yet. What a crash left of an unacknowledged write is removed."""
        log = self._log_path.read_bytes()
        if not self.path.exists():
            if any(kind == _EVENTS for kind, _, _ in _records(log, self._log_path)):
                raise SnapshotError(f"{self._log_path} holds writes, but its state file is gone; restore or remove it")
            self._cut(0)
            return None, []
        state = self.path.read_bytes()
        writes, end = _following(state, log, self._log_path)
        self._cut(end)
        if not writes:
            self._begin(state)
        self.state_bytes = len(state)
        return state, writes

    def append(self, events: bytes) -> None:
        """Log a JSON array of events. After an `OSError`, the log is as it was."""
        if self._unsure:
            self.recover()
            self._unsure = False
        self._before_last = self.log_bytes
        self._write(_EVENTS + events)

    def undo(self) -> None:
        """Take back the last `append`."""
        self._cut(self._before_last)

    def replace(self, state: bytes) -> None:
        """Store a state that holds every logged write, and empty the log."""
        draft = self.path.with_name(self.path.name + ".draft")
        try:
            with draft.open("wb") as stream:
                os.fchmod(stream.fileno(), os.fstat(self._log).st_mode & 0o666)
                stream.write(state)
                stream.flush()
                os.fsync(stream.fileno())
            self._unsure = True
            self._write(_MARK + hashlib.sha256(state).digest())
            draft.replace(self.path)
        finally:
            draft.unlink(missing_ok=True)
        self._begin(state)
        self.state_bytes, self._unsure = len(state), False

    def close(self) -> None:
        os.close(self._log)

    def _begin(self, state: bytes) -> None:
        folder = os.open(self.path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)  # the names of the state and of the log must last before anything rests on them
        finally:
            os.close(folder)
        self._cut(0)
        self._write(_MARK + hashlib.sha256(state).digest())

    def _write(self, body: bytes) -> None:
        sealed = FORMAT.seal(body)
        left = record = _LENGTH.pack(len(sealed)) + sealed
        try:
            while left:
                left = left[os.write(self._log, left) :]
            os.fsync(self._log)
        except OSError:
            self._cut(self.log_bytes)
            raise
        self.log_bytes += len(record)

    def _cut(self, size: int) -> None:
        os.ftruncate(self._log, size)
        os.fsync(self._log)
        self.log_bytes = size


def _following(state: bytes, log: bytes, path: Path) -> tuple[list[bytes], int]:
    """The writes that a state lacks, and where the last of them ends."""
    digest, marked = hashlib.sha256(state).digest(), False
    writes: list[bytes] = []
    end = 0
    for kind, body, after in _records(log, path):
        if kind == _EVENTS:
            writes.append(body)
            end = after
        elif body == digest:
            writes, end, marked = [], after, True
    if writes and not marked:
        raise SnapshotError(
            f"{path} holds writes that follow another state than the file beside it; put that state back, or remove "
            "the log to go on without them"
        )
    return writes, end


def _records(log: bytes, path: Path) -> Iterator[tuple[bytes, bytes, int]]:
    """Each record's kind, its body and its end. Only the last may be broken, which is what a crash does."""
    start, opening = 0, FORMAT.magic + b"\0"  # JSON holds no zero byte, so this is in no record's body
    if not opening.startswith(log[_LENGTH.size : _LENGTH.size + len(opening)].rstrip(b"\0")):
        raise SnapshotError(f"{path} is not a spinestream {FORMAT.name}; move it away")
    while start + _LENGTH.size < len(log):
        begin = start + _LENGTH.size
        end = begin + _LENGTH.unpack_from(log, start)[0]
        try:
            body = FORMAT.open(log[begin:end])[1]
        except SnapshotError as error:
            newer = log.startswith(opening, begin) and log[begin + len(opening) :][:1] > bytes([FORMAT.version])
            if newer or log.find(opening, begin + 1) >= 0:
                raise SnapshotError(f"{path}, at byte {start:,}: {error}") from error
            return
        yield bytes(body[:1]), bytes(body[1:]), end
        start = end
