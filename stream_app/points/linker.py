"""The graph of a stream of points: the edges that the `link` setting adds and removes.

A vertex's point is its numeric features, with zero for one that it lacks. Two points are *linked*
if either has the other among its nearest neighbours. So the graph is always the one that
`construction` would build from the present points.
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
from stream_app.points.cloud import MAX_COORDINATE, RADIUS_SLACK
from stream_app.points.neighbour_lists import ArcChange, NeighbourLists
from stream_app.stored import array, require

MAX_DIMENSIONS = 4096

Pair = tuple[int, int]
"""Two vertices, the lower first."""

EdgeChanges = tuple[list[Pair], list[Pair]]
"""Edges to add, and edges to remove. The caller applies both before its next call."""


class PointLinker:
    """Links each point to its `knn` nearest, or to those within `radius`, but to at most MAX_KNN.

    An edge between linked points is the *user's* if it was there before they were linked, or if the
    user has set or removed it since. Such an edge is neither added nor removed here.
    """

    def __init__(self, graph: LabelledGraph, link: Link) -> None:
        self.link = link
        self._graph = graph
        self._k = link.knn or MAX_KNN
        radius = inf if link.radius is None else link.radius * (1 + RADIUS_SLACK)
        # The cosine distance is half the squared distance between unit vectors.
        max_square = 2 * radius if link.metric == "cosine" else radius * radius
        self._lists = NeighbourLists(self._k, max_square)
        self._rows: Ints = np.zeros(0, np.int32)  # each vertex's row in the lists, or -1
        self._point_count = 0
        self._columns = _CoordinateColumns([])
        self._user_edges: set[Pair] = set()

    def check(self, vertex: int, changes: Mapping[str, float | str | None]) -> int:
        """Raise `EventError` if a vertex cannot take some changes of its features.

        Otherwise return the most bytes that they would add. A new vertex is -1.
        """
        width = self._checked_width(self._checked_new_names(changes))
        point_count = self._point_count
        if self._row(vertex) < 0:
            point_count += 1
        return self._bytes(point_count, width) - self.memory()

    def check_all(self) -> int:
        """Raise `EventError` if `start` cannot link the graph, or else return the bytes needed."""
        vertices = self._vertices_with_features()
        names: set[str] = set()
        for vertex in vertices:
            names.update(self._checked_new_names(self._features(vertex)))
        return self._bytes(len(vertices), self._checked_width(names))

    def start(self) -> list[Pair]:
        """Link the features that the graph already has, and return the edges to add.

        `check_all` must have passed.
        """
        for vertex in self._vertices_with_features():
            self._update_point(vertex)
        pairs = self._linked_pairs()
        self._user_edges = {pair for pair in pairs if self._graph.adjacency.has_edge(*pair)}
        return [pair for pair in pairs if pair not in self._user_edges]

    def edges(self) -> list[Pair]:
        """The edges that are there only because their ends are linked."""
        return [pair for pair in self._linked_pairs() if pair not in self._user_edges]

    def moved(self, vertex: int) -> EdgeChanges:
        """Follow a change in a vertex's features."""
        return self._edge_changes(self._update_point(vertex), vertex)

    def leaving(self, vertex: int) -> EdgeChanges:
        """Drop the point of a vertex that is about to be removed."""
        return self._edge_changes(self._remove_point(vertex), vertex)

    def claim(self, first: Ints, second: Ints) -> None:
        """Note that the user has just added, reweighted or removed the edges of these pairs."""
        self._rows = grown(self._rows, len(self._graph.names), -1)
        have_points = (self._rows[first] >= 0) & (self._rows[second] >= 0)
        lower = np.minimum(first, second)[have_points]
        upper = np.maximum(first, second)[have_points]
        linked = self._lists.arcs_between(self._rows[lower], self._rows[upper]) > 0
        self._user_edges.update(zip(lower[linked].tolist(), upper[linked].tolist(), strict=True))

    def reclaim(self, a: int, b: int) -> bool:
        """Note that a user's edge has expired.

        Return whether its ends are linked, in which case the edge stays, with weight 1.
        """
        self._user_edges.discard((min(a, b), max(a, b)))
        row_a = self._row(a)
        row_b = self._row(b)
        if row_a < 0 or row_b < 0:
            return False
        [arcs] = self._lists.arcs_between(np.array([row_a]), np.array([row_b]))
        return bool(arcs)

    def memory(self) -> int:
        """The bytes held. This depends on the contents alone, so a restore does not change it."""
        return self._bytes(self._point_count, len(self._columns.names))

    def state(self) -> dict[str, Any]:
        """The neighbour lists. The points are left out, since the graph's features hold them."""
        vertices, counts, neighbours = self._lists_by_vertex()
        return {
            "coordinates": self._columns.names,
            "vertices": vertices,
            "counts": counts,
            "chosen": neighbours,
            "users": np.array(sorted(self._user_edges), np.int32).reshape(-1, 2),
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Take back what `state` gave, once the graph has its features. Raises `SnapshotError`."""
        what = "the links"
        last_vertex = len(self._graph.names) - 1
        vertices = array(state["vertices"], np.int32, (None,), what, 0, last_vertex)
        counts = array(state["counts"], np.int32, vertices.shape, what, 0, self._k)
        neighbours = array(state["chosen"], np.int32, (int(counts.sum()),), what, 0, last_vertex)
        user_edges = array(state["users"], np.int32, (None, 2), what, 0, last_vertex)

        # Read the points from the features. They must belong to exactly the stored vertices.
        self._columns = _CoordinateColumns(state["coordinates"])
        self._rows = np.full(last_vertex + 1, -1, np.int32)
        self._point_count = 0
        coordinates = np.zeros((len(vertices), len(self._columns.names)))
        for vertex in self._vertices_with_features():
            point = self._point(vertex)
            if point is None:
                continue
            row = self._point_count
            require(vertices[row] == vertex, what)
            columns = [self._columns.index[name] for name in point]
            coordinates[row, columns] = list(point.values())
            self._rows[vertex] = row
            self._point_count += 1
        require(self._point_count == len(vertices), what)
        require(np.all(self._rows[neighbours] >= 0), what)
        require(coordinates.min(initial=0) >= -MAX_COORDINATE, what)
        require(coordinates.max(initial=0) <= MAX_COORDINATE, what)
        self._columns.use_counts = np.count_nonzero(coordinates, axis=0)

        neighbour_rows = np.zeros((len(vertices), self._k), np.int32)
        neighbour_rows[np.arange(self._k) < counts[:, None]] = self._rows[neighbours]
        self._lists.restore(vertices, coordinates, counts, neighbour_rows)
        self.claim(user_edges[:, 0], user_edges[:, 1])

    def _update_point(self, vertex: int) -> list[ArcChange]:
        """Add, move or remove a vertex's point, to agree with its features."""
        point = self._point(vertex)
        if point is None:
            return self._remove_point(vertex)
        columns = self._columns.acquire(point)
        values = list(point.values())
        row = self._row(vertex)
        if row < 0:
            row = self._lists.new_row(vertex, len(self._columns.names))
            self._rows = grown(self._rows, vertex + 1, -1)
            self._rows[vertex] = row
            self._point_count += 1
            return self._lists.place(row, columns, values)
        old_coordinates = self._lists.table.coordinates[row]
        old_columns = np.flatnonzero(old_coordinates)
        old_values = old_coordinates[old_columns]
        old_point = dict(zip(old_columns.tolist(), old_values.tolist(), strict=True))
        new_point = dict(zip(columns, values, strict=True))
        self._columns.release(old_columns)
        if new_point == old_point:
            return []
        return self._lists.place(row, columns, values)

    def _remove_point(self, vertex: int) -> list[ArcChange]:
        row = self._row(vertex)
        if row < 0:
            return []
        self._columns.release(np.flatnonzero(self._lists.table.coordinates[row]))
        self._rows[vertex] = -1
        self._point_count -= 1
        return self._lists.remove(row)

    def _edge_changes(self, arc_changes: list[ArcChange], vertex: int) -> EdgeChanges:
        """The edges to add and remove, after a change of one vertex's point changed some arcs."""
        net_changes: dict[tuple[int, int], int] = {}  # for each pair of rows
        for row, neighbour, change in arc_changes:
            rows = (row, neighbour) if row < neighbour else (neighbour, row)
            net_changes[rows] = net_changes.get(rows, 0) + change
        row_pairs = np.array(list(net_changes), np.int64).reshape(-1, 2)
        arc_counts = self._lists.arcs_between(row_pairs[:, 0], row_pairs[:, 1]).tolist()
        ends = self._lists.table.vertices[row_pairs]
        ends[ends < 0] = vertex  # a free row is the one that the vertex has just left
        ends.sort(axis=1)

        added = []
        removed = []
        by_pair = sorted(zip(ends.tolist(), arc_counts, net_changes.values(), strict=True))
        for (a, b), arcs_now, change in by_pair:
            arcs_before = arcs_now - change
            if arcs_now and not arcs_before:
                if self._graph.adjacency.has_edge(a, b):
                    self._user_edges.add((a, b))
                else:
                    added.append((a, b))
            elif arcs_before and not arcs_now:
                if (a, b) in self._user_edges:
                    self._user_edges.remove((a, b))
                else:
                    removed.append((a, b))
        return added, removed

    def _lists_by_vertex(self) -> tuple[Ints, Ints, Ints]:
        """The vertices that have points, the lengths of their lists, and the lists end to end."""
        table = self._lists.table
        vertices = np.flatnonzero(self._rows >= 0).astype(np.int32)
        rows = self._rows[vertices]
        counts = table.counts[rows]
        in_use = np.arange(self._k) < counts[:, None]
        neighbour_rows = table.neighbours[rows][in_use]
        return vertices, counts, table.vertices[neighbour_rows]

    def _linked_pairs(self) -> list[Pair]:
        vertices, counts, neighbours = self._lists_by_vertex()
        arcs = np.column_stack([np.repeat(vertices, counts), neighbours])
        pairs = np.unique(np.sort(arcs, axis=1), axis=0)
        return [(a, b) for a, b in pairs.tolist()]

    def _point(self, vertex: int) -> dict[str, float] | None:
        """A vertex's non-zero coordinates, by name. Under the cosine metric they are normalised.

        It is None if the vertex has no numeric feature or, under the cosine metric, only zeros.
        """
        features = self._features(vertex).items()
        numbers = sorted((name, value) for name, value in features if not isinstance(value, str))
        norm = hypot(*(value for _, value in numbers)) if self.link.metric == "cosine" else 1
        if not numbers or not norm:
            return None
        return {name: value / norm for name, value in numbers if value / norm != 0}

    def _features(self, vertex: int) -> dict[str, Any]:
        store = self._graph.features
        return {} if store is None else store.values(vertex)

    def _vertices_with_features(self) -> list[int]:
        store = self._graph.features
        return [] if store is None else sorted(filter(store.has, self._graph.index.values()))

    def _row(self, vertex: int) -> int:
        return self._rows.item(vertex) if 0 <= vertex < len(self._rows) else -1

    def _checked_new_names(self, features: Mapping[str, float | str | None]) -> list[str]:
        """The features that would need a new column. Raises `EventError` for a huge number."""
        new_names = []
        for name, value in features.items():
            if not value or isinstance(value, str):
                continue
            if abs(value) > MAX_COORDINATE:
                raise EventError(
                    f"feature {brief(name)} is beyond ±{MAX_COORDINATE:g}, too far to link by; "
                    "scale it down"
                )
            if name not in self._columns.index:
                new_names.append(name)
        return new_names

    def _checked_width(self, new_names: Iterable[str]) -> int:
        """The number of columns after some are added. Raises `EventError` if that is too many."""
        dimensions = len(self._columns.index) + len(list(new_names))
        if dimensions > MAX_DIMENSIONS:
            raise EventError(
                f"the points would have {dimensions:,} coordinates, "
                f"and link takes at most {MAX_DIMENSIONS:,}; "
                "send fewer numeric features, such as an embedding"
            )
        return max(dimensions, len(self._columns.names))

    def _bytes(self, point_count: int, width: int) -> int:
        """An estimate of the memory needed, including the spare room in the arrays."""
        bytes_per_point = 14 * width + 18 * self._k + 80
        return point_count * bytes_per_point + 150 * (width + len(self._user_edges))


class _CoordinateColumns:
    """Gives each feature's name a column. A column in which every point is zero is used again."""

    def __init__(self, names: list[str | None]) -> None:
        """`names` has each column's name, or None if it is free. Raises `SnapshotError`."""
        what = "the links' coordinates"
        require(all(isinstance(name, str | None) for name in names), what)
        require(len(names) <= 2 * MAX_DIMENSIONS, what)
        self.names = list(names)
        self.index = {name: column for column, name in enumerate(names) if name is not None}
        self.use_counts: Ints = np.zeros(len(names), np.int64)  # points that are not zero there
        self._free = [column for column, name in enumerate(names) if name is None]  # a min-heap
        require(len(self.index) + len(self._free) == len(names), what)  # no name comes twice

    def acquire(self, names: Iterable[str]) -> list[int]:
        """Count one more point in the columns of these names, and return the columns."""
        columns = [self.index[name] if name in self.index else self._add(name) for name in names]
        self.use_counts[columns] += 1
        return columns

    def release(self, columns: Ints) -> None:
        """Count one point fewer in these columns, and free those that no point uses."""
        self.use_counts[columns] -= 1
        unused = columns[self.use_counts[columns] == 0]
        for column in unused.tolist():
            del self.index[self.names[column]]
            self.names[column] = None
            heapq.heappush(self._free, column)

    def _add(self, name: str) -> int:
        if self._free:
            column = heapq.heappop(self._free)
            self.names[column] = name
        else:
            column = len(self.names)
            self.names.append(name)
            self.use_counts = grown(self.use_counts, len(self.names))
        self.index[name] = column
        return column
