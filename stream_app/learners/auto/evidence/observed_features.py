"""What features say where labels change: the log odds of a network.

The features of an earlier moment are gone, so the network trains on each label as it comes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_app.graph.arrays import Floats, Ints, kernel, tight
from stream_app.graph.graph_arrays import GraphArrays
from stream_app.learners.auto.evidence.block import FirstWeight, positions
from stream_app.learners.auto.evidence.network_block import NetworkBlock, propose_all
from stream_app.learners.auto.evidence.site import Site
from stream_app.learners.auto.features.neighbourhood import FeatureArrays, feature_arrays
from stream_app.learners.auto.models import network
from stream_app.learners.auto.models.network import NEIGHBOURS_TO_JUDGE, NO_MEMBER, NetworkWeights

FIRST_WEIGHTS = {"network": FirstWeight(linked=0.7, alone=0.7, observed=0.7)}
COLUMN = positions(FIRST_WEIGHTS)

_STEPS = 2  # of training, on each label


class ObservedNetwork(NamedTuple):
    store: FeatureArrays
    weights: NetworkWeights


class ObservedFeatures(NetworkBlock):
    name = "features"
    first_weights = FIRST_WEIGHTS

    @staticmethod
    @tight
    def propose(
        arrays: ObservedNetwork,
        graph: GraphArrays,
        vertex: int,
        nearest: int,
        wanted: NDArray[np.bool_],
    ) -> None:
        propose_all(arrays.store, vertex, nearest, wanted)

    @staticmethod
    @kernel
    def fill(arrays: ObservedNetwork, site: Site, columns: Floats) -> None:
        store, weights = arrays
        log_odds = network.log_odds_at(weights, store, site.vertex, NEIGHBOURS_TO_JUDGE, NO_MEMBER)
        for row in range(len(columns)):
            label = site.candidates.classes[row]
            if 0 <= label < len(log_odds):
                columns[row, COLUMN.network] = log_odds[label]

    @staticmethod
    @tight
    def add_label(
        arrays: ObservedNetwork, graph: GraphArrays, vertex: int, label: int, labelled: Ints
    ) -> None:
        store, weights = arrays
        if label < len(weights.output_weights):
            for _ in range(_STEPS):
                weights.counters[network.STEPS] += 1
                seed = weights.counters[network.STEPS]
                network.train_at(weights, store, vertex, label, NO_MEMBER, seed)

    def arrays(self) -> ObservedNetwork:
        return ObservedNetwork(feature_arrays(self.graph), self.network.weights())
