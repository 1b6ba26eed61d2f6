"""The classifier's examples where labels last, chosen so that the order of labels does no harm.

A trial in a mixed stream is a fair example as it arrives. History is not, nor are trials that come
one class after another: they would teach that the class of the moment is always right. Their place
is taken by labels replayed at random from all those known now, each judged without its own label.
"""

from typing import Any, NamedTuple

import numpy as np

from stream_app.graph.arrays import Floats, Ints, grown, kernel, tight
from stream_app.graph.draws import scrambled
from stream_app.graph.graph_arrays import give_label
from stream_app.learners.auto import guard, serving
from stream_app.learners.auto.classifier import (
    Classifier,
    ClassifierArrays,
    as_number,
    study,
    weigh,
)
from stream_app.learners.auto.evidence.dispatch import add_label_to_each
from stream_app.learners.auto.evidence.site import NOBODY, total
from stream_app.learners.auto.models.linear import Drift
from stream_app.learners.auto.serving import Blend
from stream_app.learners.auto.table import ClassTable, empty_table, probability_of
from stream_app.learners.base import Guesses, Run
from stream_app.stored import array, number

_LABEL_NOISE = 0.05  # the share of labels that are taken to say nothing
_MOST_REPLAYS = 4  # for one label
_LABELS_PER_REPLAY = 200  # the replays start few, since a few labels would be learned by heart
_REPLAYS_OF_A_CLASS = 2000  # while it grows e-fold
# Of the labels that a graph holds before the classifier is made, at most so many are replayed, and
# the blocks train as they would for at most so many.
_CATCH_UP_REPLAYS = 2000
_CATCH_UP_LABELS = 20_000

_SORTED_REPEATS = 0.95  # how often a sorted stream is taken to repeat the last class, beyond chance
# Logarithms of the odds that the stream is sorted.
_SUSPECTED_SORTED = 6.0
_SURELY_SORTED = 12.0

_SIZE, _DRAWS = range(2)
_LAST_CLASS, _SORTED_LOG_ODDS = range(2)


class ReplayBuffer(NamedTuple):
    """The labelled vertices in order of arrival. One that has lost its label lingers for a while.

    `counters` holds the buffer's size and the random draws made. `order` is the state of the test
    for a sorted stream.
    """

    vertices: Ints
    counters: Ints
    order: Floats


class Replay:
    """Trains a classifier whose labels last."""

    DRIFT = Drift(first_variance=1 / 6, per_example=2e-5)

    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self._graph = classifier.graph
        labelled = np.flatnonzero(self._graph.labels >= 0).astype(np.int32)
        self._buffer = ReplayBuffer(labelled, np.array([len(labelled), 0]), np.array([-1.0, 0.0]))

    def catch_up(self) -> None:
        """Learn from the labels that the graph had before the classifier was made."""
        labels = self._graph.labelled_count
        if labels:
            self._train(min(labels, _CATCH_UP_LABELS), min(labels, _CATCH_UP_REPLAYS))

    def learn(self, vertex: int, label: int, trial: bool) -> None:
        classifier = self._classifier
        table = classifier.table(vertex, self._graph.now) if trial else empty_table()
        time = as_number(self._graph.now)
        _learn(classifier.arrays(), self._with_room(1), table, vertex, label, trial, time)

    def run(self, run: Run, guard_counts: Ints, guesses: Guesses) -> None:
        """Guess before each query and trial, learn each label, and give it to the graph."""
        classifier = self._classifier.arrays()
        buffer = self._with_room(len(run.vertices))
        time = as_number(self._graph.now)
        _run(classifier, buffer, guard_counts, serving.NO_BLEND, run, time, guesses)

    def forget(self, vertex: int) -> None:
        """Strike off the vertices that have lost their labels, once they are most of the buffer."""
        listed = self._listed()
        if len(listed) > 2 * self._graph.labelled_count + 16:
            distinct = listed[np.sort(np.unique(listed, return_index=True)[1])]
            kept = distinct[self._graph.labels[distinct] >= 0]
            listed[: len(kept)] = kept
            self._buffer.counters[_SIZE] = len(kept)

    def features_changed(self, vertex: int) -> None:
        """New features of a labelled vertex are worth as much training as a new label."""
        graph = self._graph
        label = graph.labels.item(vertex)
        if label >= 0:
            class_size = graph.class_sizes.item(label)
            self._train(1, _replays_due(self._buffer, class_size, graph.labelled_count))

    def state(self) -> dict[str, Any]:
        return {
            "vertices": self._listed(),
            "draws": self._buffer.counters.item(_DRAWS),
            "last_class": int(self._buffer.order[_LAST_CLASS]),
            "sorted_log_odds": self._buffer.order.item(_SORTED_LOG_ODDS),
        }

    def restore(self, state: dict[str, Any]) -> None:
        what = "auto's examples"
        last_vertex = len(self._graph.names) - 1
        vertices = array(state["vertices"], np.int32, (None,), what, 0, last_vertex).copy()
        draws = number(state["draws"], int, what)
        last_class = number(state["last_class"], int, what, -1)
        log_odds = number(state["sorted_log_odds"], float, what, 0, _SURELY_SORTED)
        counters = np.array([len(vertices), draws])
        self._buffer = ReplayBuffer(vertices, counters, np.array([last_class, log_odds], float))

    def _train(self, labels: int, replays: int) -> None:
        for block in self._classifier.blocks:
            block.train(self._listed(), labels)
        _replay(self._classifier.arrays(), self._buffer, replays, as_number(self._graph.now))

    def _listed(self) -> Ints:
        return self._buffer.vertices[: self._buffer.counters[_SIZE]]

    def _with_room(self, more: int) -> ReplayBuffer:
        size = self._buffer.counters.item(_SIZE) + more
        if len(self._buffer.vertices) < size:
            self._buffer = self._buffer._replace(vertices=grown(self._buffer.vertices, size))
        return self._buffer


