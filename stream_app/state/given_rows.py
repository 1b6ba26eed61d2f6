"""The rows that a Python caller gives in batches, which a server may later find in a file.

Only those that would count twice are remembered: interactions, and labels that change. A batch
costs no more than its own size, since the batches are joined only when the graph is saved.
"""

from collections import deque

import numpy as np

from stream_app.graph.arrays import Floats
from stream_app.graph.edges import EdgeList
from stream_app.state import intake, new_rows
from stream_app.state.intake import Hashes, Intake, TakenRows


class _Batches:
    """The keys of the latest batch, and of as many earlier ones as there is room for."""

    def __init__(self) -> None:
        self._batches: deque[Hashes] = deque()
        self._rows = 0

    def add(self, keys: Hashes) -> None:
        if not len(keys):
            return
        self._batches.append(keys)
        self._rows += len(keys)
        while self._rows - len(keys) > intake.EARLIER_ROWS:
            self._rows -= len(self._batches.popleft())

    def joined(self) -> Hashes:
        return np.concatenate([np.empty(0, np.uint64), *self._batches])


class GivenRows:
    """Takes the batches for the parts of one file, in their order."""

    def __init__(self) -> None:
        self._vertices = _Batches()
        self._interactions = _Batches()
        self._observations = _Batches()

    def add_interactions(self, edges: EdgeList) -> None:
        assert edges.interactions is not None
        vertex_keys = new_rows.hash_each(edges.ids)
        ends = vertex_keys[edges.sources], vertex_keys[edges.targets]
        self._vertices.add(vertex_keys)
        self._interactions.add(new_rows.interaction_keys(*ends, edges.interactions))

    def add_observations(self, labels: list[tuple[str, str]], times: Floats) -> None:
        self._observations.add(new_rows.label_event_keys(labels, times))

    def as_intake(self) -> Intake:
        keys_by_kind = {
            "vertices": self._vertices.joined(),
            "interactions": new_rows.distinguish_repeats(self._interactions.joined()),
            "label events": new_rows.distinguish_repeats(self._observations.joined()),
        }
        return {
            kind: TakenRows().updated(keys, np.zeros(len(keys)))
            for kind, keys in keys_by_kind.items()
            if len(keys)
        }
