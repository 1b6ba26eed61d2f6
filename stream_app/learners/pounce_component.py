"""Pounce (Herbster, 2008) on one fixed, connected graph, with a column of w for each class."""

from typing import Any

import numpy as np

from stream_app.graph.arrays import Floats, Ints, grown, kernel
from stream_app.graph.laplacian import Laplacian
from stream_app.graph.resistance import HEAVIEST, LIGHTEST
from stream_app.stored import array, number, require

_VAST = 1e200


class PounceComponent:
    """Keep a function w and the vertices on which a mistake was made.

    For a vertex i, take the stored j of least resistance r(i, j) and predict the largest entry of s = y_j + w_i − w_j.
    On a mistake, add (y_i − s) / r(i, j) · (K_i − K_j) to w, and store i. No kernel matrix is kept: each vertex
    remembers its least K_jj − 2 K_ij so far, so a prediction is a look-up and a mistake is two solves.
    """

    def __init__(self, size: int, laplacian: Laplacian) -> None:
        self.stored: dict[int, int] = {}  # vertex: its class
        self.nearest: Ints = np.full(size, -1, np.int32)
        self._closeness: Floats = np.full(size, np.inf)
        self.laplacian = laplacian
        self._rows: dict[int, int] = {}  # class: its row of w
        self._w: Floats = np.zeros((0, size))
        self._updates: list[tuple[int, int, Floats]] = []
        self._members: dict[int, list[int]] = {}  # class: its stored vertices

    def predict(self, i: int) -> int:
        """The class of largest score, among those with a stored vertex; of two, the one stored first."""
        scores = self._scores(i).tolist()
        return max(self._members, key=lambda label: (scores[self._rows[label]], -self._rows[label]))

    def members(self, label: int) -> list[int]:
        """The stored vertices of a class, oldest first."""
        return self._members[label]

    def learn(self, i: int, label: int) -> None:
        if self.stored and self.predict(i) == label:
            return
        row = self._rows.setdefault(label, len(self._rows))
        self._w = grown(self._w, len(self._rows))
        column = self._column(i)
        if self.stored:
            j = self.nearest.item(i)
            difference = column - self._column(j)
            residual = -self._scores(i)
            residual[row] += 1
            step = residual / max(difference[i] - difference[j], 1e-12)
            _add_outer(self._w, step, difference)
            self._updates.append((i, j, step))
        self.stored[i] = label
        self._members.setdefault(label, []).append(i)
        _offer(self._closeness, self.nearest, column, i)

    def forget(self, v: int) -> Ints:
        """Drop a stored vertex and undo the updates it took part in, for one solve each.

        The vertices that were nearest to it go to its partners in those updates. They are returned.
        """
        label = self.stored.pop(v)
        self._members[label].remove(v)
        if not self._members[label]:
            del self._members[label]
        orphans = np.flatnonzero(self.nearest == v)
        self._closeness[orphans], self.nearest[orphans] = np.inf, -1
        undone = [update for update in self._updates if v in update[:2]]
        self._updates = [update for update in self._updates if v not in update[:2]]
        own = self._column(v)
        for i, j, step in undone:
            partner = i + j - v
            column = self._column(partner)
            _add_outer(self._w, -step, own - column if i == v else column - own)
            _offer(self._closeness, self.nearest, column, partner)
        if self.stored and not undone:
            oldest = next(iter(self.stored))
            _offer(self._closeness, self.nearest, self._column(oldest), oldest)
        if not self._updates:
            self._w[:] = 0
        return orphans

    def drop_class(self, label: int) -> None:
        """Remove the row of w of a class that no stored vertex has."""
        if (row := self._rows.pop(label, None)) is not None:
            self._rows = {other: place for place, other in enumerate(self._rows)}
            self._w = np.delete(self._w, row, axis=0)
            self._updates = [(i, j, np.delete(step, row) if row < len(step) else step) for i, j, step in self._updates]

    def state(self) -> dict[str, Any]:
        return {
            "laplacian": self.laplacian.state(),
            "stored": list(self.stored.items()),
            "classes": list(self._rows),
            "nearest": self.nearest,
            "closeness": self._closeness,
            "w": self._w[: len(self._rows)],
            "updates": self._updates,
        }

    @classmethod
    def restored(cls, state: dict[str, Any], labels: Ints, classes: int) -> "PounceComponent":
        """Take back a state, for vertices that have these labels out of so many classes. Raises `SnapshotError`."""
        what, size = "Pounce", len(labels)
        self = cls(0, Laplacian.restored(state["laplacian"], LIGHTEST, 2 * HEAVIEST))
        self._rows = {number(label, int, what, 0, classes - 1): row for row, label in enumerate(state["classes"])}
        require(len(self.laplacian) in (size, 2 * size - 1) and len(self._rows) == len(state["classes"]), what)
        for vertex, label in state["stored"]:
            held = labels[number(vertex, int, what, 0, size - 1)]
            require(held == number(label, int, what) and vertex not in self.stored, what)
            self.stored[vertex] = label
            self._members.setdefault(label, []).append(vertex)
        self.nearest = array(state["nearest"], np.int32, (size,), what)
        require(
            np.isin(self.nearest, list(self.stored) or [-1]).all() and self._members.keys() <= self._rows.keys(), what
        )
        self._closeness = array(state["closeness"], np.float64, (size,), what) if self.stored else np.full(size, np.inf)
        self._w = array(state["w"], np.float64, (len(self._rows), size), what, -_VAST, _VAST)
        for i, j, step in state["updates"]:
            require(type(i) is type(j) is int and i != j and i in self.stored and j in self.stored, what)
            require(len(array(step, np.float64, (None,), what, -_VAST, _VAST)) <= len(self._rows), what)
            self._updates.append((i, j, step))
        return self

    def _scores(self, i: int) -> Floats:
        j, w = self.nearest.item(i), self._w[: len(self._rows)]
        scores = w[:, i] - w[:, j]
        scores[self._rows[self.stored[j]]] += 1
        return scores

    def _column(self, i: int) -> Floats:
        return self.laplacian.potentials(i)[: len(self.nearest)]


@kernel
def _add_outer(w: Floats, step: Floats, difference: Floats) -> None:
    """Add the outer product of `step` and `difference` to w's first rows."""
    for row in range(len(step)):
        if step[row] != 0:
            for v in range(len(difference)):
                w[row, v] += step[row] * difference[v]


@kernel
def _offer(closeness: Floats, nearest: Ints, column: Floats, j: int) -> None:
    """Make j, whose kernel column is given, the nearest stored vertex wherever it is closer than the last."""
    for v in range(len(nearest)):
        candidate = column[j] - 2 * column[v]
        if candidate < closeness[v] or nearest[v] < 0:
            closeness[v], nearest[v] = candidate, j
