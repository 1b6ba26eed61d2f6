"""The evidence of features where labels stay: a network's, and a tally's."""

from typing import Any, NamedTuple

import numpy as np

from stream_app.graph.arrays import Floats, Ints, kernel, tight
from stream_app.graph.draws import scrambled
from stream_app.graph.features import COUNT, START
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto.features import network, tally
from stream_app.learners.auto.features.inputs import inputs_of
from stream_app.learners.auto.features.network import STEPS, Weights
from stream_app.learners.auto.features.view import Sources, sources_of, view_of
from stream_app.learners.auto.features.weights import LISTED, Network

_KINDS = len(network.FIRST_WEIGHTS) + len(tally.FIRST_WEIGHTS)
_STEPS = 6  # of training, for a usual label
_FIRST_LABELS = 200  # up to about so many, each label gets more steps


class Described(NamedTuple):
    """The features, the network's weights, and the tally's counts and totals."""

    sources: Sources
    weights: Weights
    counts: Ints
    totals: Ints


class FeatureEvidence:
    """Only the network has a state: the tally follows from the graph."""

    FIRST_WEIGHTS = np.array([*network.FIRST_WEIGHTS.values(), *tally.FIRST_WEIGHTS.values()])

    def __init__(self, graph: LabelledGraph) -> None:
        self._graph, self._store, self._tally = graph, graph.feature_store(), tally.Tally()
        self.network = Network()
        for vertex in np.flatnonzero(graph.labels >= 0).tolist():
            self._count(self._store.columns_of(vertex), graph.labels.item(vertex), 1)

    def arrays(self) -> Described:
        graph, counted = self._graph, self._grown_tally()
        weights = self.network.weights(len(self._store.keys), len(graph.classes))
        return Described(sources_of(graph, graph.labels), weights, counted.counts, counted.totals)

    def practise(self, roster: Ints) -> None:
        """Train the network a little further on the labelled vertices."""
        _practise(self.arrays(), roster, -1, _STEPS)

    def forget(self, vertex: int) -> None:
        self._count(self._store.columns_of(vertex), self._graph.labels.item(vertex), -1)

    def features_changed(self, vertex: int) -> None:
        if (label := self._graph.labels.item(vertex)) >= 0:
            self._count(self._store.previous, label, -1)
            self._count(self._store.columns_of(vertex), label, 1)
        self.network.features_changed(self._graph)

    def memory(self) -> int:
        columns, classes = len(self._store.keys), min(len(self._graph.classes), LISTED)
        return self.network.memory(columns, classes) + 8 * columns * classes

    def state(self) -> dict[str, Any]:
        return self.network.state(len(self._store.keys), len(self._graph.classes))

    def restore(self, state: dict[str, Any]) -> None:
        self.network.restore(state, len(self._store.keys), len(self._graph.classes))

    def _grown_tally(self) -> tally.Tally:
        self._tally.grow(len(self._store.keys), min(len(self._graph.classes), LISTED))
        return self._tally

    def _count(self, columns: Ints, label: int, change: int) -> None:
        counted = self._grown_tally()
        tally.count(counted.counts, counted.totals, columns, label, change)


@kernel
def judge(features: Described, vertex: int, hidden: int) -> Floats:
    """A row of evidence for each class that is listed. A labelled vertex is judged as if it had no label."""
    sources, table = features.sources, np.zeros((len(features.totals), _KINDS))
    view, own = view_of(sources, vertex, network.JUDGED_ON, vertex), sources.labels[vertex]
    member = network.kept_from(vertex) if own >= 0 else -1
    network.fill(table, features.weights, inputs_of(sources, view, vertex, hidden), member)
    tally.fill(table, 1, sources, view, features.counts, features.totals, own, sources.rows[vertex, COUNT])
    return table


@tight
def take_in(features: Described, roster: Ints, label: int) -> None:
    """Learn the label that the roster's last vertex is about to get. Rare classes, and the first labels, count more."""
    sources, totals = features.sources, features.totals
    start, count = sources.rows[roster[-1], START], sources.rows[roster[-1], COUNT]
    tally.count(features.counts, totals, sources.columns[start : start + count], label, np.int64(1))  # type: ignore[arg-type]
    labelled, size = len(roster), totals[label, tally.VERTICES] if label < len(totals) else len(roster)
    if size < labelled:
        effort = max(0.5, labelled / (size + 1) / len(totals)) + _FIRST_LABELS / labelled
        _practise(features, roster, label, int(0.5 + _STEPS * min(8, effort)))


@tight
def _practise(features: Described, roster: Ints, newest_label: int, steps: int) -> None:
    """Train on examples of which half are drawn evenly from all, and half mostly from the recent."""
    sources, weights = features.sources, features.weights
    for _ in range(steps):
        weights.counters[STEPS] += 1
        draw = scrambled(weights.counters[STEPS])
        share = draw / 2**53
        vertex = np.int64(roster[len(roster) - 1 - int(len(roster) * (share * share * share if draw % 2 else share))])
        label = np.int64(newest_label if vertex == roster[-1] and newest_label >= 0 else sources.labels[vertex])
        if 0 <= label < len(weights.mix):
            network.study(weights, sources, vertex, label, network.kept_from(vertex), draw)  # type: ignore[arg-type]
