"""How much commoner a class is among the labelled vertices of about this degree than overall."""

from typing import Any, NamedTuple

import numpy as np

from stream_app.graph.adjacency import DEGREE
from stream_app.graph.arrays import Floats, Ints, grown, tight
from stream_app.graph.graph_arrays import GraphArrays
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto.evidence.block import Block, FirstWeight, positions
from stream_app.learners.auto.evidence.site import Site
from stream_app.stored import array

FIRST_WEIGHTS = {"log_lift": FirstWeight(linked=0.2)}
COLUMN = positions(FIRST_WEIGHTS)

BANDS = 32  # of degree: a vertex's band is the whole part of log₂(degree + 1)
FEW_LABELS = 8
PRIOR_LABELS = 5  # labels' worth of belief that a band is like the whole graph


class BandCounts(NamedTuple):
    """Each labelled vertex's band when it was labelled, and the labels by class and band."""

    bands: Ints
    counts: Ints


@tight
def _band(graph: GraphArrays, vertex: int) -> int:
    return int(np.log2(graph.rows[vertex, DEGREE] + 1))


class DegreePrior(Block):
    name = "degree"
    first_weights = FIRST_WEIGHTS
    _bands: Ints
    _counts: Ints

    def __init__(self, graph: LabelledGraph) -> None:
        super().__init__(graph)
        degrees = graph.adjacency.rows[np.flatnonzero(graph.labels >= 0), DEGREE]
        self._count(np.log2(degrees + 1).astype(np.int8))

    @staticmethod
    @tight
    def fill(arrays: BandCounts, site: Site, columns: Floats) -> None:
        band = _band(site.graph, site.vertex)
        hidden_label = -1
        if site.hidden >= 0 and arrays.bands[site.hidden] == band:
            hidden_label = site.graph.labels[site.hidden]
        # Among many, a vertex's own label biases the count little. Taken out, it would leave a
        # mark by which the trees could read it.
        is_own = hidden_label >= 0 and site.hidden == site.vertex
        if is_own and arrays.counts[hidden_label, band] > FEW_LABELS:
            hidden_label = -1

        in_band = 0
        for label in range(len(arrays.counts)):
            count = arrays.counts[label, band] - (label == hidden_label)
            if count:
                columns[site.candidates.rows[label], COLUMN.log_lift] += count
                in_band += count
        for row in range(len(columns)):
            count = columns[row, COLUMN.log_lift] / max(1, -site.candidates.classes[row])
            lift = (count / site.candidates.priors[row] + PRIOR_LABELS) / (in_band + PRIOR_LABELS)
            columns[row, COLUMN.log_lift] = np.log(lift)

    @staticmethod
    @tight
    def add_label(
        arrays: BandCounts, graph: GraphArrays, vertex: int, label: int, labelled: Ints
    ) -> None:
        band = _band(graph, vertex)
        arrays.bands[vertex] = band
        arrays.counts[label, band] += 1

    def arrays(self) -> BandCounts:
        self._bands = grown(self._bands, len(self.graph.labels))
        self._counts = grown(self._counts, len(self.graph.class_sizes))
        return BandCounts(self._bands, self._counts)

    def forget(self, vertex: int) -> None:
        self._counts[self.graph.labels[vertex], self._bands[vertex]] -= 1

    def state(self) -> Any:
        return self._bands[np.flatnonzero(self.graph.labels >= 0)]

    def restore(self, state: Any) -> None:
        shape = (self.graph.labelled_count,)
        self._count(array(state, np.int8, shape, "auto's bands", 0, BANDS - 1))

    def _count(self, bands: Ints) -> None:
        """Start from the bands of the labelled vertices."""
        labels = self.graph.labels
        self._bands = np.zeros(len(labels), np.int8)
        self._bands[labels >= 0] = bands
        self._counts = np.zeros((len(self.graph.class_sizes), BANDS), np.int32)
        np.add.at(self._counts, (labels[labels >= 0], bands), 1)
