"""How common a class is: overall, and among the vertices of about this degree."""

from typing import Any

import numpy as np

from stream_app.graph.adjacency import DEGREE
from stream_app.graph.arrays import Floats, Ints, grown, kernel, tight
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto.softmax import CLASS
from stream_app.stored import array

NAME = "commonness"
FIRST_WEIGHTS = {"overall": 0.05, "at this degree": 0.2}

BANDS = 32  # of degree: a vertex's band is the whole part of log₂(degree + 1)
BAND_PRIOR = 5  # labels' worth of belief that a band is like the whole graph


class Bands:
    """The labelled vertices, counted by class and by the band of their degree when they were labelled."""

    def __init__(self, graph: LabelledGraph) -> None:
        self._graph = graph
        self.of_vertex: Ints
        self.counts: Ints
        self._count(np.log2(graph.adjacency.rows[np.flatnonzero(graph.labels >= 0), DEGREE] + 1).astype(np.int8))

    def grow(self) -> None:
        """Make room for the graph's vertices and classes."""
        self.of_vertex = grown(self.of_vertex, len(self._graph.labels))
        self.counts = grown(self.counts, len(self._graph.class_sizes))

    def remove(self, vertex: int) -> None:
        self.counts[self._graph.labels[vertex], self.of_vertex[vertex]] -= 1

    @staticmethod
    def memory(classes: int) -> int:
        return 4 * BANDS * classes

    def state(self) -> Any:
        return self.of_vertex[np.flatnonzero(self._graph.labels >= 0)]

    def restore(self, state: Any) -> None:
        self._count(array(state, np.int8, (int(self._graph.class_sizes.sum()),), "auto's bands", 0, BANDS - 1))

    def _count(self, bands: Ints) -> None:
        labels = self._graph.labels
        self.of_vertex = np.zeros(len(labels), np.int8)
        self.of_vertex[labels >= 0] = bands
        self.counts = np.zeros((len(self._graph.class_sizes), BANDS), np.int32)
        np.add.at(self.counts, (labels[labels >= 0], bands), 1)


@kernel
def fill(table: Floats, at: int, sizes: Ints, counts: Ints, degree: int, hidden_label: int, hidden_band: int) -> Floats:
    """The logarithms of the class's share, and of its share in the band over that. Return each row's share.

    `sizes` already leaves out the hidden label, if there is one, and `counts` does not.
    """
    band, present, total, band_total = int(np.log2(degree + 1)), 0, 0, 0
    hidden_label = hidden_label if hidden_band == band else -1
    for label in range(len(sizes)):
        present += sizes[label] > 0
        total += sizes[label]
        band_total += counts[label, band] - (label == hidden_label)
    shares, rest, band_rest = np.zeros(len(table)), float(total), float(band_total)
    for row in range(len(table)):
        label = int(table[row, CLASS])
        if label >= 0:
            size, band_size = float(sizes[label]), float(counts[label, band] - (label == hidden_label))
        else:
            size, band_size = rest / -label, band_rest / -label
        rest, band_rest = rest - size, band_rest - band_size
        shares[row] = (size + 1) / (total + present)
        table[row, at] = np.log(shares[row])
        table[row, at + 1] = np.log((band_size / shares[row] + BAND_PRIOR) / (band_total + BAND_PRIOR))
    return shares


@tight
def count(of_vertex: Ints, counts: Ints, vertex: int, degree: int, label: int) -> None:
    """Count a label in its vertex's band."""
    band = of_vertex[vertex] = int(np.log2(degree + 1))
    counts[label, band] += 1
