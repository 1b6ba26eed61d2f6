"""A saved predictor: the engine's snapshot, and the caller's vertices and labels, as sealed MessagePack."""

from collections.abc import Hashable
from typing import Any

import msgspec
import numpy as np

from stream_app.api.names import Names, shown
from stream_app.errors import SnapshotError
from stream_app.stored import Format

FORMAT = Format("saved predictor", b"SPINEPRD", 1)


class _Body(msgspec.Struct):
    engine: bytes
    vertices: dict[str, Any]
    labels: dict[str, Any]


def dump(snapshot: bytes, vertices: Names, labels: Names) -> bytes:
    """Raises `SnapshotError` for a vertex or a label that could not be given back as it is."""
    tables = ({text: _pack(value, names.what) for text, value in names.values.items()} for names in (vertices, labels))
    return FORMAT.seal(msgspec.msgpack.encode(_Body(snapshot, *tables)))


def load(data: bytes) -> tuple[bytes, Names, Names]:
    """What `dump` was given. Raises `SnapshotError`."""
    try:
        body = msgspec.msgpack.decode(FORMAT.open(data)[1], type=_Body)
        vertices, labels = ({text: _unpack(v) for text, v in table.items()} for table in (body.vertices, body.labels))
        return body.engine, Names("vertex", vertices), Names("label", labels)
    except (ValueError, TypeError, LookupError) as error:
        raise SnapshotError(f"the saved predictor is damaged: {error}") from error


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
