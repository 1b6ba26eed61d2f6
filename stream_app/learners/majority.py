"""The baseline that ignores the graph."""

from sortedcontainers import SortedList

from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.base import Guess, Learner


class Majority(Learner):
    """Predict the class with the most labelled vertices; of two, the one that appeared first."""

    reads_graph = False

    def __init__(self, graph: LabelledGraph) -> None:
        super().__init__(graph)
        self._ranking = SortedList((-size, label) for label, size in enumerate(graph.class_sizes.tolist()) if size)

    def predict(self, vertex: int) -> Guess:
        return Guess(self._ranking[0][1])

    def learn(self, vertex: int, label: int, trial: bool) -> None:
        self._move(label, +1)

    def forget(self, vertex: int) -> None:
        self._move(self.graph.labels.item(vertex), -1)

    def _move(self, label: int, step: int) -> None:
        size = self.graph.class_sizes.item(label)
        self._ranking.discard((-size, label))
        self._ranking.add((-size - step, label))
