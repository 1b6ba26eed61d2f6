"""What a learner is."""

from typing import Any, ClassVar

from msgspec import Struct

from stream_app.graph.labelled import LabelledGraph

TOP = 5


class Guess(Struct, gc=False):
    """A predicted class, the labelled vertex that weighed most, and up to five (class, probability), best first."""

    label: int
    source: int | None = None
    top: list[tuple[int, float]] | None = None


class Learner:
    """Predicts the classes of a graph's vertices. Only `predict` must be written.

    The graph holds the labels, and may hold some already when the learner is made. The engine answers for labelled
    vertices, abstains where a component has no label, and keeps the score.
    """

    reads_graph: ClassVar[bool] = True
    """If false, `predict` is asked about every vertex once any has a label; an unknown vertex is -1."""
    has_confidence: ClassVar[bool] = False
    """Whether guesses carry `top`."""
    slow: ClassVar[bool] = False
    """Whether a trial may take milliseconds, and so should stay off a worker's event loop."""

    def __init__(self, graph: LabelledGraph) -> None:
        self.graph = graph

    def predict(self, vertex: int) -> Guess:
        """Guess the class of an unlabelled vertex. This must change no later guess."""
        raise NotImplementedError

    def learn(self, vertex: int, label: int, trial: bool) -> None:
        """Called just before an unlabelled vertex takes a label. `trial` is false for history and corrections."""

    def forget(self, vertex: int) -> None:
        """Called just before a vertex loses its label: by withdrawal, by removal, or as half of a correction."""

    def graph_changed(self, rebuilt: bool) -> None:
        """Called after an update that changed the graph, and after a rebuild."""

    def state(self) -> Any:
        """What a new learner on the same graph would lack, as numbers, text, lists, dicts and numpy arrays."""

    def restore(self, state: Any) -> None:
        """Take back what `state` gave."""

    @staticmethod
    def memory(vertices: int, edges: int, classes: int) -> int:
        """The bytes needed beyond the graph's own."""
        return 0
