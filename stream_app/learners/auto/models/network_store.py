"""Keeping a network's weights in step with a graph's columns and classes, and storing them."""

from typing import Any

import numpy as np

from stream_app.graph.arrays import Floats, Ints, grown, kernel
from stream_app.graph.feature_rows import COUNT, HOLDERS
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto.features.inputs import CLASSES_READ, FIRST_CLASS_KEY, key_count
from stream_app.learners.auto.features.neighbourhood import FeatureArrays, feature_arrays
from stream_app.learners.auto.models import network
from stream_app.learners.auto.models.network import MOST_ROWS, WIDTH, NetworkWeights
from stream_app.stored import array, number, require

MOST_CLASSES = 256  # for which features speak


class NetworkStore:
    """A network with an output for each of the graph's classes, or for a fixed number of them.

    The numbers of columns and classes are used again, so one that goes is unlearned.
    """

    def __init__(self, graph: LabelledGraph, classes: int | None = None) -> None:
        self._graph = graph
        self._fixed_classes = classes
        self._weights = NetworkWeights(
            row_of=np.zeros(0, np.int32),
            input_weights=np.zeros((0, WIDTH), np.float32),
            input_squared_gradients=np.zeros(0, np.float32),
            output_weights=np.zeros((0, WIDTH), np.float32),
            output_squared_gradients=np.zeros(0, np.float32),
            class_counts=np.zeros(0),
            counters=np.array([1, 0]),  # row 0 stays zero, for the inputs that have none
        )

    @property
    def classes(self) -> int:
        return self._fixed_classes or min(len(self._graph.classes), MOST_CLASSES)

    def weights(self) -> NetworkWeights:
        """The weights, with room for the graph's columns and classes."""
        old = self._weights
        keys = self._keys()
        rows = min(keys + 1, MOST_ROWS)
        if len(old.row_of) < keys or len(old.input_weights) < rows:
            self._weights = old._replace(
                row_of=grown(old.row_of, keys),
                input_weights=grown(old.input_weights, rows),
                input_squared_gradients=grown(old.input_squared_gradients, rows),
            )
        new_classes = range(len(old.output_weights), self.classes)
        if new_classes:
            self._weights = self._weights._replace(
                output_weights=np.pad(old.output_weights, ((0, len(new_classes)), (0, 0))),
                output_squared_gradients=np.pad(
                    old.output_squared_gradients, (0, len(new_classes))
                ),
                class_counts=np.pad(old.class_counts, (0, len(new_classes))),
            )
            for label in new_classes:
                self.reset_class(label)
        return self._weights

    def hints(self, label: int) -> Floats:
        """Each vertex's log odds for a class, going by its own features alone."""
        store = feature_arrays(self._graph)
        return _own_log_odds(self.weights(), store, len(self._graph.names), label)

    def features_changed(self) -> None:
        store = self._graph.feature_store()
        if len(store.previous):
            self._reset_columns(store.previous[store.usage[store.previous, HOLDERS] == 0])

    def vertex_leaving(self, vertex: int) -> None:
        store = self._graph.feature_store()
        if store.has(vertex):
            columns = store.columns_of(vertex)
            self._reset_columns(columns[store.usage[columns, HOLDERS] == 1])

    def reset_class(self, label: int) -> None:
        weights = self._weights
        if label >= len(weights.output_weights):
            return
        network.randomise(weights.output_weights[label], -1 - label, network.FIRST_SIZE)
        weights.output_squared_gradients[label] = 0
        weights.class_counts[label] = 0
        if label < CLASSES_READ:
            network.reset_input(weights, FIRST_CLASS_KEY + 2 * label)
            network.reset_input(weights, FIRST_CLASS_KEY + 2 * label + 1)

    def state(self) -> dict[str, Any]:
        weights = self.weights()
        rows = weights.counters.item(network.ROWS)
        return {
            "row_of": weights.row_of[: self._keys()],
            "input_weights": weights.input_weights[:rows],
            "input_squared_gradients": weights.input_squared_gradients[:rows],
            "output_weights": weights.output_weights,
            "output_squared_gradients": weights.output_squared_gradients,
            "class_counts": weights.class_counts,
            "steps": weights.counters.item(network.STEPS),
        }

    def restore(self, state: dict[str, Any]) -> None:
        what = "auto's network"

        def checked(name: str, dtype: Any, shape: tuple[int | None, ...], *bounds: float) -> Any:
            return array(state[name], dtype, shape, what, *bounds).copy()

        input_weights = checked("input_weights", np.float32, (None, WIDTH), -1e6, 1e6)
        rows = len(input_weights)
        row_of = checked("row_of", np.int32, (self._keys(),), 0, rows - 1)
        require(rows <= MOST_ROWS and np.count_nonzero(row_of) == rows - 1, what)
        self._weights = NetworkWeights(
            row_of,
            input_weights,
            checked("input_squared_gradients", np.float32, (rows,), 0),
            checked("output_weights", np.float32, (self.classes, WIDTH), -1e6, 1e6),
            checked("output_squared_gradients", np.float32, (self.classes,), 0),
            checked("class_counts", np.float64, (self.classes,), 0, 1e6),
            np.array([rows, number(state["steps"], int, what)]),
        )

    def _keys(self) -> int:
        return key_count(len(self._graph.feature_store().keys))

    def _reset_columns(self, columns: Ints) -> None:
        for column in columns.tolist():
            end = min(key_count(column + 1), len(self._weights.row_of))
            for key in range(key_count(column), end):
                network.reset_input(self._weights, key)


@kernel
def _own_log_odds(
    weights: NetworkWeights, store: FeatureArrays, vertices: int, label: int
) -> Floats:
    """How far the network favours a class over the mean class, without reading a neighbour."""
    leads = np.zeros(vertices)
    if label >= len(weights.output_weights):
        return leads
    for vertex in range(vertices):
        if store.rows[vertex, COUNT]:
            log_odds = network.log_odds_at(weights, store, vertex, 0, network.NO_MEMBER)
            for other in range(len(log_odds)):
                leads[vertex] += (log_odds[label] - log_odds[other]) / len(log_odds)
    return leads
