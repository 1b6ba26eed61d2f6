"""An account of a score, from the classifier or from the ranker.

A graph with neither features nor interactions has nothing to name, and so gets no details.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stream_app.events import Detail
from stream_app.graph import walk
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto.classifier import REACH, Classifier
from stream_app.learners.auto.evidence.site import NOBODY
from stream_app.learners.auto.models import linear, logistic
from stream_app.learners.auto.ranker import Ranker
from stream_app.learners.auto.reasons import sentences, shares, what_if
from stream_app.learners.auto.reasons.shares import Division
from stream_app.learners.auto.sample_check import SampleCheck
from stream_app.learners.auto.table import ALONE, OBSERVED, ClassTable, probability_of
from stream_app.learners.auto.topics import REMAINDER, Topic
from stream_app.learners.base import Account

MOST_DETAILS = 8  # beside each part's remainder
_LEAST_SHARE = 1e-4  # of the parts' whole size, for a topic to be named
_ALIKE = 6  # labelled vertices of the class, whose effect is worked out
_UNLIKE = 2

ScoreWithout = Callable[[int], float]
"""The score if one vertex had no label, or for NOBODY the score as it is."""


class Blended(NamedTuple):
    """A ranker that has a say in the positive class's score, and the check that blends it in."""

    ranker: Ranker
    check: SampleCheck


def of_classifier(
    classifier: Classifier,
    vertex: int,
    label: int,
    score_without: ScoreWithout,
    blended: Blended | None,
) -> Account:
    """The prior is the class's share of the labels, as any trees and blend would serve it.

    What the guard adds is the graph's.
    """
    graph = classifier.graph
    if graph.labels[vertex] >= 0 and not graph.settings.rules.labels_change:
        table = classifier.table_without(vertex, vertex)
    else:
        table = classifier.table(vertex, graph.now)
    if not (len(table.classes) and classifier.label_counts()[label]):
        return Account({"prior": 0.0}, [])

    main_part = "graph"
    if table.situation == ALONE:  # whatever the graph's columns say is owed to what else there is
        has_features = graph.features is not None and graph.features.has(vertex)
        main_part = "features" if has_features else "activity"
    score = score_without(NOBODY)
    details: list[Detail] = []
    if _is_plain(graph):
        parts = _plain_parts(classifier, table, label, score, main_part)
    else:
        topics = what_if.TopicList(main_part)
        scorer = what_if.of_classifier(classifier, table, vertex, label, topics)
        if blended is not None and label == graph.positive_class and len(table.classes) > 1:
            log_odds = what_if.of_ranker(blended.ranker, vertex, topics)
            blend = blended.check.blend_at(np.array([vertex]))
            scorer = what_if.blended(scorer, log_odds, blend, blended.check.ranker_weight)
        division = shares.divide(topics.listed(), scorer)
        parts, details = _told(graph, vertex, label, division, score, main_part)

    others = _most_met(graph, vertex, label)
    if table.nearest >= 0 and table.nearest not in others:
        others.append(table.nearest)
    losses = [(other, score - score_without(other)) for other in others]
    if table.situation == OBSERVED and graph.labels[vertex] == label:
        losses.append((vertex, parts["time"]))
    return Account(parts, _largest_first(losses), details)


def of_ranker(ranker: Ranker, vertex: int) -> Account:
    """The prior is the score of the usual vertex."""
    graph = ranker.graph
    vertices = np.array([vertex])
    score = ranker.scores(vertices).item()
    details: list[Detail] = []
    if _is_plain(graph):
        prior = logistic.sigmoid(np.array([ranker.fit.bias])).item()
        parts = {"prior": prior, "graph": score - prior}
    else:
        topics = what_if.TopicList("graph")
        log_odds = what_if.of_ranker(ranker, vertex, topics)
        division = shares.divide(topics.listed(), lambda kept: logistic.sigmoid(log_odds(kept)))
        parts, details = _told(graph, vertex, graph.positive_class, division, score, "graph")

    met = _most_met(graph, vertex, graph.positive_class)
    cases = [other for other in met if graph.labels[other] == graph.positive_class]
    losses = [(case, score - ranker.scores(vertices, case).item()) for case in cases]
    return Account(parts, _largest_first(losses), details)


def _is_plain(graph: LabelledGraph) -> bool:
    return graph.features is None and graph.activity is None


def _plain_parts(
    classifier: Classifier, table: ClassTable, label: int, score: float, main_part: str
) -> dict[str, float]:
    """Time, if it counts, gets the mean of what it adds before the graph and what it adds after."""
    counts = classifier.label_counts()
    prior = float(counts[label] / counts.sum())
    column_parts = classifier.blocks.parts
    if "time" not in column_parts:
        return {"prior": prior, main_part: score - prior}

    def score_without_part(left_out: str) -> float:
        is_kept = [part != left_out for part in column_parts]
        weights = np.where(is_kept, classifier.model.weights[table.situation], 0.0)
        probabilities = np.zeros(len(table.classes))
        linear.softmax(weights, table.evidence, table.classes, probabilities)
        return probability_of(table.classes, probabilities, label)

    added_first = score_without_part("graph") - prior
    added_last = score - score_without_part("time")
    time = (added_first + added_last) / 2
    return {"prior": prior, main_part: score - prior - time, "time": time}


def _told(
    graph: LabelledGraph, vertex: int, label: int, division: Division, score: float, main_part: str
) -> tuple[dict[str, float], list[Detail]]:
    """The parts, and the details: the weightiest topics, and then what is left of each part."""
    parts = {"prior": division.usual_score} | division.parts
    parts[main_part] += score - sum(parts.values())

    least = _LEAST_SHARE * sum(map(abs, division.parts.values()))
    named = [(topic, share) for topic, share in division.topics.items() if abs(share) > least]
    named.sort(key=lambda pair: -abs(pair[1]))
    told = named[:MOST_DETAILS]
    for part in division.parts:
        remainder = parts[part] - sum(share for topic, share in told if topic.part == part)
        if abs(remainder) > 1e-12:
            told.append((Topic(REMAINDER, part), remainder))

    details = []
    for topic, share in told:
        value, text = sentences.describe(graph, vertex, label, topic)
        details.append(Detail(topic.name, topic.part, value, text, share))
    return parts, details


def _most_met(graph: LabelledGraph, vertex: int, label: int) -> list[int]:
    """The labelled vertices that the walks meet most: some of a class, and a few of the others."""
    found, reached, mass = walk.walk_from(graph.arrays(), vertex, NOBODY, REACH)
    weight = mass[walk.STOPPED, :found] + mass[walk.VISITED, :found] / 10
    order = np.argsort(-weight, kind="stable")
    vertices = reached[walk.VERTEX, order]
    labels = reached[walk.LABEL, order]
    alike = vertices[(labels >= 0) & (labels == label)][:_ALIKE]
    unlike = vertices[(labels >= 0) & (labels != label)][:_UNLIKE]
    return [*alike.tolist(), *unlike.tolist()]


def _largest_first(losses: list[tuple[int, float]]) -> list[tuple[int, float]]:
    """The vertices without which the score would fall, by how far it would."""
    positive = [(vertex, float(loss)) for vertex, loss in losses if loss > 0]
    return sorted(positive, key=lambda pair: -pair[1])
