"""What is so of a topic at a vertex: a value in the user's units, and a plain sentence.

These are read from the facts, not from the columns. Beside a hub they are of a sample, and say so.
"""

import statistics
from collections import Counter
from collections.abc import Callable

import numpy as np

from stream_app.graph.activity_rows import (
    COUNT,
    FIRST,
    FIRST_FEATURE,
    GREATEST,
    HOUR,
    LAST,
    LEAST,
    PER_FEATURE,
    SPANS,
    TOTAL,
    VALUES,
    recent_count,
)
from stream_app.graph.adjacency import DEGREE, START
from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.labelled import LabelledGraph
from stream_app.graph.walk import openness
from stream_app.learners.auto.classifier import as_number
from stream_app.learners.auto.evidence.activity_block import DIRECTIONS, sum_activity
from stream_app.learners.auto.topics import REMAINDER, Topic

Fact = tuple[float | str | None, str]

EDGES_READ = 4096  # of a vertex, evenly spaced
NEIGHBOURS_OPENED = 32  # whose own edges, features or activity are read
_EVERY_CHANNEL = 2**64 - 1
_WEEK = 7 * 24 * HOUR
_PREPOSITIONS = {"sent": "to", "received": "from"}
_WITHOUT_A_VALUE = {
    REMAINDER: "everything else",
    "neighbours_words": "the words of the vertices around it",
    "seasons": "the hour, the day, and the latest labels of the whole graph",
}


def describe(graph: LabelledGraph, vertex: int, label: int, topic: Topic) -> Fact:
    """A topic's value and sentence, in the account of a class."""
    if topic.kind in _DESCRIBERS:
        return _DESCRIBERS[topic.kind](_Reader(graph, vertex, label, topic))
    return None, _WITHOUT_A_VALUE.get(topic.kind, topic.name.replace("_", " "))


class _Reader:
    """Reads the facts of one topic. `is_sample` is set once it has passed over any."""

    def __init__(self, graph: LabelledGraph, vertex: int, label: int, topic: Topic) -> None:
        self.graph = graph
        self.vertex = vertex
        self.label = label
        self.topic = topic
        self.is_sample = False
        self._arrays = graph.arrays()

    @property
    def relation(self) -> str:
        """The relation in brackets after a space, if the topic has one."""
        return f" ({self.topic.relation})" if self.topic.relation else ""

    @property
    def verb(self) -> str:
        """Such as "sent to"."""
        return f"{self.topic.direction} {_PREPOSITIONS[self.topic.direction or '']}"

    def fact(self, value: float | str | None, sentence: str) -> Fact:
        return value, f"in a sample, {sentence}" if self.is_sample else sentence

    def channels(self, is_reversed: bool = False) -> int:
        """The bits of the topic's channels, or of the same channels from their other end."""
        topic = self.topic
        if self.graph.activity is None or topic.direction is None:
            return _EVERY_CHANNEL
        direction = DIRECTIONS.index(topic.direction) ^ is_reversed
        relations = enumerate(self.graph.activity.relations)
        return sum(
            1 << 2 * k + direction for k, name in relations if topic.relation in (None, name)
        )

    def neighbours(self, vertex: int, channels: int) -> Ints:
        arrays = self._arrays
        degree = arrays.rows.item(vertex, DEGREE)
        edges = arrays.rows.item(vertex, START) + self._spaced(degree, EDGES_READ)
        if channels != _EVERY_CHANNEL:
            edges = edges[arrays.channels[edges].astype(np.uint64) & np.uint64(channels) != 0]
        return arrays.targets[edges]

    def partners(self) -> Ints:
        """The neighbours in the topic's channels; all of them if it has none."""
        return self.neighbours(self.vertex, self.channels())

    def opened_partners(self) -> list[int]:
        partners = self.partners()
        return partners[self._spaced(len(partners), NEIGHBOURS_OPENED)].tolist()

    def peers(self) -> Ints:
        """The other vertices that have one of the same partners, if the walks pass through it."""
        channels = self.channels(is_reversed=True)
        linking = [each for each in self.opened_partners() if openness(self._arrays, each) > 0]
        found = [self.neighbours(partner, channels) for partner in linking]
        return np.setdiff1d(np.concatenate([[self.vertex], *found]), [self.vertex])

    def in_class(self, vertices: Ints) -> int:
        labels = self.graph.labels[vertices]
        return int(np.count_nonzero((labels >= 0) & (labels == self.label)))

    def are_labelled(self, count: int) -> str:
        """Such as "are labelled fraud"."""
        graph = self.graph
        label = graph.classes[self.label] if self.label >= 0 else graph.settings.positive
        return f"{'is' if count == 1 else 'are'} labelled {label}"

    def sums(self) -> Floats:
        """The vertex's activity in the topic's channel, or else in its direction."""
        activity = self.graph.activity
        assert activity is not None
        direction = DIRECTIONS.index(self.topic.direction or "")
        if self.topic.relation is None:
            return self.sums_of(self.vertex, len(DIRECTIONS))[direction]
        channel = 2 * activity.relations.index(self.topic.relation) + direction
        return self.sums_of(self.vertex, 2 * len(activity.relations))[channel]

    def sums_of(self, vertex: int, channels: int) -> Floats:
        assert self.graph.activity is not None
        rows = self.graph.activity.rows(self.graph.settings.edge_lifetime)
        sums = np.empty((channels, rows.sums.shape[1]))
        sum_activity(rows, vertex, as_number(self.graph.now), sums)
        return sums

    def feature_of(self, vertex: int) -> float | str | None:
        store = self.graph.feature_store()
        return store.values(vertex).get(self.topic.feature or "") if store.has(vertex) else None

    def _spaced(self, count: int, most: int) -> Ints:
        self.is_sample |= count > most
        taken = min(count, most)
        return np.arange(taken) * count // max(1, taken)


