"""The learner `majority`: the baseline that ignores the graph."""

from sortedcontainers import SortedList

from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.base import Guess, Learner


class Majority(Learner):
    """Predict the class with the most labelled vertices.

    Of two classes that are equally large, the one that appeared first wins. A learner that does no
    better than this has gained nothing from the graph.

    Here e is predicted red, although its only neighbour is blue:

    >>> from spinestream import Predictor
    >>> model = Predictor(zip("abcd", "bcde"), learners=["majority"])
    >>> model.learn_many({"a": "red", "b": "red", "d": "blue"})
    >>> model.predict_one("e")
    'red'
    """

    reads_graph = False

    def __init__(self, graph: LabelledGraph) -> None:
        super().__init__(graph)
        # Pairs of (-size, class), so that the largest class sorts first.
        self._ranking = SortedList(
            (-size, label) for label, size in enumerate(graph.class_sizes.tolist()) if size
        )

    def predict(self, vertex: int) -> Guess:
        _, largest_class = self._ranking[0]
        return Guess(largest_class)

    def learn(self, vertex: int, label: int, trial: bool) -> None:
        self._resize_class(label, +1)

    def forget(self, vertex: int) -> None:
        self._resize_class(self.graph.labels.item(vertex), -1)

    def _resize_class(self, label: int, change: int) -> None:
        """Rank a class by the size that it is about to have in the graph."""
        old_size = self.graph.class_sizes.item(label)
        new_size = old_size + change
        self._ranking.discard((-old_size, label))
        self._ranking.add((-new_size, label))
