"""The vertices that score highest for a class."""

import heapq

import numpy as np

from stream_app.engine.answers import can_answer
from stream_app.graph.arrays import Ints
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners import Learner


def score(graph: LabelledGraph, learner: Learner, vertex: int, label: int) -> float | None:
    """How strongly a learner takes a vertex to be of a class, from 0 to 1; None where it would abstain."""
    known = graph.labels.item(vertex)
    if known >= 0 and not (learner.follows_change and graph.settings.labelling == "changing"):
        return float(known == label)
    return learner.score(vertex, label) if can_answer(graph, learner, vertex) else None


def open_vertices(graph: LabelledGraph) -> Ints:
    """The unlabelled vertices. Where labels change and every vertex has had one, all of them."""
    slots = len(graph.names)
    present = np.ones(slots, np.bool_) if slots == graph.vertices else np.not_equal(np.array(graph.names, object), None)
    unlabelled = np.flatnonzero(present & (graph.labels[:slots] < 0))
    return unlabelled if len(unlabelled) or graph.settings.labelling != "changing" else np.flatnonzero(present)


def rank(graph: LabelledGraph, learner: Learner, label: int, k: int) -> list[tuple[int, float]]:
    """The `k` open vertices of highest score, with their scores. Of two equal scores, the earlier id comes first."""
    scores = ((vertex, score(graph, learner, vertex, label)) for vertex in open_vertices(graph).tolist())
    scored = ((vertex, value) for vertex, value in scores if value is not None)
    return heapq.nsmallest(k, scored, key=lambda pair: (-pair[1], graph.names[pair[0]]))