def _nearby_labels(reader: _Reader) -> Fact:
    neighbours = reader.partners()
    further = np.setdiff1d(reader.peers(), neighbours)
    alike = reader.in_class(neighbours)
    sentence = (
        f"{alike:,} of its {_count(len(neighbours), 'neighbour')} {reader.are_labelled(alike)}"
    )
    if len(further):
        sentence += f", and {reader.in_class(further):,} of the {len(further):,} two steps away"
    return reader.fact(float(alike), sentence)


def _neighbourhood(reader: _Reader) -> Fact:
    degree = reader.graph.adjacency.rows.item(reader.vertex, DEGREE)
    return float(degree), f"has {_count(degree, 'neighbour')}"


def _own_history(reader: _Reader) -> Fact:
    label = reader.graph.label_of(reader.graph.name(reader.vertex))
    return label, "has no label" if label is None else f"was last labelled {label}"


def _partner_labels(reader: _Reader) -> Fact:
    partners = reader.partners()
    opening = f"{reader.verb} {_count(len(partners), 'partner')}{reader.relation}"
    return _labels_among(reader, partners, opening)


def _peer_labels(reader: _Reader) -> Fact:
    peers = reader.peers()
    opening = f"{_count(len(peers), 'other')} {reader.verb} the same partners{reader.relation}"
    return _labels_among(reader, peers, opening)


def _labels_among(reader: _Reader, vertices: Ints, opening: str) -> Fact:
    """How many of some vertices are in the class, after words that say who they are."""
    alike = reader.in_class(vertices)
    ending = f", of which {alike:,} {reader.are_labelled(alike)}" if len(vertices) else ""
    return reader.fact(float(alike), opening + ending)


def _volume(reader: _Reader) -> Fact:
    sums = reader.sums()
    direction = reader.topic.direction or ""
    sentence = f"{direction} {_count(int(sums[COUNT]), 'interaction')}{reader.relation} in all"
    partners = len(reader.partners())
    if partners and not reader.is_sample:
        sentence += f", {_PREPOSITIONS[direction]} {_count(partners, 'partner')}"
    if np.isfinite(sums[FIRST]):
        sentence += f", the first {_ago(reader.graph, sums[FIRST])}"
    return float(sums[COUNT]), sentence


