"""The rules by which a graph answers about a vertex. Nothing here changes anything.

`is_asked` says whether the learner is consulted, and `answer` makes the answer from what it said.
A query and a compiled run go through these two. `ask_many` does the same to whole columns, and a
test holds it to `ask`.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from stream_app.events import Basis
from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners import Guess, Learner
from stream_app.learners.base import Guesses

LabelsByLearner = dict[str, str | None]

NO_GUESS = Guess(-1)
_BATCH = 100_000  # vertices whose guesses are held at a time


class Subject(Struct, gc=False):
    """The vertex asked about, or -1 for an unknown one, as it stood at the time.

    `label` is its own, or -1. `reaches_label` says whether its component has any.
    """

    vertex: int
    label: int
    reaches_label: bool
    has_features: bool

    @classmethod
    def now(cls, graph: LabelledGraph, vertex: int) -> "Subject":
        if vertex < 0:
            return cls(vertex, -1, False, False)
        has_features = graph.features is not None and graph.features.has(vertex)
        reaches_label = graph.spine.reaches_label(vertex)
        return cls(vertex, graph.labels.item(vertex), reaches_label, has_features)


class Answer(Struct, gc=False):
    """One learner's answer. A label of -1 is none, and the score is for the positive class."""

    label: int
    basis: Basis
    source: int | None = None
    top: list[tuple[int, float]] | None = None
    score: float | None = None


class AnswerColumns(NamedTuple):
    """Many vertices' answers. A label of -1 is none, as is a confidence or a score of NaN."""

    labels: Ints
    confidences: Floats
    scores: Floats


def repeats_label(graph: LabelledGraph, learner: Learner, subject: Subject) -> bool:
    """Whether a vertex has a label, and the learner's answer is simply that."""
    if subject.label < 0:
        return False
    predicts_change = learner.follows_change or not learner.reads_graph
    return not (graph.settings.rules.labels_change and predicts_change)


def is_asked(graph: LabelledGraph, learner: Learner, subject: Subject) -> bool:
    """Whether a learner is consulted about a vertex. It needs something to go on."""
    if repeats_label(graph, learner, subject):
        return False
    if subject.reaches_label:
        return True
    if not graph.labelled_count:
        return False
    if learner.scores_every_vertex or not graph.settings.rules.predicts_labels:
        return subject.vertex >= 0
    return not learner.reads_graph or _has_features_for(learner, subject)


def answer(
    graph: LabelledGraph, learner: Learner, subject: Subject, guess: Guess, score: float | None
) -> Answer:
    """The answer, given the learner's guess and score; NO_GUESS and None if it was not asked."""
    if repeats_label(graph, learner, subject):
        return _own_label(graph, learner, subject)
    if guess.label < 0 and score is None:
        return Answer(-1, "none")
    by_features = not subject.reaches_label and _has_features_for(learner, subject)
    basis: Basis = "features" if by_features else "graph"
    if guess.label < 0 or not graph.settings.rules.predicts_labels:
        return Answer(-1, basis, score=score)
    top = guess.top if guess.top and not graph.knows_one_class else None
    source = guess.source if guess.source is not None and guess.source >= 0 else None
    return Answer(guess.label, basis, source, top, score)


def ask(graph: LabelledGraph, learner: Learner, subject: Subject, scored: bool = False) -> Answer:
    """Answer for one vertex. If `scored` and the graph has a positive class, give its score too."""
    if not is_asked(graph, learner, subject):
        return answer(graph, learner, subject, NO_GUESS, None)
    vertex = subject.vertex
    positive = graph.positive_class
    wants_label = graph.settings.rules.predicts_labels
    wants_score = scored and graph.settings.positive is not None
    if wants_label and wants_score and positive >= 0:
        guess, positive_score = learner.predict_and_score(vertex, positive)
        return answer(graph, learner, subject, guess, float(positive_score))
    guess = learner.predict(vertex) if wants_label else NO_GUESS
    own_score = _learner_score(learner, vertex, positive) if wants_score else None
    return answer(graph, learner, subject, guess, own_score)


def ask_many(graph: LabelledGraph, learner: Learner, vertices: Ints) -> AnswerColumns:
    """What `ask` gives each of some vertices, with scores. The learner is consulted in batches."""
    asked, unasked = _split_by_asking(graph, learner, vertices)
    count = len(vertices)
    columns = AnswerColumns(np.full(count, -1), np.full(count, np.nan), np.full(count, np.nan))
    for place, subject in unasked:
        given = answer(graph, learner, subject, NO_GUESS, None)
        columns.labels[place] = given.label
        if given.top:
            columns.confidences[place] = given.top[0][1]
        if given.score is not None:
            columns.scores[place] = given.score
    for start in range(0, len(asked), _BATCH):
        places = asked[start : start + _BATCH]
        guesses = learner.guess_many(vertices[places], graph.positive_class)
        _write_answers(graph, guesses, columns, places)
    return columns


