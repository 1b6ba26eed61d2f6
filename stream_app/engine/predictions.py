"""The prediction event for a query: the label, and where they are wanted, a score and reasons."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from stream_app.engine import answers
from stream_app.engine.reasons import reasons
from stream_app.events import Basis, Prediction, Query, Reasons, Source
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners import Learner


def predict(graph: LabelledGraph, learners: Mapping[str, Learner], query: Query, seq: int, applied: int) -> Prediction:
    """Answer a query. The first learner is the one served."""
    name, settings, served = query.vertex, graph.settings, next(iter(learners))
    learner, vertex = learners[served], graph.index.get(name, -1)
    answer = Prediction(
        query.graph, seq, query.id, name, None, "none", served, None, None, None, {}, applied, learner.revision
    )
    if vertex >= 0 and (known := graph.labels.item(vertex)) >= 0 and settings.labelling != "changing":
        label, answer.basis, answer.source = graph.classes[known], "known", name
        if settings.labelling == "fixed" or label == settings.positive:
            answer.label = label
            if learner.has_confidence:
                answer.confidence, answer.top = 1.0, [(label, 1.0)]
        answer.by = dict.fromkeys(learners, answer.label)
    elif settings.labelling == "positive-only":
        answer.by = dict.fromkeys(learners)
        if answers.can_answer(graph, learner, vertex):
            answer.basis = _basis(graph, learner, vertex)
    elif (guess := answers.ask(graph, learners, vertex, answer.by)) is not None:
        answer.label = answer.by[served]
        answer.basis = "graph" if graph.features is None else _basis(graph, learner, vertex)
        if guess.source is not None and guess.source >= 0:
            answer.source = graph.names[guess.source]
        if guess.top:
            classes = graph.classes
            answer.top = [(classes[label], probability) for label, probability in guess.top]
            answer.confidence = guess.top[0][1]
    if settings.positive is not None:
        answer.score = answers.score(graph, learner, vertex, graph.class_index.get(settings.positive, -1))
    if query.explain:
        answer.reasons = _reasons(graph, learner, vertex, answer)
    return answer


def predict_all(graph: LabelledGraph, learner: Learner, names: Sequence[str]) -> list[Any]:
    """Columns of what queries would give: labels, confidences, and scores for any positive class. NaN is none."""
    vertices, positive = np.array([graph.index.get(name, -1) for name in names], np.int64), graph.settings.positive
    known, label = np.flatnonzero(vertices >= 0), graph.class_index.get(positive or "", -1)
    classes, (chances, scores) = np.full(len(names), -1), np.full((2, len(names)), np.nan)
    if graph.settings.labelling == "positive-only":
        classes[known] = np.where(graph.labels[vertices[known]] == label, label, -1)
    else:
        classes[known], chances[known] = answers.guesses(graph, learner, vertices[known])
    columns = [np.array([*graph.classes, None], object)[classes].tolist(), chances]
    if positive is not None:
        scores[known] = answers.scores(graph, learner, vertices[known], label)
        columns.append(scores)
    return columns


def _basis(graph: LabelledGraph, learner: Learner, vertex: int) -> Basis:
    described = learner.reads_features and vertex >= 0 and graph.features is not None and graph.features.has(vertex)
    return "features" if described and not graph.spine.reaches_label(vertex) else "graph"


def _reasons(graph: LabelledGraph, learner: Learner, vertex: int, answer: Prediction) -> Reasons | None:
    """Account for the score if there is one, and otherwise for the label's probability."""
    label = answer.label if graph.settings.positive is None else graph.settings.positive
    if answer.basis == "none" or label is None or label not in graph.class_index:
        return None
    if answers.repeats_label(graph, learner, vertex):
        own = graph.classes[graph.labels.item(vertex)]
        return Reasons(label, {"known": float(own == label)}, [Source(answer.vertex, own, 1.0, [answer.vertex])])
    if vertex < 0:
        return Reasons(label, learner.explain(vertex, graph.class_index[label]).parts, [])
    return reasons(graph, learner, vertex, graph.class_index[label])
