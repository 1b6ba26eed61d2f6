"""The Pounce algorithm on one fixed, connected graph, for any number of classes.

Herbster, "Exploiting Cluster-Structure to Predict the Labeling of a Graph", ALT 2008. The names
are the paper's: K is the kernel, which inverts the Laplacian; r(i, j) = K_ii + K_jj − 2 K_ij is the
effective resistance; y_i is the indicator vector of the class of vertex i.
"""

from typing import Any

import numpy as np

from stream_app.graph.arrays import Floats, Ints, grown, kernel
from stream_app.graph.laplacian import Laplacian
from stream_app.graph.resistance import HEAVIEST, LIGHTEST
from stream_app.stored import array, number, require

_MIN_RESISTANCE = 1e-12  # keeps an update finite where a resistance rounds to zero
_MAX_STORED_VALUE = 1e200  # a saved state with a larger entry of w is damaged

Update = tuple[int, int, Floats]
"""A mistake (i, j, step), which added step · (K_i − K_j) to w. `step` has an entry for each row."""


class PounceComponent:
    """A function w on the vertices with a row for each class, and the *stored* vertices.

    The first labelled vertex is stored, and so is each one on which a mistake is made.

    1. To predict at i, find the stored vertex j of least resistance r(i, j).
    2. Predict the class with the largest entry of s = y_j + w_i − w_j.
    3. On a mistake, add (y_i − s) / r(i, j) · (K_i − K_j) to w, and store i.

    The matrix K is never formed. Each vertex remembers its nearest stored vertex, so a prediction
    is a look-up, and a mistake solves for two columns of K.
    """

    def __init__(self, size: int, laplacian: Laplacian) -> None:
        self.laplacian = laplacian
        self.stored: dict[int, int] = {}  # the class of each stored vertex
        self.nearest: Ints = np.full(size, -1, np.int32)  # j for each vertex i
        # r(i, j) − K_ii for each vertex i. K_ii is the same for every j, so it is never computed.
        self._distance: Floats = np.full(size, np.inf)
        self._w: Floats = np.zeros((0, size))
        self._rows: dict[int, int] = {}  # the row of w of each class
        self._members: dict[int, list[int]] = {}  # the stored vertices of each class
        self._updates: list[Update] = []  # kept so that `forget` can undo them

    def predict(self, i: int) -> int:
        """The class of largest score, among those that have a stored vertex.

        Of two classes with equal scores, the one that was stored first wins.
        """
        scores = self._scores(i).tolist()
        return max(self._members, key=lambda label: (scores[self._rows[label]], -self._rows[label]))

    def members(self, label: int) -> list[int]:
        """The stored vertices of a class, oldest first."""
        return self._members[label]

    def learn(self, i: int, label: int) -> None:
        """If the prediction at i is wrong, correct w and store i."""
        if self.stored and self.predict(i) == label:
            return
        row = self._rows.setdefault(label, len(self._rows))
        self._w = grown(self._w, len(self._rows))
        column = self._kernel_column(i)
        if self.stored:
            j = self.nearest.item(i)
            difference = column - self._kernel_column(j)
            resistance = max(difference[i] - difference[j], _MIN_RESISTANCE)
            residual = -self._scores(i)
            residual[row] += 1
            step = residual / resistance
            _add_outer_product(self._w, step, difference)
            self._updates.append((i, j, step))
        self._store(i, label)
        _update_nearest(self._distance, self.nearest, column, i)

    def forget(self, vertex: int) -> Ints:
        """Drop a stored vertex, and undo the updates that it took part in, for one solve each.

        Return the vertices whose nearest stored vertex it was. Each now has the nearest of its
        partners in those updates or, if it had none, the oldest stored vertex.
        """
        label = self.stored.pop(vertex)
        self._members[label].remove(vertex)
        if not self._members[label]:
            del self._members[label]

        orphans = np.flatnonzero(self.nearest == vertex)
        self._distance[orphans] = np.inf
        self.nearest[orphans] = -1

        undone = [update for update in self._updates if vertex in update[:2]]
        self._updates = [update for update in self._updates if vertex not in update[:2]]
        own_column = self._kernel_column(vertex)
        for i, j, step in undone:
            partner = j if i == vertex else i
            partner_column = self._kernel_column(partner)
            difference = own_column - partner_column if i == vertex else partner_column - own_column
            _add_outer_product(self._w, -step, difference)
            _update_nearest(self._distance, self.nearest, partner_column, partner)
        if self.stored and not undone:
            oldest = next(iter(self.stored))
            _update_nearest(self._distance, self.nearest, self._kernel_column(oldest), oldest)
        if not self._updates:
            self._w[:] = 0  # clears what rounding has left
        return orphans

    def drop_class(self, label: int) -> None:
        """Remove the row of w of a class that no stored vertex has."""
        row = self._rows.pop(label, None)
        if row is None:
            return
        self._rows = {other: new_row for new_row, other in enumerate(self._rows)}
        self._w = np.delete(self._w, row, axis=0)
        # A step from before the class was first stored has no entry for it.
        self._updates = [
            (i, j, np.delete(step, row) if row < len(step) else step)
            for i, j, step in self._updates
        ]

    def state(self) -> dict[str, Any]:
        return {
            "laplacian": self.laplacian.state(),
            "stored": list(self.stored.items()),
            "classes": list(self._rows),
            "nearest": self.nearest,
            "closeness": self._distance,
            "w": self._w[: len(self._rows)],
            "updates": self._updates,
        }

    @classmethod
    def restored(cls, state: dict[str, Any], labels: Ints, classes: int) -> "PounceComponent":
        """Take back what `state` gave, or raise `SnapshotError`.

        `labels` holds the class of each vertex, and `classes` is how many classes there are.
        """
        what = "Pounce"
        size = len(labels)
        limit = _MAX_STORED_VALUE
        laplacian = Laplacian.restored(state["laplacian"], LIGHTEST, 2 * HEAVIEST)
        require(len(laplacian) in (size, 2 * size - 1), what)  # without or with the support tree
        self = cls(size, laplacian)

        for row, label in enumerate(state["classes"]):
            self._rows[number(label, int, what, 0, classes - 1)] = row
        require(len(self._rows) == len(state["classes"]), what)

        for vertex, label in state["stored"]:
            present_label = labels[number(vertex, int, what, 0, size - 1)]
            require(present_label == number(label, int, what), what)
            require(vertex not in self.stored and label in self._rows, what)
            self._store(vertex, label)

        self.nearest = array(state["nearest"], np.int32, (size,), what)
        require(np.isin(self.nearest, list(self.stored) or [-1]).all(), what)
        if self.stored:
            self._distance = array(state["closeness"], np.float64, (size,), what)
        self._w = array(state["w"], np.float64, (len(self._rows), size), what, -limit, limit)

        for i, j, step in state["updates"]:
            require(type(i) is int and type(j) is int and i != j, what)
            require(i in self.stored and j in self.stored, what)
            array(step, np.float64, (None,), what, -limit, limit)
            require(len(step) <= len(self._rows), what)
            self._updates.append((i, j, step))
        return self

    def _store(self, vertex: int, label: int) -> None:
        self.stored[vertex] = label
        self._members.setdefault(label, []).append(vertex)

    def _scores(self, i: int) -> Floats:
        """s = y_j + w_i − w_j, with an entry for each row of w."""
        j = self.nearest.item(i)
        w = self._w[: len(self._rows)]
        scores = w[:, i] - w[:, j]
        scores[self._rows[self.stored[j]]] += 1
        return scores

    def _kernel_column(self, i: int) -> Floats:
        """K_i at the graph's own vertices, without the support tree's. This takes one solve."""
        return self.laplacian.potentials(i)[: len(self.nearest)]


@kernel
def _add_outer_product(w: Floats, step: Floats, difference: Floats) -> None:
    """Add the outer product of `step` and `difference` to the first rows of w."""
    for row in range(len(step)):
        if step[row] != 0:
            for i in range(len(difference)):
                w[row, i] += step[row] * difference[i]


@kernel
def _update_nearest(distance: Floats, nearest: Ints, column: Floats, j: int) -> None:
    """Make j the nearest stored vertex wherever it is nearer than the last. `column` is K_j."""
    for i in range(len(nearest)):
        distance_to_j = column[j] - 2 * column[i]
        if distance_to_j < distance[i] or nearest[i] < 0:
            distance[i] = distance_to_j
            nearest[i] = j