def labels_by(
    graph: LabelledGraph, learners: Mapping[str, Learner], subject: Subject
) -> LabelsByLearner:
    """Each learner's label for a vertex."""
    return {name: label_text(graph, ask(graph, each, subject)) for name, each in learners.items()}


def label_text(graph: LabelledGraph, given: Answer) -> str | None:
    return graph.classes[given.label] if given.label >= 0 else None


def score(graph: LabelledGraph, learner: Learner, vertex: int, label: int) -> float | None:
    """Any vertex's score for any class, which is -1 if no vertex has had it. None abstains."""
    subject = Subject.now(graph, vertex)
    if repeats_label(graph, learner, subject):
        return float(subject.label == label)
    return _learner_score(learner, vertex, label) if is_asked(graph, learner, subject) else None


def scores(graph: LabelledGraph, learner: Learner, vertices: Ints, label: int) -> Floats:
    """What `score` gives each of some vertices of the graph, with NaN for None."""
    asked, unasked = _split_by_asking(graph, learner, vertices)
    found = np.full(len(vertices), np.nan)
    for place, subject in unasked:
        if subject.label >= 0:
            found[place] = subject.label == label
    found[asked] = learner.score_many(vertices[asked], label) if label >= 0 else 0
    return found


def open_vertices(graph: LabelledGraph, kind: str | None = None) -> Ints:
    """The unlabelled vertices of a kind, or those with no kind.

    Where labels change and every such vertex has had one, all of them.
    """
    present = graph.of_kind(graph.present(), kind)
    unlabelled = present[graph.labels[present] < 0]
    return present if graph.settings.rules.labels_change and not len(unlabelled) else unlabelled


def _own_label(graph: LabelledGraph, learner: Learner, subject: Subject) -> Answer:
    """The answer that repeats a vertex's label. Where labels change, that is only a prediction."""
    rules = graph.settings.rules
    is_positive = subject.label == graph.positive_class
    if rules.labels_change:
        return Answer(subject.label, "graph", subject.vertex, None, float(is_positive))
    if not (rules.predicts_labels or is_positive):
        return Answer(-1, "known", subject.vertex, None, 0.0)
    top = [(subject.label, 1.0)] if learner.has_confidence else None
    return Answer(subject.label, "known", subject.vertex, top, float(is_positive))


def _learner_score(learner: Learner, vertex: int, label: int) -> float:
    return float(learner.score(vertex, label)) if label >= 0 else 0.0


def _has_features_for(learner: Learner, subject: Subject) -> bool:
    if learner.judges_by_activity:
        return subject.vertex >= 0
    return learner.reads_features and subject.has_features


def _split_by_asking(
    graph: LabelledGraph, learner: Learner, vertices: Ints
) -> tuple[Ints, list[tuple[int, Subject]]]:
    """The places of the vertices that `is_asked` holds for, and each other's place and subject."""
    known = vertices >= 0
    labels = np.full(len(vertices), -1)
    labels[known] = graph.labels[vertices[known]]
    in_reach = np.zeros(len(vertices), np.bool_)
    in_reach[known] = graph.spine.reach_labels(vertices[known])

    # An unlabelled vertex with a label in reach is always asked. Only the others are looked at.
    asked = in_reach & (labels < 0)
    others = np.flatnonzero(~asked)
    described = graph.have_features(vertices)
    fields = (column[others].tolist() for column in (vertices, labels, in_reach, described))
    unasked = []
    for place, subject in zip(others.tolist(), map(Subject, *fields), strict=True):
        if is_asked(graph, learner, subject):
            asked[place] = True
        else:
            unasked.append((place, subject))
    return np.flatnonzero(asked), unasked


def _write_answers(
    graph: LabelledGraph, guesses: Guesses, columns: AnswerColumns, places: Ints
) -> None:
    """What `answer` makes of a guess, for whole columns of them."""
    if graph.settings.positive is not None:
        columns.scores[places] = guesses.scores
    if graph.settings.rules.predicts_labels:
        labels = guesses.classes[:, 0]
        columns.labels[places] = labels
        if not graph.knows_one_class:
            columns.confidences[places] = np.where(labels >= 0, guesses.probabilities[:, 0], np.nan)
