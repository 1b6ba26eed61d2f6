"""What a learner is."""

from collections.abc import Sequence
from math import isnan
from typing import Any, ClassVar, NamedTuple

import numpy as np
from msgspec import Struct

from stream_app.events import Detail, Settings
from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.labelled import LabelledGraph

TOP = 5


class Guess(Struct, gc=False):
    """A predicted class, and the labelled vertex that weighed most.

    `top` has up to five pairs of a class and its probability, best first.
    """

    label: int
    source: int | None = None
    top: list[tuple[int, float]] | None = None


class Account(NamedTuple):
    """How a class came by its score: parts that add up to it, and labelled vertices by weight.

    The parts are named "prior", "graph", "features", "activity" and "time". One that does not apply
    is left out. The weightiest source is first. Any `details` of a part add up to it.
    """

    parts: dict[str, float]
    sources: list[tuple[int, float]]
    details: Sequence[Detail] = ()


class Run(NamedTuple):
    """Queries and first labels, in order. A query's label is -1."""

    vertices: Ints
    labels: Ints
    is_scored: Ints


class Guesses(NamedTuple):
    """Guesses at some vertices, in arrays that compiled code can fill.

    Each vertex has a row of its likeliest classes, padded with -1, and a row of their
    probabilities, which are NaN from a learner that gives none. `on_spine` is its nearest label on
    the spine: itself if it has one, or -1. `scores` are for `scored_class`, unless that is -1.
    """

    classes: Ints
    probabilities: Floats
    sources: Ints
    on_spine: Ints
    scores: Floats
    scored_class: int

    @classmethod
    def empty(cls, rows: int, top: int, scored_class: int) -> "Guesses":
        """Abstentions, with room for so many classes each."""
        return cls(
            np.full((rows, top), -1),
            np.full((rows, top), np.nan),
            np.full(rows, -1),
            np.full(rows, -1),
            np.zeros(rows),
            scored_class,
        )

    def view(self, rows: slice) -> "Guesses":
        """A stretch of the guesses, in the same memory."""
        return Guesses(
            self.classes[rows],
            self.probabilities[rows],
            self.sources[rows],
            self.on_spine[rows],
            self.scores[rows],
            self.scored_class,
        )

    def at(self, rows: Ints) -> list[Guess]:
        """Some of the guesses, as `predict` would give them."""
        guesses = []
        for classes, probabilities, source in zip(
            self.classes[rows].tolist(),
            self.probabilities[rows].tolist(),
            self.sources[rows].tolist(),
            strict=True,
        ):
            top = None
            if not isnan(probabilities[0]):
                top = [pair for pair in zip(classes, probabilities, strict=True) if pair[0] >= 0]
            guesses.append(Guess(classes[0], source if source >= 0 else None, top))
        return guesses


