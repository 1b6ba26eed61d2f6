"""State as bytes: plain data, bit for bit, never a pickle.

A section is sealed MessagePack in which an array is an extension value: its type, shape and
little-endian bytes. A graph is several sections, and a state file is one section that holds the
others.
"""

import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_app.engine import migrations
from stream_app.engine.graph_state import GraphState, LearnerTypes
from stream_app.errors import SnapshotError, brief
from stream_app.events import DEFAULT_GRAPH, Defaults
from stream_app.events.values import Count
from stream_app.stored import Format, Part, require

FORMAT = Format(
    "snapshot", b"SPINESNP", 3, {1: migrations.from_snapshot_1, 2: migrations.from_snapshot_2}
)
# No longer written: a snapshot, and the Python values beside it.
_PREDICTOR = Format("saved predictor", b"SPINEPRD", 1)
_ARRAY = 1
_LARGE_ARRAY_BYTES = 1 << 16
# MessagePack's markers for a list of three, and for values with a length of 32 bits.
_LIST_OF_3 = b"\x93"
_BIN_32 = 0xC6
_EXT_32 = 0xC9
_MAP_32 = 0xDF

Sections = Mapping[str, bytes]


class _File(msgspec.Struct, forbid_unknown_fields=True):
    head: bytes
    graphs: dict[str, dict[str, bytes]]


class _SavedPredictor(msgspec.Struct):
    engine: bytes
    vertices: dict[str, Any]
    labels: dict[str, Any]


class Head(msgspec.Struct):
    """What belongs to no graph."""

    defaults: Defaults
    deleted: dict[str, Count]


def seal(value: object) -> bytes:
    return b"".join(seal_in_parts(value))


def seal_in_parts(value: object) -> list[Part]:
    """A section whose large arrays are not copied, so they must not change while it is in use."""
    return FORMAT.seal_parts(list(_encoded(value)))


def split(data: bytes) -> tuple[bytes, dict[str, dict[str, bytes]]]:
    """A state file's head, and each of its graphs' sections. Raises `SnapshotError`."""
    with _damage():
        if not data.startswith(_PREDICTOR.magic):
            whole = msgspec.msgpack.decode(FORMAT.open(data)[1], type=_File)
            return whole.head, whole.graphs
        saved = msgspec.msgpack.decode(_PREDICTOR.open(data)[1], type=_SavedPredictor)
        whole = msgspec.msgpack.decode(FORMAT.open(saved.engine)[1], type=_File)
        values = msgspec.msgpack.encode({"vertices": saved.vertices, "labels": saved.labels})
        whole.graphs[DEFAULT_GRAPH]["values"] = FORMAT._replace(version=1).seal(values)
        return whole.head, whole.graphs


def head(data: bytes) -> Head:
    with _damage():
        return msgspec.convert(_opened({"head": data})["head"], Head)


def graph(name: str, sections: Sections, learner_types: LearnerTypes) -> GraphState:
    """The graph that some sections describe. Raises `SnapshotError`."""
    with _damage():
        return GraphState.restored(name, _opened(sections), learner_types)


def _opened(sections: Sections) -> dict[str, Any]:
    """Sections that were written together, as today's version would hold them."""
    bodies = {name: FORMAT.open(data) for name, data in sections.items()}
    versions = {version for version, _ in bodies.values()}
    require(len(versions) == 1, "the versions of its sections")
    content = {
        name: msgspec.msgpack.decode(body, ext_hook=_unpack) for name, (_, body) in bodies.items()
    }
    return FORMAT.migrated(content, versions.pop())


@contextmanager
def _damage() -> Iterator[None]:
    """Whatever goes wrong on data that is not as it was written."""
    try:
        yield
    except KeyError as missing:
        raise SnapshotError(f"the snapshot is damaged: it lacks {brief(str(missing))}") from missing
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RuntimeError,
        SyntaxError,
    ) as error:
        raise SnapshotError(f"the snapshot is damaged: {brief(str(error), 200)}") from error


def _encoded(value: Any) -> Iterator[Part]:
    """A value as MessagePack. msgspec would copy each array twice, so large ones go around it."""
    if not _holds_large_array(value):
        yield msgspec.msgpack.encode(value, enc_hook=_pack)
    elif isinstance(value, dict):
        yield struct.pack(">BI", _MAP_32, len(value))
        for key, item in value.items():
            yield from _encoded(key)
            yield from _encoded(item)
    else:
        array = _little_endian(value)
        described = _LIST_OF_3 + msgspec.msgpack.encode(array.dtype.str)
        described += msgspec.msgpack.encode(array.shape)
        described += struct.pack(">BI", _BIN_32, array.nbytes)
        yield struct.pack(">BIb", _EXT_32, len(described) + array.nbytes, _ARRAY) + described
        yield array.ravel().view(np.uint8).data


def _holds_large_array(value: object) -> bool:
    if type(value) is dict:
        return any(map(_holds_large_array, value.values()))
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.nbytes >= _LARGE_ARRAY_BYTES
    return False


def _little_endian(array: NDArray[Any]) -> NDArray[Any]:
    return np.ascontiguousarray(array, array.dtype.newbyteorder("<"))


def _pack(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray) or value.dtype.hasobject:
        raise SnapshotError(
            f"a learner's state holds a {type(value).__name__}, which is not plain data"
        )
    array = _little_endian(value)
    return msgspec.msgpack.Ext(
        _ARRAY, msgspec.msgpack.encode([array.dtype.str, array.shape, array.ravel().data])
    )


def _unpack(_: int, data: memoryview) -> object:
    kind, shape, raw = msgspec.msgpack.decode(data, type=tuple[str, list[int], memoryview])
    return np.frombuffer(raw, kind).reshape(shape).copy()
