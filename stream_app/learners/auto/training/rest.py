"""When `auto` need not follow each change of a graph on which interactions go on."""

from typing import Any

from stream_app.graph.labelled import LabelledGraph
from stream_app.stored import number

# In changes to the graph, of which a payment makes about six.
_LONGEST = 4096
_CHANGES_PER_INTERACTION = 1 / 4  # so far, which keeps a rest to a small share of the stream
_WORK_PER_CHANGE = 150_000  # of a fit under way, which so takes about 2 ms of each payment


class Rest:
    """With no fit under way, the next look at whether one is due can wait for a while. And after
    each slice of a fit comes a short rest, in which the answers that it held up can catch up.

    A label ends a rest, and so does anything that changes the columns of evidence. So a rest
    delays no more than a fit, and compiled runs can take the events within it.
    """

    def __init__(self, graph: LabelledGraph) -> None:
        self._graph = graph
        self._until = 0  # a version of the graph
        self._names_then = self._names()

    @property
    def changes_left(self) -> int:
        """How many more changes the graph can take and still be within the rest."""
        left = self._until - self._graph.version - 1
        return left if left >= 0 and self._names_then == self._names() else -1

    def begin(self, after_work: float | None = None) -> None:
        """Rest after so much work on a fit that goes on, or else until it is time to look again."""
        graph = self._graph
        length = min(_LONGEST, int(_CHANGES_PER_INTERACTION * graph.interactions))
        if after_work is not None:
            length = min(length, int(after_work / _WORK_PER_CHANGE))
        self._until = graph.version + length
        self._names_then = self._names()

    def end(self) -> None:
        self._until = 0

    def state(self) -> Any:
        return self._until if self.changes_left >= 0 else 0

    def restore(self, state: Any) -> None:
        self._until = number(state, int, "auto's rest")
        self._names_then = self._names()

    def _names(self) -> tuple[int, ...]:
        """This moves with the relations and the edge features, and when a column is dropped."""
        activity = self._graph.activity
        store = self._graph.features
        if activity is None:
            return ()
        dropped = -1 if store is None else store.renamed
        return len(activity.relations), len(activity.feature_names), activity.is_timed, dropped
