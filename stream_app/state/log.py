"""The format of the write log, which holds the events that a state file does not hold yet.

The log is a sequence of records, each a length followed by a sealed body. There are two kinds:

- A write is a JSON array of the events of one request that the engine accepted.
- A mark is the digest of a state file that holds all the writes before the mark.

A new state is marked in the log before it replaces the old file. Whichever of the two files a crash
leaves, the writes after that file's last mark are exactly those that it lacks.
"""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from stream_app.errors import SnapshotError
from stream_app.events.migrations import event_from_0_2
from stream_app.stored import Format


class LoggedWrite(NamedTuple):
    """The events of one request, as plain JSON values."""

    events: list[dict[str, Any]]
    all_accepted: bool = True


def _migrate_version_1(write: LoggedWrite) -> LoggedWrite:
    """Version 1 logged a request before the engine saw it, so it holds rejected events too."""
    return LoggedWrite([event_from_0_2(event) for event in write.events], all_accepted=False)


FORMAT = Format("write log", b"SPINELOG", 2, {1: _migrate_version_1})
HEAD_BYTES = 4096  # enough to tell a log from another file

_LENGTH = struct.Struct(">I")
_WRITE = b"E"
_MARK = b"M"
# How every sealed body begins: the magic, and the high byte of the version. JSON has no zero byte,
# so these bytes never occur inside a write.
_SIGNATURE = FORMAT.magic + b"\0"


class LogTail(NamedTuple):
    """The writes that a state file lacks.

    `end` is the offset just after them, or after the state's mark if there are none. `version` is
    the log's format, or 0 if it is empty.
    """

    writes: list[LoggedWrite]
    end: int
    version: int


class _LogRecord(NamedTuple):
    kind: bytes
    body: bytes
    version: int
    end: int


def path_for(state_file: Path) -> Path:
    """Where a state file's log is. Symbolic links to one file share its log."""
    real_path = state_file.resolve()
    return real_path.with_name(real_path.name + ".log")


def write_record(events: bytes) -> bytes:
    """The record of a write, from its JSON array of events."""
    return _record(_WRITE + events)


def mark_record(digest: bytes) -> bytes:
    """The record of a mark, from the state file's digest."""
    return _record(_MARK + digest)


def is_log(head: bytes) -> bool:
    """Whether a file that begins with `head` is a write log, and not another program's `.log`."""
    if _SIGNATURE in head:
        return True
    # A log begins with a mark. A crash may have left only a part of it, padded with zeros.
    start_of_any_mark = mark_record(bytes(32))[: _LENGTH.size + len(_SIGNATURE)]
    return start_of_any_mark.startswith(head.rstrip(b"\0"))


def tail(log: bytes, digest: bytes | None, path: Path) -> LogTail:
    """What follows the state file with this digest. None means that there is no state file.

    `path` is the log's, for messages. Raises `SnapshotError`.
    """
    writes: list[_LogRecord] = []
    found_mark = False
    end = 0
    version = 0
    for record in _read_records(log, path):
        version = record.version
        if record.kind == _WRITE:
            writes.append(record)
            end = record.end
        elif record.body == digest:
            writes.clear()
            found_mark = True
            end = record.end
    if writes and digest is None:
        raise SnapshotError(
            f"{path} holds writes, but its state file is gone; restore or remove it"
        )
    if writes and not found_mark:
        raise SnapshotError(
            f"{path} holds writes that follow another state than the file beside it; "
            "put that state back, or remove the log to go on without them"
        )
    return LogTail([_decode_write(record, path) for record in writes], end, version)


def _record(body: bytes) -> bytes:
    sealed = FORMAT.seal(body)
    return _LENGTH.pack(len(sealed)) + sealed


def _decode_write(record: _LogRecord, path: Path) -> LoggedWrite:
    try:
        events = msgspec.json.decode(record.body, type=list[dict[str, Any]])
    except msgspec.DecodeError as error:
        raise SnapshotError(f"{path}, before byte {record.end:,}: {error}") from error
    return FORMAT.migrated(LoggedWrite(events), record.version)


def _read_records(log: bytes, path: Path) -> Iterator[_LogRecord]:
    """A crash can tear the last record, which is then ignored. Any other damage is an error."""
    start = 0
    while start + _LENGTH.size < len(log):
        (length,) = _LENGTH.unpack_from(log, start)
        sealed_start = start + _LENGTH.size
        end = sealed_start + length
        try:
            version, body = FORMAT.open(log[sealed_start:end])
        except SnapshotError as error:
            is_last = log.find(_SIGNATURE, sealed_start + 1) < 0
            if is_last and not _has_newer_version(log, sealed_start):
                return
            raise SnapshotError(f"{path}, at byte {start:,}: {error}") from error
        yield _LogRecord(kind=bytes(body[:1]), body=bytes(body[1:]), version=version, end=end)
        start = end


def _has_newer_version(log: bytes, sealed_start: int) -> bool:
    """Whether a record that cannot be opened was written by a newer release, and so is not torn."""
    version_at = sealed_start + len(_SIGNATURE)
    if not log.startswith(_SIGNATURE, sealed_start) or version_at >= len(log):
        return False
    return log[version_at] > FORMAT.version