@kernel
def _run(
    classifier: ClassifierArrays,
    buffer: ReplayBuffer,
    guard_counts: Ints,
    blend: Blend,
    run: Run,
    time: float,
    guesses: Guesses,
) -> None:
    graph = classifier.graph
    table = empty_table()
    weighed_vertex = NOBODY
    for k in range(len(run.vertices)):
        vertex = run.vertices[k]
        label = run.labels[k]
        trial = label >= 0 and run.is_scored[k] > 0
        if graph.labels[vertex] >= 0:
            guesses.on_spine[k] = vertex
        elif trial or label < 0:
            if vertex != weighed_vertex:
                table = weigh(classifier, vertex, NOBODY, time)
                weighed_vertex = vertex
            served = serving.served_probabilities(table, guard_counts, blend, k)
            serving.write_guess(table, served, guard_counts, guesses, k)
            if trial:
                guard.count_trial(guard_counts, table, served, label)
        if label >= 0:
            _learn(classifier, buffer, table, vertex, label, trial, time)
            give_label(graph, vertex, label)
            weighed_vertex = NOBODY


@tight
def _learn(
    classifier: ClassifierArrays,
    buffer: ReplayBuffer,
    table: ClassTable,
    vertex: int,
    label: int,
    trial: bool,
    time: float,
) -> None:
    """Learn the label that a vertex is about to get. The table is read only for a trial."""
    class_size = classifier.label_counts[label]
    labelled = total(classifier.label_counts)
    class_share = (class_size + 1) / (labelled + 1)
    if not (trial and _is_mixed(buffer.order, label, class_share)):
        _replay(classifier, buffer, _replays_due(buffer, class_size, labelled), time)
    elif class_size:
        study(classifier, table, label, _sample_weight(table, label, class_share))

    buffer.vertices[buffer.counters[_SIZE]] = vertex
    buffer.counters[_SIZE] += 1
    listed = buffer.vertices[: buffer.counters[_SIZE]]
    add_label_to_each(classifier.blocks, (classifier.graph, vertex, label, listed))


@kernel
def _replay(classifier: ClassifierArrays, buffer: ReplayBuffer, count: int, time: float) -> None:
    """Study so many labels at random. A class of one, or a lone class, teaches nothing."""
    size = buffer.counters[_SIZE]
    labelled = total(classifier.label_counts)
    for _ in range(count if size else 0):
        vertex = buffer.vertices[_draw(buffer) % size]
        label = classifier.graph.labels[vertex]
        if label >= 0 and 1 < classifier.label_counts[label] < labelled:
            table = weigh(classifier, vertex, vertex, time)
            class_share = classifier.label_counts[label] / labelled
            study(classifier, table, label, _sample_weight(table, label, class_share))


@tight
def _sample_weight(table: ClassTable, label: int, class_share: float) -> float:
    """Down-weight a label that is more likely noise than signal."""
    probability = probability_of(table.classes, table.linear_probabilities, label)
    return probability / (probability + _LABEL_NOISE * class_share)


@tight
def _is_mixed(order: Floats, label: int, class_share: float) -> bool:
    """Take in a trial's class, and say whether the stream still looks mixed.

    This is Page's cumulative-sum test.
    """
    likelihood_ratio = 1 - _SORTED_REPEATS
    if label == order[_LAST_CLASS]:
        likelihood_ratio += _SORTED_REPEATS / class_share
    log_odds = order[_SORTED_LOG_ODDS] + np.log(likelihood_ratio)
    order[_SORTED_LOG_ODDS] = min(max(log_odds, 0.0), _SURELY_SORTED)
    order[_LAST_CLASS] = label
    return order[_SORTED_LOG_ODDS] < _SUSPECTED_SORTED


@tight
def _replays_due(buffer: ReplayBuffer, class_size: int, labelled: int) -> int:
    """How many labels to replay when a class gains one. A large class changes little."""
    mean = min(
        _MOST_REPLAYS, 1 + labelled / _LABELS_PER_REPLAY, _REPLAYS_OF_A_CLASS / (class_size + 1)
    )
    return int(mean + _draw(buffer) / 2**53)


@tight
def _draw(buffer: ReplayBuffer) -> int:
    """The next random number below 2⁵³."""
    buffer.counters[_DRAWS] += 1
    return scrambled(buffer.counters[_DRAWS])