def _recent(reader: _Reader) -> Fact:
    """The week's count is known if it is all or none. Otherwise the faded count gives a rate."""
    sums = reader.sums()
    now = as_number(reader.graph.now)
    direction = reader.topic.direction
    if sums[FIRST] <= now - _WEEK < sums[LAST]:
        value = float(recent_count(sums, SPANS.index(_WEEK), now))
        amount = _count(max(1, round(value)), "interaction")
        sentence = f"has lately {direction} about {amount}{reader.relation} a week"
    else:
        value = float(sums[COUNT]) if now - _WEEK < sums[LAST] else 0.0
        sentence = f"{direction} {_count(int(value), 'interaction')}{reader.relation} this week"
    if np.isfinite(sums[LAST]):
        sentence += f", the last {_ago(reader.graph, sums[LAST])}"
    return value, sentence


def _numbers(reader: _Reader) -> Fact:
    topic = reader.topic
    assert reader.graph.activity is not None
    place = reader.graph.activity.feature_names.index(topic.feature or "")
    sums = reader.sums()[FIRST_FEATURE + PER_FEATURE * place :].tolist()
    if not sums[VALUES]:
        return None, f"{topic.direction} nothing{reader.relation} with any {topic.feature}"
    mean = sums[TOTAL] / sums[VALUES]
    subject = f"{topic.feature} {topic.direction}{reader.relation}"
    if sums[VALUES] == 1:
        return mean, f"{subject} is {_number(mean)}"
    extremes = f"from {_number(sums[LEAST])} to {_number(sums[GREATEST])}"
    total = _number(sums[TOTAL])
    return mean, f"{subject} averages {_number(mean)}, {extremes}, and totals {total}"


def _partner_activity(reader: _Reader) -> Fact:
    partners = reader.opened_partners()
    if not partners:
        return None, f"{reader.verb} nobody"
    counts = [reader.sums_of(partner, len(DIRECTIONS))[:, COUNT] for partner in partners]
    sent, received = np.mean(counts, axis=0).round(1).tolist()
    sentence = (
        f"those that it {reader.verb} have on average "
        f"sent {_number(sent)} and received {_number(received)} interactions"
    )
    return reader.fact(float(np.mean(counts) * len(DIRECTIONS)), sentence)


def _feature(reader: _Reader) -> Fact:
    value = reader.feature_of(reader.vertex)
    if value is None:
        return None, f"has no {reader.topic.feature}"
    return value, f"{reader.topic.feature} is {value if isinstance(value, str) else _number(value)}"


def _neighbours_feature(reader: _Reader) -> Fact:
    feature = reader.topic.feature
    values = [reader.feature_of(neighbour) for neighbour in reader.opened_partners()]
    numbers = [value for value in values if isinstance(value, float)]
    categories = Counter(value for value in values if isinstance(value, str))
    of_all = f"of its {_count(len(values), 'neighbour')}"
    if categories.total() > len(numbers):
        [(category, holders)] = categories.most_common(1)
        return reader.fact(category, f"{feature} is {category} at {holders} {of_all}")
    if not numbers:
        return reader.fact(None, f"none of its neighbours has {feature}")
    mean = statistics.mean(numbers)  # which is exact, so that it cannot overflow
    return reader.fact(mean, f"{feature} averages {_number(mean)} at {len(numbers)} {of_all}")


_DESCRIBERS: dict[str, Callable[[_Reader], Fact]] = {
    "nearby_labels": _nearby_labels,
    "neighbourhood": _neighbourhood,
    "own_history": _own_history,
    "partner_labels": _partner_labels,
    "peer_labels": _peer_labels,
    "volume": _volume,
    "recent": _recent,
    "numbers": _numbers,
    "partner_activity": _partner_activity,
    "feature": _feature,
    "neighbours_feature": _neighbours_feature,
}


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def _number(value: float) -> str:
    """Such as 9,000 or 120.5 or 0.0314."""
    if 1 <= abs(value) < 1e15:
        return f"{value:,.2f}".rstrip("0").removesuffix(".")
    return f"{value:.3g}"


def _ago(graph: LabelledGraph, time: float) -> str:
    seconds = as_number(graph.now) - time
    for unit, length in (("day", 24 * HOUR), ("hour", HOUR), ("minute", 60)):
        if seconds >= 2 * length:
            return f"{_count(round(seconds / length), unit)} ago"
    return "just now"
