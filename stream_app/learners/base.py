"""What a learner is."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from msgspec import Struct

from stream_app.events import Settings
from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.labelled import LabelledGraph

TOP = 5


class Guess(Struct, gc=False):
    """A predicted class, the labelled vertex that weighed most, and up to five (class, probability), best first."""

    label: int
    source: int | None = None
    top: list[tuple[int, float]] | None = None


class Account(NamedTuple):
    """How a class came by its score: parts that add up to it, and labelled vertices by their weight, largest first.

    The parts are named "prior", "graph", "features" and "time"; one that does not apply is left out.
    """

    parts: dict[str, float]
    sources: list[tuple[int, float]]


class Run(NamedTuple):
    """Queries and first labels, in order. A query's label is -1, and `trials` is 0 for a label that is history.

    `scoring` is the class whose scores are wanted, or -1.
    """

    vertices: Ints
    labels: Ints
    trials: Ints
    scoring: int = -1


class Guesses(NamedTuple):
    """A row for each of some vertices: the likeliest classes, padded with -1, and their chances; the weightiest label,
    and the nearest on the spine. A row of -1 is an abstention, and a labelled vertex is its own source.
    """

    classes: Ints
    chances: Floats
    sources: Ints
    on_spine: Ints
    scores: Floats

    @classmethod
    def empty(cls, rows: int, top: int = TOP) -> "Guesses":
        return cls(
            np.full((rows, top), -1), np.zeros((rows, top)), np.full(rows, -1), np.full(rows, -1), np.zeros(rows)
        )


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
    reads_features: ClassVar[bool] = False
    """If true, it is also asked about a vertex that has features and no label in reach, once any vertex has a label."""
    follows_change: ClassVar[bool] = False
    """If true, then under `changing` it is asked about labelled vertices too, and `learn` hears every label, with no
    `forget` before it. Any other learner answers with the vertex's latest label."""
    revision: ClassVar[int] = 1
    """Goes up when a release changes the learner's answers. It is stored with the state, and named in each answer."""

    def __init__(self, graph: LabelledGraph) -> None:
        self.graph = graph

    @classmethod
    def form(cls, settings: Settings, revision: int) -> "type[Learner]":
        """The class that does this learner's work on a graph with those settings, under that revision of the engine."""
        return cls

    def succeed(self, earlier: "Learner | None") -> None:
        """Called on a learner that is new and not restored, with any other form of it that it replaces."""

    def predict(self, vertex: int) -> Guess:
        """Guess the class of an unlabelled vertex. This must change no later guess."""
        raise NotImplementedError

    def score(self, vertex: int, label: int) -> float:
        """From 0 to 1, how strongly an unlabelled vertex is taken to be of a class. This must change no later guess."""
        guess = self.predict(vertex)
        return dict(guess.top).get(label, 0.0) if guess.top else float(guess.label == label)

    def explain(self, vertex: int, label: int) -> Account:
        """Why `score` gives what it does."""
        source, part = self.predict(vertex).source, "graph" if self.reads_graph else "prior"
        return Account({part: self.score(vertex, label)}, [] if source is None else [(source, 1.0)])

    def predict_many(self, vertices: Ints) -> tuple[Ints, Floats]:
        """The class that `predict` gives each vertex, and its probability, which is NaN if there is none."""
        guesses = [self.predict(vertex) for vertex in vertices.tolist()]
        chances = [guess.top[0][1] if guess.top else np.nan for guess in guesses]
        return np.array([guess.label for guess in guesses], np.int32), np.array(chances, float)

    def score_many(self, vertices: Ints, label: int) -> Floats:
        """What `score` gives each vertex."""
        return np.array([self.score(vertex, label) for vertex in vertices.tolist()], float)

    def hints(self, label: int) -> list[Floats]:
        """Quantities for every vertex that are cheap to get and go with its score. They guide a large ranking."""
        return []

    def learn(self, vertex: int, label: int, trial: bool) -> None:
        """Called just before an unlabelled vertex takes a label. `trial` is false for history and corrections."""

    def forget(self, vertex: int) -> None:
        """Called just before a vertex loses its label: by withdrawal, by removal, or as half of a correction."""

    def graph_changed(self, rebuilt: bool) -> None:
        """Called after an update that changed the graph, and after a rebuild."""

    def features_changed(self, vertex: int) -> None:
        """Called after a vertex's features have changed."""

    def vertex_leaving(self, vertex: int) -> None:
        """Called just before a vertex is removed, once it has no label. Its number will be given to another."""

    def class_leaving(self, label: int) -> None:
        """Called just before the number of a class that no vertex holds is given to a new class."""

    def warnings(self) -> list[str]:
        """What a user should know about the data so far. This is asked several times a second."""
        return []

    def state(self) -> Any:
        """What a new learner on the same graph would lack, as numbers, text, lists, dicts and numpy arrays."""

    def restore(self, state: Any) -> None:
        """Take back what `state` gave, or raise `SnapshotError` if it could not have given that."""

    @staticmethod
    def memory(vertices: int, edges: int, classes: int) -> int:
        """The bytes needed beyond the graph's own."""
        return 0

    def feature_memory(self) -> int:
        """The further bytes that it holds now for the graph's features."""
        return 0
