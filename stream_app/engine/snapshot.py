"""The engine's state as bytes: plain data, bit for bit, never a pickle.

A section is sealed MessagePack in which an array is an extension value: its type, shape and little-endian bytes. A
whole snapshot is one section that holds the others.
"""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from stream_app.engine.engine import Engine
from stream_app.engine.graph_state import GraphState
from stream_app.errors import EventError, SnapshotError
from stream_app.events import Defaults
from stream_app.learners import Learner
from stream_app.stored import Format

FORMAT = Format("snapshot", b"SPINESNP", 1)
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
    return FORMAT.seal(msgspec.msgpack.encode(value, enc_hook=_pack))


def _open(data: bytes) -> Any:
    return msgspec.msgpack.decode(FORMAT.open(data)[1], ext_hook=_unpack)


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
