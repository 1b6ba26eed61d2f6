"""A saved predictor: the engine's snapshot, and the caller's vertices and labels as plain data.

A file is the magic bytes, a two-byte format version, a CRC-32 of the rest, and MessagePack.
"""

import struct
import zlib
from collections.abc import Hashable
from typing import Any

import msgspec
import numpy as np

from stream_app.api.names import Names, shown
from stream_app.errors import SnapshotError

VERSION = 1
_MAGIC = b"SPINEPRD"
_HEADER = struct.Struct(">8sHI")


class _Body(msgspec.Struct):
    engine: bytes
    vertices: dict[str, Any]
    labels: dict[str, Any]


def dump(snapshot: bytes, vertices: Names, labels: Names) -> bytes:
    """Raises `SnapshotError` for a vertex or a label that could not be given back as it is."""
    tables = ({text: _pack(value, names.what) for text, value in names.values.items()} for names in (vertices, labels))
    body = msgspec.msgpack.encode(_Body(snapshot, *tables))
    return _HEADER.pack(_MAGIC, VERSION, zlib.crc32(body)) + body


def load(data: bytes) -> tuple[bytes, Names, Names]:
    """What `dump` was given. Raises `SnapshotError`."""
    if len(data) < _HEADER.size or not data.startswith(_MAGIC):
        raise SnapshotError("this is not a file that Predictor.save wrote")
    _, version, checksum = _HEADER.unpack_from(data)
    if version != VERSION:
        raise SnapshotError(f"the file has format {version}, and this release reads {VERSION}; use a newer release")
    rest = memoryview(data)[_HEADER.size :]
    if zlib.crc32(rest) != checksum:
        raise SnapshotError("the file is damaged: its checksum does not match")
    try:
        body = msgspec.msgpack.decode(rest, type=_Body)
        vertices, labels = ({text: _unpack(v) for text, v in table.items()} for table in (body.vertices, body.labels))
        return body.engine, Names("vertex", vertices), Names("label", labels)
    except (ValueError, TypeError, LookupError) as error:
        raise SnapshotError(f"the file is damaged: {error}") from error


def _pack(value: Any, what: str) -> object:
    """A value that MessagePack keeps exactly, or else a list that begins with the value's kind."""
    kind = type(value)
    if isinstance(value, np.generic) and value.dtype.kind in "biufUSMm":
        array = np.array(value)
        return ["numpy", array.dtype.str, array.tobytes()]
    if kind is int and not -(2**63) <= value < 2**63:
        return ["int", str(value)]
    if kind is str and not value.isprintable():
        return ["str", value.encode(errors="surrogatepass")]
    if kind is tuple or kind is frozenset:
        return [kind.__name__, *(_pack(item, what) for item in value)]
    if value is None or kind in (str, int, bool, float, bytes):
        return value
    raise SnapshotError(
        f"cannot save {shown(value)}, a {kind.__name__}; "
        f"a {what} can be saved if it is text, bytes, a number, a numpy scalar, or a plain tuple or frozenset of those"
    )


def _unpack(packed: Any) -> Hashable:
    match packed:
        case ["numpy", dtype, raw]:
            return np.frombuffer(raw, dtype)[0]
        case ["int", digits]:
            return int(digits)
        case ["str", raw]:
            return str(raw, errors="surrogatepass")
        case ["tuple", *items]:
            return tuple(map(_unpack, items))
        case ["frozenset", *items]:
            return frozenset(map(_unpack, items))
    return packed
