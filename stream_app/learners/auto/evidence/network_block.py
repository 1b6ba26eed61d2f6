"""What the blocks that hold a network of features have in common."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_app.graph.arrays import Floats, tight
from stream_app.graph.feature_rows import COUNT
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto.evidence.block import Block
from stream_app.learners.auto.features.neighbourhood import FeatureArrays
from stream_app.learners.auto.models.network_store import MOST_CLASSES, NetworkStore


class NetworkBlock(Block):
    """A block that applies once the graph has features, and keeps a network in step with them."""

    part = "features"

    def __init__(self, graph: LabelledGraph) -> None:
        super().__init__(graph)
        self.network = NetworkStore(graph)

    @classmethod
    def applies_to(cls, graph: LabelledGraph) -> bool:
        return graph.features is not None

    def hints(self, label: int) -> list[Floats]:
        return [self.network.hints(label)]

    def features_changed(self, vertex: int) -> None:
        self.network.features_changed()

    def vertex_leaving(self, vertex: int) -> None:
        self.network.vertex_leaving(vertex)

    def class_leaving(self, label: int) -> None:
        self.network.reset_class(label)

    def state(self) -> dict[str, Any]:
        return self.network.state()

    def restore(self, state: dict[str, Any]) -> None:
        self.network.restore(state)


@tight
def propose_all(store: FeatureArrays, vertex: int, nearest: int, wanted: NDArray[np.bool_]) -> None:
    """Features can speak for any class, if the vertex has some or has a label in reach."""
    if nearest >= 0 or store.rows[vertex, COUNT]:
        for label in range(min(len(wanted), MOST_CLASSES)):
            wanted[label] = True
