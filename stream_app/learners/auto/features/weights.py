"""Keeping a network's weights in step with a graph's columns and classes, and storing them."""

from typing import Any

import numpy as np

from stream_app.graph.arrays import Floats, Ints, grown, kernel
from stream_app.graph.features import COUNT, HOLDERS
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto.features import network
from stream_app.learners.auto.features.inputs import FIRST_COLUMN_KEY, FIRST_LABEL_KEY, KEYS_OF_A_COLUMN, LABELS_SEEN
from stream_app.learners.auto.features.network import MOST_ROWS, ROWS, STEPS, WIDTH, Weights
from stream_app.learners.auto.features.view import Sources, sources_of
from stream_app.stored import array, number, require

LISTED = 256  # classes for which features speak
_STEPS_ON_ONE = 2


class Network:
    """The weights, grown when they are asked for. A column's number is used again, so one that goes is unlearned."""

    def __init__(self) -> None:
        rows, effort = np.zeros((0, WIDTH), np.float32), np.zeros(0, np.float32)
        self._weights = Weights(np.zeros(0, np.int32), rows, effort, rows, effort, np.zeros(0), np.array([1, 0]))
        self._room = -1, -1

    def weights(self, columns: int, classes: int) -> Weights:
        if self._room != (columns, classes):
            row_of, inner, inner_effort, *_, counters = self._weights
            by_class: tuple[Any, ...] = self._weights[3:-1]
            keys, had, listed = _keys(columns), len(by_class[0]), min(classes, LISTED)
            inner, inner_effort = grown(inner, min(keys + 1, MOST_ROWS)), grown(inner_effort, min(keys + 1, MOST_ROWS))
            outer, effort, mix = (each if had == listed else grown(each, listed)[:listed].copy() for each in by_class)
            self._weights = Weights(grown(row_of, keys), inner, inner_effort, outer, effort, mix, counters)
            self._room = columns, classes
            for label in range(had, listed):
                self.class_leaving(label)
        return self._weights

    def hints(self, graph: LabelledGraph, label: int, classes: int) -> Floats:
        """Each vertex's log odds for a class, going by its own features alone."""
        weights = self.weights(len(graph.feature_store().keys), classes)
        return own_odds(weights, sources_of(graph, graph.labels), len(graph.names), label)

    def odds(self, graph: LabelledGraph, vertex: int) -> Floats:
        """A column with each class's log odds at a vertex."""
        odds = np.zeros((len(graph.classes), 1))
        weights = self.weights(len(graph.feature_store().keys), len(graph.classes))
        odds[:LISTED] = network.odds_at(weights, sources_of(graph, graph.labels), vertex, network.JUDGED_ON, -1)
        return odds

    def observe(self, graph: LabelledGraph, vertex: int, label: int) -> None:
        """Train on a vertex's features as they are now, where labels change and no example can be drawn again."""
        weights = self.weights(len(graph.feature_store().keys), len(graph.classes))
        for _ in range(_STEPS_ON_ONE if label < LISTED else 0):
            weights.counters[STEPS] += 1
            network.study(weights, sources_of(graph, graph.labels), vertex, label, -1, weights.counters.item(STEPS))

    def features_changed(self, graph: LabelledGraph) -> None:
        store = graph.feature_store()
        if len(store.previous):
            self._unlearn(store.previous[store.usage[store.previous, HOLDERS] == 0])

    def vertex_leaving(self, graph: LabelledGraph, vertex: int) -> None:
        columns = (store := graph.feature_store()).columns_of(vertex)
        self._unlearn(columns[store.usage[columns, HOLDERS] == 1])

    def class_leaving(self, label: int) -> None:
        weights = self._weights
        if label < len(weights.outer):
            network.scatter(weights.outer[label], -1 - label, network.FIRST_SIZE)
            weights.outer_effort[label] = weights.mix[label] = 0
            for key in range(2 * (label < LABELS_SEEN)):
                network.begin(weights, FIRST_LABEL_KEY + 2 * label + key)

    @staticmethod
    def memory(columns: int, classes: int) -> int:
        return 8 * _keys(columns) + 12 * WIDTH * (min(_keys(columns), MOST_ROWS) + min(classes, LISTED))

    def state(self, columns: int, classes: int) -> dict[str, Any]:
        weights = self.weights(columns, classes)
        rows, steps = weights.counters[[ROWS, STEPS]].tolist()
        used = {"row_of": _keys(columns), "inner": rows, "inner_effort": rows}
        return {name: getattr(weights, name)[: used.get(name)] for name in Weights._fields[:-1]} | {"steps": steps}

    def restore(self, state: dict[str, Any], columns: int, classes: int) -> None:
        what, listed, keys = "auto's network", min(classes, LISTED), _keys(columns)
        inner = array(state["inner"], np.float32, (None, WIDTH), what, -1e6, 1e6)
        row_of = array(state["row_of"], np.int32, (keys,), what, 0, len(inner) - 1)
        require(len(inner) <= MOST_ROWS and np.count_nonzero(row_of) == len(inner) - 1, what)
        self._weights = Weights(
            row_of.copy(),
            inner.copy(),
            array(state["inner_effort"], np.float32, (len(inner),), what, 0).copy(),
            array(state["outer"], np.float32, (listed, WIDTH), what, -1e6, 1e6).copy(),
            array(state["outer_effort"], np.float32, (listed,), what, 0).copy(),
            array(state["mix"], np.float64, (listed,), what, 0, 1e6).copy(),
            np.array([len(inner), number(state["steps"], int, what)]),
        )
        self._room = -1, -1

    def _unlearn(self, columns: Ints) -> None:
        for column in columns.tolist():
            for key in range(_keys(column), min(_keys(column + 1), len(self._weights.row_of))):
                network.begin(self._weights, key)


def _keys(columns: int) -> int:
    return FIRST_COLUMN_KEY + KEYS_OF_A_COLUMN * columns


@kernel
def own_odds(weights: Weights, sources: Sources, vertices: int, label: int) -> Floats:
    """For each vertex, how far the network favours a class over the mean of all, without reading a neighbour."""
    leads = np.zeros(vertices)
    for vertex in range(vertices if label < len(weights.outer) else 0):
        if sources.rows[vertex, COUNT]:
            odds = network.odds_at(weights, sources, vertex, 0, -1)
            for other in range(len(odds)):
                leads[vertex] += (odds[label, 0] - odds[other, 0]) / len(odds)
    return leads
