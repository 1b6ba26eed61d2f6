"""What one graph update asks for, and the pieces in which it may arrive."""

from array import array
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from stream_app import stored
from stream_app.errors import EventError
from stream_app.events import GraphUpdate, Interaction, seconds
from stream_app.events.settings import RepeatedEdges
from stream_app.graph.edges import EdgeList, Interactions
from stream_app.graph.labelled import text_bytes


class Update:
    """Removals, and additions in columns whose ends index `ids`.

    `text` is the bytes that its long ids take.
    """

    def __init__(self, edges: EdgeList | None = None) -> None:
        self.remove_vertices: dict[str, None] = {}
        self.remove_edges: list[tuple[str, str]] = []
        self.time: float | str | None = None
        self.same_record = False  # as its last piece says
        self.repeated_edges: RepeatedEdges | None = None
        self._kinds: dict[str, dict[int, None]] = {}  # places in `ids`
        self.text = 0 if edges is None else text_bytes(edges.ids)
        self._index: dict[str, int] = {}
        self._edges = edges
        self.interactions = None if edges is None else edges.interactions
        self._columns: Any = (
            (array("i"), array("i"), array("d"))
            if edges is None
            else (edges.sources, edges.targets, edges.weights)
        )

    @classmethod
    def of(
        cls,
        add_edges: Iterable[tuple[str, str, float]] = (),
        add_vertices: Iterable[str] = (),
        remove_edges: Iterable[tuple[str, str]] = (),
        remove_vertices: Iterable[str] = (),
    ) -> "Update":
        self = cls()
        self._gather(add_edges, add_vertices, remove_edges, remove_vertices)
        return self

    @classmethod
    def of_interaction(cls, event: Interaction) -> "Update":
        row = EdgeList.of([(event.source_id, event.target_id, event.weight)])
        ends = (event.source_kind, row.sources), (event.target_kind, row.targets)
        kinds = {
            kind: np.concatenate([places for own, places in ends if own == kind])
            for kind, _ in ends
            if kind is not None
        }
        values = {name: value for name, value in event.features.items() if value is not None}
        interactions = Interactions(
            [event.relation or ""],
            np.zeros(1, np.int32),
            list(values),
            np.array([list(values.values())], float),
            None if event.time is None else np.array([seconds(event.time)]),
        )
        self = cls(replace(row, interactions=interactions, kinds=kinds))
        self.time = event.time
        self.same_record = event.same_record
        return self

    @property
    def ids(self) -> dict[str, int] | list[str]:
        """Every vertex that the additions name."""
        return self._index if self._edges is None else self._edges.ids

    @property
    def kinds(self) -> Collection[str]:
        return self._kinds if self._edges is None else self._edges.kinds

    @property
    def added_edges(self) -> int:
        return len(self._columns[0])

    def gather(self, piece: GraphUpdate) -> None:
        added = [(edge.source, edge.target, edge.weight) for edge in piece.add_edges]
        removed = [(edge.source, edge.target) for edge in piece.remove_edges]
        self._gather(added, piece.add_vertices, removed, piece.remove_vertices)
        for kind, names in piece.kinds.items():
            self._gather((), names, (), ())
            for name in names:
                self._kinds.setdefault(kind, {})[self._index[name]] = None
        self.repeated_edges = piece.repeated_edges or self.repeated_edges
        self.same_record = piece.same_record
        if piece.time is not None:
            self.time = piece.time

    def without_additions(self) -> "Update":
        return Update.of((), (), self.remove_edges, self.remove_vertices)

    def additions(self) -> EdgeList:
        if self._edges is not None:
            return self._edges
        sources, targets, weights = map(np.asarray, self._columns)
        return EdgeList(list(self._index), sources, targets, weights, kinds=self._kind_places())

    def _kind_places(self) -> dict[str, Any]:
        return {kind: np.fromiter(places, np.int32) for kind, places in self._kinds.items()}

    def rows(self) -> "zip[tuple[int, int, float]]":
        sources, targets, weights = self._columns
        return zip(sources.tolist(), targets.tolist(), weights.tolist(), strict=True)

    def state(self) -> dict[str, Any]:
        return {
            "remove_vertices": list(self.remove_vertices),
            "remove_edges": self.remove_edges,
            "ids": list(self._index),
            "columns": [np.array(column) for column in self._columns],
            "time": self.time,
            "kinds": self._kind_places(),
            "repeated_edges": self.repeated_edges,
        }

    @classmethod
    def restored(cls, state: dict[str, Any]) -> "Update":
        parts = [state[part] for part in ("ids", "remove_edges", "remove_vertices", "time")]
        ids, edges, vertices, time = msgspec.convert(
            parts, tuple[list[str], list[tuple[str, str]], list[str], int | float | str | None]
        )
        self = cls.of((), ids, edges, vertices)
        sources, targets, weights = state["columns"]
        stored.array(weights, float, (None,), "the held weights", 5e-324)
        for ends in sources, targets:
            stored.array(ends, np.int32, weights.shape, "the held edges", 0, len(self._index) - 1)
        for column, kept in zip(self._columns, state["columns"], strict=True):
            column.frombytes(kept.tobytes())
        self.time = time
        for kind, places in msgspec.convert(state.get("kinds", {}), dict[str, Any]).items():
            stored.array(places, np.int32, (None,), "the held kinds", 0, len(self._index) - 1)
            self._kinds[kind] = dict.fromkeys(places.tolist())
        self.repeated_edges = msgspec.convert(state.get("repeated_edges"), RepeatedEdges | None)
        return self

    def _gather(
        self,
        add_edges: Iterable[tuple[str, str, float]],
        add_vertices: Iterable[str],
        remove_edges: Iterable[tuple[str, str]],
        remove_vertices: Iterable[str],
    ) -> None:
        index = self._index
        (sources, targets, weights) = self._columns
        new = list[str]()

        def place(name: str) -> int:
            new.append(name)
            index[name] = number = len(index)
            return number

        # An edge has no direction, so nothing may follow from which end was named first.
        for a, b, weight in add_edges:
            if a > b:
                a, b = b, a
            if a != b:
                sources.append(index[a] if a in index else place(a))
                targets.append(index[b] if b in index else place(b))
                weights.append(weight)
        for name in add_vertices:
            if name not in index:
                place(name)
        for ends in remove_edges:
            self.remove_edges.append((min(ends), max(ends)))
            new += ends
        for name in remove_vertices:
            if name not in self.remove_vertices:
                self.remove_vertices[name] = None
                new.append(name)
        self.text += text_bytes(new)


