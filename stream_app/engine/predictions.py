"""Answers as they are published: the prediction event, and the columns for many vertices."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np

from stream_app.engine import answers
from stream_app.engine.answers import Answer, LabelsByLearner, Subject, label_text
from stream_app.engine.clears import Clears
from stream_app.engine.graph_state import GraphState
from stream_app.engine.reasons import add_surrounding_cases, reasons
from stream_app.events import REVISION, Prediction, Query
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners import Learner


def predict(state: GraphState, query: Query) -> Prediction:
    """Answer a query. A reopened vertex gets a score, and no label."""
    graph = state.graph
    subject = Subject.now(graph, graph.index.get(query.vertex, -1))
    (served_name, served), *others = state.trials.learners.items()
    answer = answers.ask(graph, served, subject, scored=True)
    reopened = state.reopened([subject.vertex]).get(subject.vertex)
    if reopened is not None:
        answer = Answer(-1, "graph" if graph.adjacency.degree(subject.vertex) else "features")
        answer.score = reopened.score
    by = {served_name: label_text(graph, answer)}
    for name, learner in others:
        by[name] = label_text(graph, answers.ask(graph, learner, subject))
    prediction = as_event(graph, served, query, answer, by, state.trials.queries, state.applied)
    if reopened is not None:
        prediction.reopened = reopened.changes
        subject = Subject(subject.vertex, -1, subject.reaches_label, subject.has_features)
    if query.explain:
        prediction.reasons = reasons(graph, served, subject, answer)
        if reopened is not None and prediction.reasons is not None:
            add_surrounding_cases(prediction.reasons, reopened.score)
    return prediction


def as_event(
    graph: LabelledGraph,
    served: Learner,
    query: Query,
    answer: Answer,
    by: LabelsByLearner,
    seq: int,
    applied: int,
) -> Prediction:
    """The event for the served learner's answer. That learner comes first in `by`."""
    top = [(graph.classes[label], probability) for label, probability in answer.top or ()]
    prediction = Prediction(
        graph=query.graph,
        seq=seq,
        id=query.id,
        vertex=query.vertex,
        label=label_text(graph, answer),
        basis=answer.basis,
        learner=next(iter(by)),
        confidence=top[0][1] if top else None,
        top=top or None,
        source=None if answer.source is None else graph.names[answer.source],
        by=by,
        applied=applied,
        revision=REVISION,
    )
    if graph.now is not None:
        prediction.time = graph.now
    if graph.settings.positive is not None:
        prediction.score = answer.score
        prediction.score_is_probability = served.score_is_probability
    return prediction


def predict_all(
    graph: LabelledGraph, learner: Learner, names: Sequence[str], clears: Clears | None = None
) -> list[Any]:
    """Columns of what queries would give: labels, confidences, and scores for any positive class.

    NaN stands for no confidence or no score.
    """
    vertices = np.fromiter(map(graph.index.get, names, repeat(-1)), np.int64, len(names))
    classes, confidences, scores = answers.ask_many(graph, learner, vertices)
    reopened = {} if clears is None else clears.reopened(vertices.tolist())
    for row in np.flatnonzero(np.isin(vertices, list(reopened))).tolist():
        classes[row] = -1
        confidences[row] = np.nan
        scores[row] = reopened[vertices.item(row)].score
    texts = np.array([*graph.classes, None], object)  # so that -1 is None
    labels = texts[classes].tolist()
    if graph.settings.positive is None:
        return [labels, confidences]
    return [labels, confidences, scores]
