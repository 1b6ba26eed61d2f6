"""What features say when only positives are known: a network's log odds for a positive against any other vertex."""

from typing import Any

import numpy as np

from stream_app.graph.arrays import Floats, Ints, kernel
from stream_app.graph.draws import scrambled
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto.features import network
from stream_app.learners.auto.features.network import Weights
from stream_app.learners.auto.features.view import Sources, sources_of
from stream_app.learners.auto.features.weights import Network

FIRST_WEIGHT = 0.5
_STEPS_EACH, _MOST_STEPS = 24, 16_000  # for each positive
_CLASSES = 2  # the others, and the positives


class Likeness:
    """A vertex is judged by the member that never learned from it, so a known positive looks like an unknown one."""

    def __init__(self, graph: LabelledGraph) -> None:
        self._graph, self.network = graph, Network()
        self._no_labels: Ints = np.zeros(0, np.int32)

    def train(self, vertices: Ints, positive: Ints) -> None:
        """Start afresh on a sample, in which both sorts are found."""
        self.network = Network()
        steps = min(_MOST_STEPS, _STEPS_EACH * int(positive.sum()))
        _train(*self._arrays(), vertices[positive > 0], vertices[positive == 0], steps)

    def odds(self, vertices: Ints) -> Floats:
        return _odds(*self._arrays(), vertices)

    def hints(self) -> Floats:
        return self.network.hints(self._graph, 1, _CLASSES)

    def memory(self) -> int:
        return Network.memory(self._columns(), _CLASSES) + self._no_labels.nbytes

    def state(self) -> dict[str, Any]:
        return self.network.state(self._columns(), _CLASSES)

    def restore(self, state: dict[str, Any]) -> None:
        self.network.restore(state, self._columns(), _CLASSES)

    def _columns(self) -> int:
        return len(self._graph.feature_store().keys)

    def _arrays(self) -> tuple[Weights, Sources]:
        if len(self._no_labels) < len(self._graph.labels):
            self._no_labels = np.full(len(self._graph.labels), -1, np.int32)
        return self.network.weights(self._columns(), _CLASSES), sources_of(self._graph, self._no_labels)


@kernel
def _train(weights: Weights, sources: Sources, positives: Ints, others: Ints, steps: int) -> None:
    """Every third example is a positive."""
    for step in range(steps):
        label = int(step % 3 == 0)
        vertex = positives[scrambled(step) % len(positives)] if label else others[scrambled(step) % len(others)]
        network.study(weights, sources, vertex, label, network.kept_from(vertex), step)


@kernel
def _odds(weights: Weights, sources: Sources, vertices: Ints) -> Floats:
    odds = np.empty(len(vertices))
    for k, vertex in enumerate(vertices):
        both = network.odds_at(weights, sources, vertex, network.JUDGED_ON, network.kept_from(vertex))
        odds[k] = both[1, 0] - both[0, 0]
    return odds
