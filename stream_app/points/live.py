"""The graph of a stream of points: the edges that the `link` setting adds and removes as features change.

A vertex's point is its numeric features, with zero for one that it lacks. There is an edge wherever either of two
points chooses the other, so the graph is always the one that `construction` would build from the present points.
"""

import heapq
from collections.abc import Iterable, Mapping
from math import hypot, inf
from typing import Any

import numpy as np

from stream_app.errors import EventError, brief
from stream_app.events.settings import MAX_KNN, Link
from stream_app.graph.arrays import Ints, grown
from stream_app.graph.labelled import LabelledGraph
from stream_app.points.choices import Arc, Choices
from stream_app.points.cloud import LARGEST, RADIUS_SLACK
from stream_app.stored import array, require

MOST_COORDINATES = 4096

Pair = tuple[int, int]
Edges = tuple[list[Pair], list[Pair]]
"""Pairs of vertices to add, and pairs to remove. The caller applies both before its next call."""


class Links:
    """Each point chooses its `knn` nearest, or those within `radius`, but at most MAX_KNN of them.

    An edge that was there before it was chosen, or that the user has set or removed since, is the user's: it is neither
    added nor removed here.
    """

    def __init__(self, graph: LabelledGraph, link: Link) -> None:
        self.link = link
        self._graph = graph
        self._k = link.knn or MAX_KNN
        reach = inf if link.radius is None else link.radius * (1 + RADIUS_SLACK)
        self._choices = Choices(self._k, 2 * reach if link.metric == "cosine" else reach * reach)
        self._rows: Ints = np.zeros(0, np.int32)  # by vertex; -1 if it has no point
        self._points = 0
        self._columns = _Columns([])
        self._users: set[Pair] = set()  # of the chosen pairs

    def check(self, vertex: int, changes: Mapping[str, float | str | None]) -> int:
        """Raise `EventError` if a vertex, or a new one (-1), cannot take some changes. Return the most bytes added."""
        width = self._width_with(self._new_names(changes))
        return self._bytes(self._points + (self._row(vertex) < 0), width) - self.memory()

    def check_all(self) -> int:
        """The same for `start`."""
        described = self._described()
        names = {name for vertex in described for name in self._new_names(self._values(vertex))}
        return self._bytes(len(described), self._width_with(names))

    def start(self) -> list[Pair]:
        """Take in the features that the graph already has, once `check_all` has passed. Return the edges to add."""
        for vertex in self._described():
            self._place(vertex)
        pairs = self._chosen_pairs()
        self._users = {pair for pair in pairs if self._graph.adjacency.has_edge(*pair)}
        return [pair for pair in pairs if pair not in self._users]

    def edges(self) -> list[Pair]:
        """The edges that are there by linking alone."""
        return [pair for pair in self._chosen_pairs() if pair not in self._users]

    def moved(self, vertex: int) -> Edges:
        """Follow a change in a vertex's features."""
        return self._edges(self._place(vertex), vertex)

    def leaving(self, vertex: int) -> Edges:
        """Drop the point of a vertex that is about to be removed."""
        return self._edges(self._remove(vertex), vertex)

    def claim(self, first: Ints, second: Ints) -> None:
        """Note pairs of vertices whose edges the user has just added, reweighed or removed."""
        self._rows = grown(self._rows, len(self._graph.names), -1)
        both = (self._rows[first] >= 0) & (self._rows[second] >= 0)
        first, second = np.minimum(first, second)[both], np.maximum(first, second)[both]
        chosen = self._choices.arcs_between(self._rows[first], self._rows[second]) > 0
        self._users.update(zip(first[chosen].tolist(), second[chosen].tolist(), strict=True))

    def reclaim(self, a: int, b: int) -> bool:
        """Note that a user's edge has expired. Return whether it is a chosen pair, and so stays, at weight 1."""
        self._users.discard((min(a, b), max(a, b)))
        rows = np.array([self._row(a), self._row(b)])
        return bool(rows.min() >= 0 and self._choices.arcs_between(rows[:1], rows[1:])[0])

    def memory(self) -> int:
        """The bytes held. The figure depends on the contents alone, so it is the same after a restore."""
        return self._bytes(self._points, len(self._columns.names))

    def state(self) -> dict[str, Any]:
        """The choices. The points are read from the features again."""
        table, vertices = self._choices.table, np.flatnonzero(self._rows >= 0).astype(np.int32)
        rows = self._rows[vertices]
        return {
            "coordinates": self._columns.names,
            "vertices": vertices,
            "counts": table.counts[rows],
            "chosen": table.vertices[table.chosen[rows][np.arange(self._k) < table.counts[rows, None]]],
            "users": np.array(sorted(self._users), np.int32).reshape(-1, 2),
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Take back what `state` gave, once the graph has its features. Raises `SnapshotError`."""
        what, last = "the links", len(self._graph.names) - 1
        vertices = array(state["vertices"], np.int32, (None,), what, 0, last)
        counts = array(state["counts"], np.int32, vertices.shape, what, 0, self._k)
        chosen = array(state["chosen"], np.int32, (int(counts.sum()),), what, 0, last)
        users = array(state["users"], np.int32, (None, 2), what, 0, last)
        self._columns = columns = _Columns(state["coordinates"])
        self._rows, self._points = np.full(last + 1, -1, np.int32), 0
        coordinates = np.zeros((len(vertices), len(columns.names)))
        for vertex in self._described():
            if (point := self._point(vertex)) is not None:
                require(vertices[self._points] == vertex, what)
                coordinates[self._points, [columns.index[name] for name in point]] = list(point.values())
                self._rows[vertex], self._points = self._points, self._points + 1
        require(self._points == len(vertices) and np.all(self._rows[chosen] >= 0), what)
        require(coordinates.min(initial=0) >= -LARGEST and coordinates.max(initial=0) <= LARGEST, what)
        columns.holders = np.count_nonzero(coordinates, axis=0)
        table = np.zeros((len(vertices), self._k), np.int32)
        table[np.arange(self._k) < counts[:, None]] = self._rows[chosen]
        self._choices.restore(vertices, coordinates, counts, table)
        self.claim(users[:, 0], users[:, 1])

    def _place(self, vertex: int) -> list[Arc]:
        point, row = self._point(vertex), self._row(vertex)
        if point is None:
            return self._remove(vertex)
        columns, values = self._columns.hold(point), list(point.values())
        if row < 0:
            self._rows, self._points = grown(self._rows, vertex + 1, -1), self._points + 1
            row = self._rows[vertex] = self._choices.new_row(vertex, len(self._columns.names))
            return self._choices.place(row, columns, values)
        before = self._choices.table.coordinates[row]
        held = np.flatnonzero(before)
        same = dict(zip(held.tolist(), before[held].tolist(), strict=True)) == dict(zip(columns, values, strict=True))
        self._columns.release(held)
        return [] if same else self._choices.place(row, columns, values)

    def _remove(self, vertex: int) -> list[Arc]:
        if (row := self._row(vertex)) < 0:
            return []
        self._columns.release(np.flatnonzero(self._choices.table.coordinates[row]))
        self._rows[vertex], self._points = -1, self._points - 1
        return self._choices.remove(row)

    def _edges(self, arcs: list[Arc], vertex: int) -> Edges:
        """What the arcs that began and ended, as one vertex moved, do to the graph."""
        net: dict[Pair, int] = {}
        for a, b, change in arcs:
            rows = (a, b) if a < b else (b, a)
            net[rows] = net.get(rows, 0) + change
        pairs = np.array(list(net), np.int64).reshape(-1, 2)
        ends = self._choices.table.vertices[pairs]
        ends = np.sort(np.where(ends < 0, vertex, ends), axis=1)  # a free row is the one that the vertex has left
        counts = self._choices.arcs_between(pairs[:, 0], pairs[:, 1]).tolist()
        added, removed = [], []
        for (a, b), now, change in sorted(zip(ends.tolist(), counts, net.values(), strict=True)):
            if now and now == change:
                if self._graph.adjacency.has_edge(a, b):
                    self._users.add((a, b))
                else:
                    added.append((a, b))
            elif change and not now:
                if (a, b) in self._users:
                    self._users.remove((a, b))
                else:
                    removed.append((a, b))
        return added, removed

    def _chosen_pairs(self) -> list[Pair]:
        state = self.state()
        ends = np.sort(np.column_stack([np.repeat(state["vertices"], state["counts"]), state["chosen"]]), axis=1)
        return [(a, b) for a, b in np.unique(ends, axis=0).tolist()]

    def _point(self, vertex: int) -> dict[str, float] | None:
        """A vertex's coordinates other than zero, by name. None if it has no number, or under cosine no direction."""
        numbers = sorted(item for item in self._values(vertex).items() if not isinstance(item[1], str))
        scale = hypot(*(value for _, value in numbers)) if self.link.metric == "cosine" else 1
        return {name: share for name, value in numbers if (share := value / scale)} if numbers and scale else None

    def _values(self, vertex: int) -> dict[str, Any]:
        features = self._graph.features
        return {} if features is None else features.values(vertex)

    def _described(self) -> list[int]:
        features = self._graph.features
        return [] if features is None else sorted(filter(features.has, self._graph.index.values()))

    def _row(self, vertex: int) -> int:
        return self._rows.item(vertex) if 0 <= vertex < len(self._rows) else -1

    def _new_names(self, changes: Mapping[str, float | str | None]) -> list[str]:
        numbers = {name: value for name, value in changes.items() if value and not isinstance(value, str)}
        for name, value in numbers.items():
            if abs(value) > LARGEST:
                raise EventError(f"feature {brief(name)} is beyond ±{LARGEST:g}, too far to link by; scale it down")
        return [name for name in numbers if name not in self._columns.index]

    def _width_with(self, names: Iterable[str]) -> int:
        if (width := len(self._columns.index) + len(list(names))) > MOST_COORDINATES:
            raise EventError(
                f"the points would have {width:,} coordinates, and link takes at most {MOST_COORDINATES:,}; "
                "send fewer numeric features, such as an embedding"
            )
        return max(width, len(self._columns.names))

    def _bytes(self, points: int, width: int) -> int:
        """With the room that the arrays have to spare."""
        return points * (14 * width + 18 * self._k + 80) + 150 * (width + len(self._users))


class _Columns:
    """The column of each name. One in which every point is zero is given to the next new name."""

    def __init__(self, names: list[str | None]) -> None:
        sound = all(isinstance(name, str | None) for name in names) and len(names) <= 2 * MOST_COORDINATES
        require(sound, "the links' coordinates")
        self.names = list(names)
        self.index = {name: column for column, name in enumerate(names) if name is not None}
        self.holders: Ints = np.zeros(len(names), np.int64)
        self._free = [column for column, name in enumerate(names) if name is None]
        require(len(self.index) + len(self._free) == len(names), "the links' coordinates")

    def hold(self, names: Iterable[str]) -> list[int]:
        columns = [self.index[name] if name in self.index else self._add(name) for name in names]
        self.holders[columns] += 1
        return columns

    def release(self, columns: Ints) -> None:
        self.holders[columns] -= 1
        for column in columns[self.holders[columns] == 0].tolist():
            del self.index[self.names[column]]
            self.names[column] = None
            heapq.heappush(self._free, column)

    def _add(self, name: str) -> int:
        column = self.index[name] = heapq.heappop(self._free) if self._free else len(self.names)
        self.names[column : column + 1] = [name]
        self.holders = grown(self.holders, len(self.names))
        return column
