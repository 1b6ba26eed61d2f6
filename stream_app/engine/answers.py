"""What a graph answers about a vertex. Nothing here changes anything."""

from collections.abc import Mapping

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