class Learner:
    """Predicts the classes of a graph's vertices. Only `predict` must be written.

    The graph holds the labels, and may hold some already when the learner is made. The engine
    answers for labelled vertices, abstains where a component has no label, and keeps the score.
    """

    reads_graph: ClassVar[bool] = True
    """If false, it is asked about every vertex once any has a label. An unknown vertex is -1."""
    has_confidence: ClassVar[bool] = False
    """Whether guesses carry `top`."""
    reads_features: ClassVar[bool] = False
    """If true, it is also asked about a vertex that has features and no label in reach."""
    follows_change: ClassVar[bool] = False
    """If true, then where labels change it is asked about labelled vertices too, and `learn` hears
    every label with no `forget` before it. Any other learner answers with the latest label.
    """
    reads_history: ClassVar[bool] = False
    """If true, then where labels change the graph keeps their `history`."""
    slow: bool = False
    """Whether a trial may take milliseconds, and so should stay off a worker's event loop."""

    def __init__(self, graph: LabelledGraph) -> None:
        self.graph = graph

    @property
    def score_is_probability(self) -> bool:
        """Whether `score` is the chance of the class, and not just something to rank by."""
        return self.has_confidence and not self.graph.knows_one_class

    @property
    def scores_every_vertex(self) -> bool:
        """If true, it is also asked about a vertex with no label in reach."""
        return False

    @property
    def judges_by_activity(self) -> bool:
        """If true, a vertex's activity, or its lack of any, serves as features do."""
        return False

    @property
    def can_run(self) -> bool:
        """Whether `run` may be called, as the graph's settings now are."""
        return False

    def catch_up(self) -> None:
        """Called on a learner that is new and not restored, to learn from the labels so far."""

    def predict(self, vertex: int) -> Guess:
        """Guess the class of an unlabelled vertex, or -1 to abstain.

        This must change no later guess.
        """
        raise NotImplementedError

    def score(self, vertex: int, label: int) -> float:
        """From 0 to 1, how strongly an unlabelled vertex is taken to be of a class.

        This must change no later guess.
        """
        guess = self.predict(vertex)
        return dict(guess.top).get(label, 0.0) if guess.top else float(guess.label == label)

    def predict_and_score(self, vertex: int, label: int) -> tuple[Guess, float]:
        """What `predict` and `score` give. Override it if the two can share their work."""
        return self.predict(vertex), self.score(vertex, label)

    def probabilities(self, vertex: int) -> dict[int, float]:
        """What a guess's `top` would hold, by class, if it had no limit.

        The classes that are left out share the rest evenly.
        """
        return dict(self.predict(vertex).top or ())

    def explain(self, vertex: int, label: int) -> Account:
        """Why `score` gives what it does."""
        source = self.predict(vertex).source
        part = "graph" if self.reads_graph else "prior"
        return Account({part: self.score(vertex, label)}, [] if source is None else [(source, 1.0)])

    def guess_many(self, vertices: Ints, scored_class: int) -> Guesses:
        """What `predict` gives each vertex, and `score` unless the class is -1."""
        guesses = Guesses.empty(len(vertices), TOP, scored_class)
        for row, vertex in enumerate(vertices.tolist()):
            guess = self.predict(vertex)
            for place, (label, probability) in enumerate((guess.top or [])[:TOP]):
                guesses.classes[row, place] = label
                guesses.probabilities[row, place] = probability
            guesses.classes[row, 0] = guess.label
            guesses.sources[row] = -1 if guess.source is None else guess.source
        if scored_class >= 0:
            guesses.scores[:] = self.score_many(vertices, scored_class)
        return guesses

    def run(self, run: Run) -> Guesses:
        """In one compiled loop: guess before each event, and learn and set each label.

        The scores are for the graph's positive class.
        """
        raise NotImplementedError

    def score_many(self, vertices: Ints, label: int) -> Floats:
        """What `score` gives each vertex."""
        return np.array([self.score(vertex, label) for vertex in vertices.tolist()], float)

    def hints(self, label: int) -> list[Floats]:
        """Quantities for every vertex that are cheap to get and go with its score.

        They guide a large ranking.
        """
        return []

    def learn(self, vertex: int, label: int, trial: bool) -> None:
        """Called just before an unlabelled vertex takes a label.

        `trial` is false for history and corrections.
        """

    def forget(self, vertex: int) -> None:
        """Called just before a vertex loses its label: by withdrawal, by removal, or as half of a
        correction.
        """

    def labels_changed(self) -> None:
        """Called once the graph has taken or lost the label that `learn` or `forget` announced."""

    def settings_changed(self, before: Settings) -> None:
        """Called on a learner that goes on under new settings, which the graph now has."""

    def graph_changed(self, rebuilt: bool) -> None:
        """Called after an update that changed the graph, and after a rebuild."""

    def features_changed(self, vertex: int) -> None:
        """Called after a vertex's features have changed."""

    def vertex_leaving(self, vertex: int) -> None:
        """Called just before a vertex is removed, once it has no label.

        Its number will be given to another.
        """

    def class_leaving(self, label: int) -> None:
        """Called just before the number of a class that no vertex holds is given to a new class."""

    def warnings(self) -> list[str]:
        """What a user should know about the data so far. This is asked several times a second."""
        return []

    def state(self) -> Any:
        """What a new learner on the same graph would lack, as numbers, text, lists, dicts and numpy
        arrays.
        """

    def restore(self, state: Any) -> None:
        """Take back what `state` gave, or raise `SnapshotError` if it could not have given that."""

    def refit(self, state: Any) -> None:
        """Called in place of `restore` with what `state` gave in a release that answered otherwise.

        A built-in learner keeps only the facts in it, and fits itself again.
        """
        self.restore(state)
