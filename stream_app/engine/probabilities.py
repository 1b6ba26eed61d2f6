"""A probability for every class, where a prediction's `top` has only the likeliest."""

from math import isclose

import numpy as np

from stream_app.events import Prediction
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners import Learner
from stream_app.learners.base import TOP


def of_every_class(graph: LabelledGraph, learner: Learner, answer: Prediction) -> dict[str, float]:
    """Each class's probability, best first, for an answer that the learner has just given.

    The classes that the learner does not name share evenly what the others leave. An abstention
    has no probabilities, and nor has a guess made while only one class is known.
    """
    if answer.label is None or (graph.knows_one_class and answer.basis != "known"):
        return {}
    probabilities = dict(answer.top or [(answer.label, 1.0)])
    if len(probabilities) == TOP:
        vertex = graph.index.get(answer.vertex, -1)
        for label, probability in learner.probabilities(vertex).items():
            probabilities.setdefault(graph.classes[label], probability)

    held = [graph.classes[label] for label in np.flatnonzero(graph.class_sizes).tolist()]
    unnamed = [label for label in held if label not in probabilities]
    total = sum(probabilities.values())
    left = 0.0 if isclose(total, 1) else 1 - total
    if left < 0 or (left > 0 and not unnamed):  # a user's learner need not add up
        probabilities = {label: share / total for label, share in probabilities.items()}
        left = 0.0
    for name in unnamed:
        probabilities[name] = left / len(unnamed)
    return dict(sorted(probabilities.items(), key=lambda pair: -pair[1]))
