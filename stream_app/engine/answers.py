"""What a graph answers about a vertex. Nothing here changes anything."""

from collections.abc import Mapping

import numpy as np

from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners import Guess, Learner

Answers = dict[str, str | None]  # each learner's label


def can_answer(graph: LabelledGraph, learner: Learner, vertex: int) -> bool:
    """Whether a learner has anything to go on at a vertex, which is -1 if it is unknown. If not, it abstains."""
    if vertex >= 0 and graph.spine.reaches_label(vertex):
        return True
    if graph.settings.labelling == "positive-only":
        return vertex >= 0 and graph.labelled_count > 0
    described = learner.reads_features and vertex >= 0 and graph.features is not None and graph.features.has(vertex)
    return (described or not learner.reads_graph) and graph.labelled_count > 0


def repeats_label(graph: LabelledGraph, learner: Learner, vertex: int) -> bool:
    """Whether a vertex has a label, and the learner's answer is simply that."""
    if vertex < 0 or graph.labels.item(vertex) < 0:
        return False
    return graph.settings.labelling != "changing" or (learner.reads_graph and not learner.follows_change)


def ask(graph: LabelledGraph, learners: Mapping[str, Learner], vertex: int, by: Answers) -> Guess | None:
    """Put every learner's answer in `by`, and return the first learner's guess."""
    first, in_reach = None, vertex >= 0 and graph.spine.reaches_label(vertex)
    labelled = in_reach and graph.labels.item(vertex) >= 0
    for name, learner in learners.items():
        if labelled and repeats_label(graph, learner, vertex):
            guess = Guess(graph.labels.item(vertex), vertex)
        elif in_reach or can_answer(graph, learner, vertex):
            guess = learner.predict(vertex)
        else:
            by[name] = None
            continue
        if not by:
            first = guess
        by[name] = graph.classes[guess.label]
    return first


def score(graph: LabelledGraph, learner: Learner, vertex: int, label: int) -> float | None:
    """Any vertex's score for a class, which is -1 if no vertex has had it. None is an abstention."""
    if repeats_label(graph, learner, vertex):
        return float(graph.labels.item(vertex) == label)
    if not can_answer(graph, learner, vertex):
        return None
    return float(learner.score(vertex, label)) if label >= 0 else 0.0


def open_vertices(graph: LabelledGraph) -> Ints:
    """The unlabelled vertices. Where labels change and every vertex has had one, all of them."""
    present = graph.present()
    unlabelled = present[graph.labels[present] < 0]
    return unlabelled if len(unlabelled) or graph.settings.labelling != "changing" else present


def scores(graph: LabelledGraph, learner: Learner, vertices: Ints, label: int) -> Floats:
    """What `score` gives each of some vertices, with NaN for an abstention."""
    found, asked = np.full(len(vertices), np.nan), _asked(graph, learner, vertices)
    labelled = graph.labels[vertices] >= 0
    found[labelled] = graph.labels[vertices[labelled]] == label
    found[asked] = learner.score_many(vertices[asked], label) if label >= 0 else 0
    return found


def guesses(graph: LabelledGraph, learner: Learner, vertices: Ints) -> tuple[Ints, Floats]:
    """The class that a query would give each of some vertices, or -1; and its probability, or NaN."""
    classes, asked = graph.labels[vertices].astype(np.int64), _asked(graph, learner, vertices)
    chances = np.where((classes >= 0) & learner.has_confidence, 1.0, np.nan)
    if len(asked):
        classes[asked], chances[asked] = learner.predict_many(vertices[asked])
    return classes, chances


def _asked(graph: LabelledGraph, learner: Learner, vertices: Ints) -> Ints:
    """The places of the vertices about which the learner has something to say."""
    asked = graph.spine.reach_labels(vertices)
    for place in np.flatnonzero(~asked).tolist():
        asked[place] = can_answer(graph, learner, vertices.item(place))
    for place in np.flatnonzero(graph.labels[vertices] >= 0).tolist():
        asked[place] = not repeats_label(graph, learner, vertices.item(place))
    return np.flatnonzero(asked)
