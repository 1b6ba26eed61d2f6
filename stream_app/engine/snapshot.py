"""The engine's state as bytes: plain data, bit for bit, never a pickle.

A section is the magic bytes, a two-byte format version, a CRC-32 of the rest, and MessagePack in which an array is an
extension value: its type, shape and little-endian bytes. A whole snapshot is one section that holds the others.
"""

import struct
import zlib
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from stream_app.engine.engine import Engine
from stream_app.engine.graph_state import GraphState
from stream_app.errors import EventError, SnapshotError
from stream_app.events import Defaults
from stream_app.learners import Learner

VERSION = 1
_MAGIC = b"SPINESNP"
_HEADER = struct.Struct(">8sHI")
_ARRAY = 1

Plugins = Mapping[str, type[Learner]] | None


def dump(engine: Engine) -> bytes:
    """The whole engine."""
    return _seal({"head": dump_head(engine), "graphs": {name: dump_graph(engine, name) for name in engine.graphs}})


def load(data: bytes, plugins: Plugins = None) -> Engine:
    """The engine that `dump` was given. Raises `SnapshotError`."""
    whole = _open(data)
    if not isinstance(whole, dict) or whole.keys() != {"head", "graphs"}:
        raise SnapshotError("this is one section of a snapshot, not a whole one")
    return assemble(whole["head"], whole["graphs"], plugins)


def dump_head(engine: Engine) -> bytes:
    """What belongs to no graph."""
    return _seal({"defaults": engine.defaults, "deleted": engine.deleted})


def dump_graph(engine: Engine, name: str) -> dict[str, bytes]:
    """One graph, in sections. A section that has not changed gives the same bytes."""
    return {section: _seal(value) for section, value in engine.graphs[name].state().items()}


def assemble(head: bytes, graphs: Mapping[str, Mapping[str, bytes]], plugins: Plugins = None) -> Engine:
    """The engine with this head and these graphs. Raises `SnapshotError`."""
    engine = Engine(plugins)
    try:
        shared = _open(head)
        engine.defaults, engine.deleted = msgspec.convert(shared["defaults"], Defaults), shared["deleted"]
        for name, sections in graphs.items():
            state = {section: _open(data) for section, data in sections.items()}
            engine.adopt(GraphState.restored(name, state, engine.learners_named(state["settings"]["learners"])))
    except KeyError as missing:
        raise SnapshotError(f"the snapshot is damaged: it lacks {missing}") from missing
    except EventError as error:
        raise SnapshotError(f"the snapshot needs a plug-in learner: {error}") from error
    return engine


def _seal(value: object) -> bytes:
    body = msgspec.msgpack.encode(value, enc_hook=_pack)
    return _HEADER.pack(_MAGIC, VERSION, zlib.crc32(body)) + body


def _open(data: bytes) -> Any:
    if len(data) < _HEADER.size or not data.startswith(_MAGIC):
        raise SnapshotError("this is not a spinestream snapshot")
    _, version, checksum = _HEADER.unpack_from(data)
    if version != VERSION:
        raise SnapshotError(f"the snapshot has format {version}, and this release reads {VERSION}; use a newer release")
    body = memoryview(data)[_HEADER.size :]
    if zlib.crc32(body) != checksum:
        raise SnapshotError("the snapshot is damaged: its checksum does not match")
    return msgspec.msgpack.decode(body, ext_hook=_unpack)


def _pack(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray) or value.dtype.hasobject:
        raise SnapshotError(f"a learner's state holds a {type(value).__name__}, which is not plain data")
    array = np.ascontiguousarray(value, value.dtype.newbyteorder("<"))
    return msgspec.msgpack.Ext(_ARRAY, msgspec.msgpack.encode([array.dtype.str, array.shape, array.ravel().data]))


def _unpack(_: int, data: memoryview) -> object:
    kind, shape, raw = msgspec.msgpack.decode(data, type=tuple[str, list[int], memoryview])
    return np.frombuffer(raw, kind).reshape(shape).copy()
