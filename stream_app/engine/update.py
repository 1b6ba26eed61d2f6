"""What one graph update asks for, and the pieces in which it may arrive."""

from array import array
from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from stream_app import stored
from stream_app.errors import EventError
from stream_app.events import GraphUpdate
from stream_app.graph.edges import EdgeList
from stream_app.graph.labelled import text_bytes


class Update:
    """Removals, and additions in columns whose ends index `ids`. `text` is the bytes that its long ids take."""

    def __init__(self, edges: EdgeList | None = None) -> None:
        self.remove_vertices: dict[str, None] = {}
        self.remove_edges: list[tuple[str, str]] = []
        self.time: float | str | None = None
        self.text = 0 if edges is None else text_bytes(edges.ids)
        self._index: dict[str, int] = {}
        self._edges = edges
        self._columns: Any = (
            (array("i"), array("i"), array("d")) if edges is None else (edges.sources, edges.targets, edges.weights)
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

    @property
    def ids(self) -> dict[str, int] | list[str]:
        """Every vertex that the additions name."""
        return self._index if self._edges is None else self._edges.ids

    @property
    def added_edges(self) -> int:
        return len(self._columns[0])

    def gather(self, piece: GraphUpdate) -> None:
        added = [(edge.source, edge.target, edge.weight) for edge in piece.add_edges]
        removed = [(edge.source, edge.target) for edge in piece.remove_edges]
        self._gather(added, piece.add_vertices, removed, piece.remove_vertices)
        if piece.time is not None:
            self.time = piece.time

    def additions(self) -> EdgeList:
        return self._edges or EdgeList(list(self._index), *map(np.asarray, self._columns))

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
        return self

    def _gather(
        self,
        add_edges: Iterable[tuple[str, str, float]],
        add_vertices: Iterable[str],
        remove_edges: Iterable[tuple[str, str]],
        remove_vertices: Iterable[str],
    ) -> None:
        index, (sources, targets, weights), new = self._index, self._columns, list[str]()

        def place(name: str) -> int:
            new.append(name)
            index[name] = number = len(index)
            return number

        for a, b, weight in add_edges:
            if a != b:
                sources.append(index[a] if a in index else place(a))
                targets.append(index[b] if b in index else place(b))
                weights.append(weight)
        for name in add_vertices:
            if name not in index:
                place(name)
        for ends in remove_edges:
            self.remove_edges.append(ends)
            new += ends
        for name in remove_vertices:
            if name not in self.remove_vertices:
                self.remove_vertices[name] = None
                new.append(name)
        self.text += text_bytes(new)


class Pieces:
    """The update that is arriving. It is `spoiled` once a piece has been refused or missed, up to its last piece.

    `latest` is the number of the piece before, or 0 if the pieces have none.
    """

    def __init__(self) -> None:
        self.held: Update | None = None
        self.spoiled = False
        self.latest = 0

    def take(self, piece: GraphUpdate) -> Update | None:
        """The whole update if this is its last piece. Raises `EventError` if that is spoiled, or on finding a gap."""
        nth, before = piece.nth_piece or 0, self.latest
        if before and not nth and not piece.more:  # an update of its own, between the numbered pieces of another
            (alone := Update()).gather(piece)
            return alone
        if nth == 1 or (before and not nth):  # what is held has lost its end
            self.abort(more=False)
        self.latest = nth if piece.more else 0
        if self.spoiled:
            self.spoiled = piece.more
            if not piece.more:
                raise EventError("an earlier piece of this graph update was refused, so none of it is applied")
            return None
        if nth > 1 and nth != before + 1:
            self.abort(piece.more)
            raise EventError(f"piece {nth:,} of this graph update came where {before + 1:,} was due; none is applied")
        update = self.held or Update()
        update.gather(piece)
        self.held = update if piece.more else None
        return None if piece.more else update

    def abort(self, more: bool) -> None:
        self.held, self.spoiled, self.latest = None, more, self.latest if more else 0

    def state(self) -> dict[str, Any]:
        return {"update": self.held and self.held.state(), "spoiled": self.spoiled, "latest": self.latest}

    def restore(self, state: dict[str, Any]) -> None:
        self.held = None if state["update"] is None else Update.restored(state["update"])
        self.spoiled, self.latest = bool(state["spoiled"]), stored.number(state["latest"], int, "the held pieces")
