"""What features say where labels last: the log odds of a network, and of naive Bayes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_app.graph.arrays import Floats, Ints, grown, kernel, tight
from stream_app.graph.draws import scrambled
from stream_app.graph.feature_rows import COUNT, START
from stream_app.graph.graph_arrays import GraphArrays
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto.evidence.block import FirstWeight, positions
from stream_app.learners.auto.evidence.network_block import NetworkBlock, propose_all
from stream_app.learners.auto.evidence.site import Site
from stream_app.learners.auto.features.inputs import inputs_of
from stream_app.learners.auto.features.neighbourhood import (
    FeatureArrays,
    feature_arrays,
    neighbourhood_of,
)
from stream_app.learners.auto.models import naive_bayes, network
from stream_app.learners.auto.models.naive_bayes import ColumnCounts
from stream_app.learners.auto.models.network import NetworkWeights

FIRST_WEIGHTS = {
    "network": FirstWeight(linked=0.5, alone=0.5),
    "categories": FirstWeight(linked=0.8, alone=0.8),
    "words": FirstWeight(linked=0.8, alone=0.8),
    "neighbours_words": FirstWeight(linked=1.0, alone=1.0),
    "words_two_steps_away": FirstWeight(linked=0.3, alone=0.3),
}
COLUMN = positions(FIRST_WEIGHTS)

_STEPS = 6  # of training, for a usual label
_MOST_STEPS = 8 * _STEPS
_FIRST_LABELS = 200  # up to about so many, each label gets more steps


class FeatureModels(NamedTuple):
    store: FeatureArrays
    weights: NetworkWeights
    counts: ColumnCounts


@tight
def _train(arrays: FeatureModels, labelled: Ints, newest_label: int, steps: int) -> None:
    """Train on labelled vertices, half drawn evenly and half mostly from the recent.

    The last of them is about to get `newest_label`, unless that is -1.
    """
    weights = arrays.weights
    for _ in range(steps):
        weights.counters[network.STEPS] += 1
        draw = scrambled(weights.counters[network.STEPS])
        age = draw / 2**53
        if draw % 2:
            age = age * age * age
        vertex = labelled[len(labelled) - 1 - int(len(labelled) * age)]
        label = arrays.store.labels[vertex]
        if vertex == labelled[-1] and newest_label >= 0:
            label = newest_label
        if 0 <= label < len(weights.output_weights):
            held_out = network.held_out_member(vertex)
            network.train_at(weights, arrays.store, vertex, label, held_out, draw)


class LabelFeatures(NetworkBlock):
    """Only the network is stored. The counts of naive Bayes follow from the graph."""

    name = "features"
    first_weights = FIRST_WEIGHTS

    def __init__(self, graph: LabelledGraph) -> None:
        super().__init__(graph)
        self._store = graph.feature_store()
        self._counts = ColumnCounts(np.zeros((0, 0), np.int32), np.zeros((0, 2), np.int64))
        for vertex in np.flatnonzero(graph.labels >= 0).tolist():
            self._count(self._store.columns_of(vertex), graph.labels.item(vertex), 1)

    @staticmethod
    @tight
    def propose(
        arrays: FeatureModels,
        graph: GraphArrays,
        vertex: int,
        nearest: int,
        wanted: NDArray[np.bool_],
    ) -> None:
        propose_all(arrays.store, vertex, nearest, wanted)

    @staticmethod
    @kernel
    def fill(arrays: FeatureModels, site: Site, columns: Floats) -> None:
        store = arrays.store
        vertex = site.vertex
        around = neighbourhood_of(store, vertex, network.NEIGHBOURS_TO_JUDGE, vertex)
        # A labelled vertex is judged by the member that has not learned from it.
        member = network.held_out_member(vertex) if store.labels[vertex] >= 0 else network.NO_MEMBER
        log_odds = network.log_odds(arrays.weights, inputs_of(store, around, site.hidden), member)
        log_lifts = naive_bayes.log_lifts(arrays.counts, store, around)
        for row in range(len(columns)):
            label = site.candidates.classes[row]
            if 0 <= label < len(log_odds):
                columns[row, COLUMN.network] = log_odds[label]
                columns[row, COLUMN.categories] = log_lifts[naive_bayes.CATEGORIES, label]
                columns[row, COLUMN.words] = log_lifts[naive_bayes.WORDS, label]
                columns[row, COLUMN.neighbours_words] = log_lifts[naive_bayes.NEAR_WORDS, label]
                columns[row, COLUMN.words_two_steps_away] = log_lifts[naive_bayes.FAR_WORDS, label]

    @staticmethod
    @tight
    def add_label(
        arrays: FeatureModels, graph: GraphArrays, vertex: int, label: int, labelled: Ints
    ) -> None:
        """Count the label and train. Rare classes, and the first labels, get more steps."""
        store = arrays.store
        start = store.rows[vertex, START]
        own_columns = store.columns[start : start + store.rows[vertex, COUNT]]
        naive_bayes.count(arrays.counts, own_columns, label, 1)

        classes = len(arrays.counts.totals)
        if label >= classes:
            return
        class_size = arrays.counts.totals[label, naive_bayes.VERTICES]
        if class_size < len(labelled):
            rarity = max(0.5, len(labelled) / (class_size + 1) / classes)
            steps = min(_MOST_STEPS, _STEPS * (rarity + _FIRST_LABELS / len(labelled)))
            _train(arrays, labelled, label, int(steps + 0.5))

    def arrays(self) -> FeatureModels:
        store = feature_arrays(self.graph)
        return FeatureModels(store, self.network.weights(), self._grown_counts())

    def train(self, labelled: Ints, labels: int) -> None:
        _train(self.arrays(), labelled, -1, _STEPS * labels)

    def forget(self, vertex: int) -> None:
        self._count(self._store.columns_of(vertex), self.graph.labels.item(vertex), -1)

    def features_changed(self, vertex: int) -> None:
        label = self.graph.labels.item(vertex)
        if label >= 0:
            self._count(self._store.previous, label, -1)
            self._count(self._store.columns_of(vertex), label, 1)
        super().features_changed(vertex)

    def _count(self, columns: Ints, label: int, change: int) -> None:
        naive_bayes.count(self._grown_counts(), columns, label, change)

    def _grown_counts(self) -> ColumnCounts:
        holders, totals = self._counts
        new_classes = self.network.classes - len(totals)
        if new_classes > 0:
            holders = np.pad(holders, ((0, 0), (0, new_classes)))
            totals = np.pad(totals, ((0, new_classes), (0, 0)))
        self._counts = ColumnCounts(grown(holders, len(self._store.keys)), totals)
        return self._counts