class Pieces:
    """The update that is arriving.

    It is `aborted` once a piece has been refused or missed, up to its last piece.

    `latest` is the number of the piece before, or 0 if the pieces have none.
    """

    def __init__(self) -> None:
        self.pending: Update | None = None
        self.aborted = False
        self.latest = 0

    def take(self, piece: GraphUpdate) -> Update | None:
        """The whole update if this is its last piece.

        Raises `EventError` if it was aborted, or on finding a gap.
        """
        nth = piece.nth_piece or 0
        before = self.latest
        # An update of its own, between the numbered pieces of another.
        if before and not nth and not piece.more:
            alone = Update()
            alone.gather(piece)
            return alone
        if nth == 1 or (before and not nth):  # what is held has lost its end
            self.abort(more=False)
        self.latest = nth if piece.more else 0
        if self.aborted:
            self.aborted = piece.more
            if not piece.more:
                raise EventError(
                    "an earlier piece of this graph update was refused, so none of it is applied"
                )
            return None
        if nth > 1 and nth != before + 1:
            self.abort(piece.more)
            raise EventError(
                f"piece {nth:,} of this graph update came where {before + 1:,} was due; "
                "none is applied"
            )
        update = self.pending or Update()
        update.gather(piece)
        self.pending = update if piece.more else None
        return None if piece.more else update

    def abort(self, more: bool) -> None:
        self.pending = None
        self.aborted = more
        self.latest = self.latest if more else 0

    def state(self) -> dict[str, Any]:
        return {
            "update": self.pending and self.pending.state(),
            "spoiled": self.aborted,
            "latest": self.latest,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.pending = None if state["update"] is None else Update.restored(state["update"])
        self.aborted = bool(state["spoiled"])
        self.latest = stored.number(state["latest"], int, "the held pieces")
