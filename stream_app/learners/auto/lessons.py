"""Which labels to learn from, so that the order in which they come does no harm.

A trial in a mixed stream is a fair example as it arrives. History is not, nor are trials that come one class after
another: they would teach that the class of the moment is always right. Their place is taken by labels drawn from all
those known now, each judged without its own label.
"""

from collections.abc import Iterator
from math import log
from typing import Any

import numpy as np

from stream_app.graph.arrays import Ints, grown
from stream_app.graph.draws import scrambled
from stream_app.stored import array, number

_REPEATS = 0.95  # how often a sorted stream is taken to repeat the last class, beyond chance
_SUSPECT, _CERTAIN = 6.0, 12.0  # logarithms of the odds that the stream is sorted
_MOST_REPLAYS = 4  # for one label
_FIRST_LABELS = 200  # the replays grow by one for each so many labels, since a few would be learned by heart
_REPLAYS_OF_A_CLASS = 2000  # while it grows e-fold


class Order:
    """Page's cumulative-sum test of whether the trials come sorted by class."""

    def __init__(self) -> None:
        self._last, self._odds = -1, 0.0

    def is_mixed(self, label: int, share: float) -> bool:
        """Take in a trial's class, and its share of the labels so far."""
        if label == self._last:
            self._odds = min(_CERTAIN, self._odds + log(1 - _REPEATS + _REPEATS / share))
        elif self._odds:
            self._odds = max(0.0, self._odds + log(1 - _REPEATS))
        self._last = label
        return self._odds < _SUSPECT

    def state(self) -> dict[str, Any]:
        return {"last": self._last, "odds": self._odds}

    def restore(self, state: dict[str, Any]) -> None:
        self._last = number(state["last"], int, "auto's last class", -1)
        self._odds = number(state["odds"], float, "auto's order of trials", 0, _CERTAIN)


class Roster:
    """The labelled vertices in their order of arrival, to draw from. One that has lost its label lingers a while."""

    def __init__(self, vertices: Ints) -> None:
        self.vertices: Ints = vertices.astype(np.int32)
        self.count, self.draws = len(vertices), 0

    def add(self, vertex: int, labels: Ints, labelled: int) -> None:
        if self.count > 2 * labelled + 16:
            listed = self.vertices[: self.count]
            distinct = listed[np.sort(np.unique(listed, return_index=True)[1])]
            self.vertices = distinct[labels[distinct] >= 0]
            self.count = len(self.vertices)
        if self.count == len(self.vertices):
            self.vertices = grown(self.vertices, self.count + 1)
        self.vertices[self.count] = vertex
        self.count += 1

    def draw(self, expected: float) -> Iterator[int]:
        """So many vertices on average, at random."""
        for _ in range(int(expected + self._random() / 2**53) if self.count else 0):
            yield self.vertices.item(self._random() % self.count)

    def state(self) -> dict[str, Any]:
        return {"vertices": self.vertices[: self.count], "draws": self.draws}

    def restore(self, state: dict[str, Any], slots: int) -> None:
        self.vertices = array(state["vertices"], np.int32, (None,), "auto's examples", 0, slots - 1).copy()
        self.count, self.draws = len(self.vertices), number(state["draws"], int, "auto's draws")

    def _random(self) -> int:
        self.draws += 1
        return scrambled(self.draws)


def replays(class_size: int, labelled: int) -> float:
    """How many known labels to study when a class gains one. A label that changes its class little needs few."""
    return min(_MOST_REPLAYS, 1 + labelled / _FIRST_LABELS, _REPLAYS_OF_A_CLASS / (class_size + 1))
