"""The classifier's examples where labels change: each label as it comes, at its own time.

Nothing can be replayed, since the graph of an earlier moment is gone. History teaches the weights
only where it is a vertex's next label, because a first load may come in any order, such as class
by class.
"""

from typing import Any

import numpy as np

from stream_app.graph.arrays import Ints, tight
from stream_app.learners.auto.classifier import Classifier, ClassifierArrays, study
from stream_app.learners.auto.evidence.dispatch import add_label_to_each
from stream_app.learners.auto.models.linear import Drift

_NO_VERTICES = np.zeros(0, np.int32)


class Observations:
    """Trains a classifier whose labels change. It keeps nothing of its own."""

    DRIFT = Drift(first_variance=1.0, per_example=5e-5)

    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self._graph = classifier.graph

    def learn(self, vertex: int, label: int, trial: bool) -> None:
        time = self._graph.observed_at
        arrays = self._classifier.arrays()
        is_example = trial or self._graph.label_history().is_next_label(vertex, time)
        if is_example and arrays.label_counts[label]:
            table = self._classifier.table(vertex, time)
            study(arrays, table, label, 1.0)
        _add_label(arrays, vertex, label, _NO_VERTICES)

    def catch_up(self) -> None:
        pass

    def forget(self, vertex: int) -> None:
        pass

    def features_changed(self, vertex: int) -> None:
        pass

    def state(self) -> Any:
        pass

    def restore(self, state: Any) -> None:
        pass


@tight
def _add_label(classifier: ClassifierArrays, vertex: int, label: int, labelled: Ints) -> None:
    add_label_to_each(classifier.blocks, (classifier.graph, vertex, label, labelled))
