"""A graph's intake: the record of the rows that it has taken from files or frames.

With it, a server takes no row twice (see `new_rows`). It is stored as one more section of the
graph's snapshot, so it is saved in the same step as the rows themselves. The engine never sees it,
and it is dropped when the graph is.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_app.engine import Engine, sections
from stream_app.engine.graph_state import GraphState
from stream_app.errors import SnapshotError
from stream_app.graph.arrays import Floats
from stream_app.stored import require

Hashes = NDArray[np.uint64]

# Rows that have left the files are remembered too, until a table holds more than twice the rows
# that the files now have, plus this many.
SPARE_ROWS = 1_000_000
# The same for a replay or a Python caller, who give each row once and so leave more behind.
EARLIER_ROWS = 10_000_000

SERVED = "served"  # a kind with no rows, which marks a graph that a server has given files to

_SECTION = "intake"


class TakenRows(NamedTuple):
    """Rows of one kind. `keys` identify them, in rising order, and `values` are what they said.

    For an edge, the key is a hash of its ends, and the value is its weight.
    """

    keys: Hashes = np.empty(0, np.uint64)
    values: Floats = np.empty(0)

    def values_of(self, keys: Hashes) -> Floats:
        """The value that was taken for each of these keys; NaN if none was."""
        if not len(self.keys):
            return np.full(len(keys), np.nan)
        indices = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[indices] == keys, self.values[indices], np.nan)

    def updated(self, keys: Hashes, values: Floats, spare: int | None = None) -> "TakenRows":
        """A copy that also has these rows, which are all that the files now hold."""
        spare = SPARE_ROWS if spare is None else spare
        # `unique` picks each key's first occurrence, so a new value replaces an old one.
        all_keys, first = np.unique(np.concatenate([keys, self.keys]), return_index=True)
        if len(keys) and len(all_keys) > 2 * len(keys) + spare:
            return TakenRows().updated(keys, values)
        all_values = np.concatenate([values, self.values])
        return TakenRows(all_keys, all_values[first])


Intake = dict[str, TakenRows]
"""By kind of row: "vertices", "edges", "interactions", "features", "labels" or "label events"."""


class _GraphWithIntake(msgspec.Struct):
    intake: bytes | None = None


class _SnapshotWithIntake(msgspec.Struct):
    graphs: dict[str, _GraphWithIntake]


_intakes: WeakKeyDictionary[GraphState, Intake] = WeakKeyDictionary()


def of(state: GraphState) -> Intake:
    """A graph's intake. Changes to the result are kept."""
    return _intakes.setdefault(state, {})


def add(state: GraphState, taken: Intake) -> None:
    """Add further rows to a graph's intake."""
    intake = of(state)
    for kind, rows in taken.items():
        intake[kind] = intake.get(kind, TakenRows()).updated(*rows, spare=EARLIER_ROWS)


def add_to_snapshot(snapshot: bytes, engine: Engine) -> bytes:
    """A snapshot of `engine`, with the intake of each of its graphs added."""
    intakes = {name: of(state) for name, state in engine.graphs.items() if _intakes.get(state)}
    if not intakes:
        return snapshot
    _, body = sections.FORMAT.open(snapshot)
    decoded = msgspec.msgpack.decode(body)
    for name in intakes.keys() & decoded["graphs"].keys():
        decoded["graphs"][name][_SECTION] = _encode(intakes[name])
    return sections.seal(decoded)


def restore_from_snapshot(snapshot: bytes, engine: Engine) -> None:
    """Recall the graphs' intakes, for an engine that was just loaded from `snapshot`."""
    if not snapshot.startswith(sections.FORMAT.magic):  # a saved predictor of 0.1.0
        return
    _, body = sections.FORMAT.open(snapshot)
    decoded = msgspec.msgpack.decode(body, type=_SnapshotWithIntake)
    for name, graph in decoded.graphs.items():
        if graph.intake is not None:
            of(engine.graphs[name]).update(_decode(graph.intake))


def _encode(intake: Intake) -> bytes:
    columns = {
        kind: [rows.keys.astype("<u8").tobytes(), rows.values.astype("<f8").tobytes()]
        for kind, rows in intake.items()
    }
    return sections.seal(columns)


def _decode(section: bytes) -> Intake:
    _, body = sections.FORMAT.open(section)
    try:
        columns = msgspec.msgpack.decode(body, type=dict[str, tuple[bytes, bytes]])
        intake = {
            kind: TakenRows(np.frombuffer(keys, "<u8"), np.frombuffer(values, "<f8"))
            for kind, (keys, values) in columns.items()
        }
    except (msgspec.DecodeError, ValueError) as error:
        raise SnapshotError(f"the record of rows taken from files is damaged: {error}") from error
    for rows in intake.values():
        require(len(rows.keys) == len(rows.values), "the rows taken from files")
    return intake
