"""What features say where labels are cases: a network's log odds for a case against any vertex.

The network reads no labels. A vertex is judged by the member that never learned from it, so a
known case looks just like an unknown one.
"""

from typing import Any, NamedTuple

import numpy as np

from stream_app.graph.arrays import Floats, Ints, kernel
from stream_app.graph.draws import scrambled
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto.evidence.block import FirstWeight, positions
from stream_app.learners.auto.evidence.network_block import NetworkBlock
from stream_app.learners.auto.evidence.site import Site
from stream_app.learners.auto.features.neighbourhood import FeatureArrays, feature_arrays
from stream_app.learners.auto.models import network
from stream_app.learners.auto.models.network import NEIGHBOURS_TO_JUDGE, NetworkWeights
from stream_app.learners.auto.models.network_store import NetworkStore
from stream_app.stored import array, number

FIRST_WEIGHTS = {"network": FirstWeight(0.5)}
COLUMN = positions(FIRST_WEIGHTS)

OTHER, CASE = range(2)  # the network's classes
_STEPS_PER_NEW_CASE = 12
_STEPS_PER_CASE = 2  # at each fit
_MOST_STEPS = 16_000
_STEPS_AT_A_TIME = 500
_WORK_PER_STEP = 8000


class CaseNetwork(NamedTuple):
    store: FeatureArrays
    weights: NetworkWeights


@kernel
def _train(arrays: CaseNetwork, cases: Ints, others: Ints, steps: int) -> None:
    """Every third example is a case."""
    for _ in range(steps):
        arrays.weights.counters[network.STEPS] += 1
        step = arrays.weights.counters[network.STEPS]
        label = CASE if step % 3 == 0 else OTHER
        drawn_from = cases if label == CASE else others
        vertex = drawn_from[scrambled(step) % len(drawn_from)]
        held_out = network.held_out_member(vertex)
        network.train_at(arrays.weights, arrays.store, vertex, label, held_out, step)


class CaseFeatures(NetworkBlock):
    name = "features"
    first_weights = FIRST_WEIGHTS

    def __init__(self, graph: LabelledGraph) -> None:
        super().__init__(graph)
        self.network = NetworkStore(graph, classes=2)
        self._cases: Ints = np.zeros(0, np.int32)
        self._others: Ints = np.zeros(0, np.int32)
        self._steps_left = 0

    @staticmethod
    @kernel
    def fill(arrays: CaseNetwork, site: Site, columns: Floats) -> None:
        store, weights = arrays
        member = network.held_out_member(site.vertex)
        log_odds = network.log_odds_at(weights, store, site.vertex, NEIGHBOURS_TO_JUDGE, member)
        columns[0, COLUMN.network] = log_odds[CASE] - log_odds[OTHER]

    def arrays(self) -> CaseNetwork:
        return CaseNetwork(feature_arrays(self.graph, with_labels=False), self.network.weights())

    def fit_to_cases(self, cases: Ints, others: Ints, case_rate: float) -> None:
        if len(cases) and len(others):
            new_cases = len(np.setdiff1d(cases, self._cases))
            steps = _STEPS_PER_NEW_CASE * new_cases + _STEPS_PER_CASE * len(cases)
            self._steps_left = min(_MOST_STEPS, self._steps_left + steps)
            self._cases = cases.astype(np.int32)
            self._others = others.astype(np.int32)

    def train_step(self) -> int:
        steps = min(self._steps_left, _STEPS_AT_A_TIME)
        if steps:
            self._steps_left -= steps
            _train(self.arrays(), self._cases, self._others, steps)
        return _WORK_PER_STEP * steps

    def state(self) -> dict[str, Any]:
        sample = {"cases": self._cases, "others": self._others, "steps_left": self._steps_left}
        return super().state() | sample

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        what = "auto's sample of cases"
        last_vertex = len(self.graph.names) - 1
        self._cases = array(state["cases"], np.int32, (None,), what, 0, last_vertex).copy()
        self._others = array(state["others"], np.int32, (None,), what, 0, last_vertex).copy()
        most = _MOST_STEPS if len(self._cases) and len(self._others) else 0
        self._steps_left = number(state["steps_left"], int, what, most=most)

    def hints(self, label: int) -> list[Floats]:
        return [self.network.hints(CASE)]

    def class_leaving(self, label: int) -> None:
        """The network's classes are not the graph's."""
