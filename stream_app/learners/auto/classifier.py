"""The probability of each class at a vertex: one walk, the blocks' columns, and two models."""

from collections.abc import Sequence
from math import nan
from typing import Any, NamedTuple

import numpy as np

from stream_app.graph import treap
from stream_app.graph.arrays import Floats, Ints, Singles, kernel, tight
from stream_app.graph.graph_arrays import GraphArrays
from stream_app.graph.labelled import LabelledGraph
from stream_app.graph.walk import Reach, walk_from
from stream_app.learners.auto import guard, serving
from stream_app.learners.auto.correction import TreeArrays, correct
from stream_app.learners.auto.evidence.block import Block
from stream_app.learners.auto.evidence.block_set import BlockSet
from stream_app.learners.auto.evidence.dispatch import fill_each, propose_each, study_each
from stream_app.learners.auto.evidence.site import NOBODY, Site, choose_candidates, total
from stream_app.learners.auto.models import linear
from stream_app.learners.auto.models.linear import Drift, LinearModel
from stream_app.learners.auto.reading import read_in_stretches
from stream_app.learners.auto.serving import Blend
from stream_app.learners.auto.table import (
    ALONE,
    LINKED,
    OBSERVED,
    ClassTable,
    empty_table,
    row_of,
)
from stream_app.learners.auto.trees import Trees
from stream_app.learners.base import Guesses

REACH = Reach(first_sample=500, sample=128, glance=100, met=0.5, majority=0.6, settling=6000)


class ClassifierArrays(NamedTuple):
    """A classifier as compiled code takes it.

    `label_counts` has each class's number of labels. The class `positive`, unless it is -1, always
    has a row of its own. With `judges_by_activity`, a vertex needs no label in reach.
    """

    graph: GraphArrays
    label_counts: Ints
    positive: int
    blocks: tuple[Any, ...]
    weights: Floats
    covariance: Floats
    drift: Drift
    trees: TreeArrays | None
    judges_by_activity: bool


class Classifier:
    """Blocks of evidence and the model that weighs them. Its examples come from `training`.

    Where labels last, a graph with features or interactions also gets `trees`.
    """

    def __init__(self, graph: LabelledGraph, blocks: Sequence[type[Block]], drift: Drift) -> None:
        self.graph = graph
        self.blocks = BlockSet(graph, blocks)
        self.model = LinearModel(self.blocks.columns, self.blocks.first_weights(), drift)
        self.trees: Trees | None = None
        self._start_trees()
        self._latest_is_for: tuple[int, int, float | None] | None = None

    @property
    def has_forest(self) -> bool:
        return self.trees is not None and self.trees.forest is not None

    def label_counts(self) -> Ints:
        """Each class's number of labels: those that stand or, where labels change, all so far."""
        if self.graph.settings.rules.labels_change:
            return self.graph.label_history().class_counts()
        return self.graph.class_sizes

    def arrays(self, with_trees: bool = False) -> ClassifierArrays:
        graph = self.graph
        model = self.model
        return ClassifierArrays(
            graph.arrays(),
            self.label_counts(),
            graph.positive_class,
            self.blocks.arrays(),
            model.weights,
            model.covariance,
            model.drift,
            None if self.trees is None else self.trees.arrays(in_use=with_trees),
            with_trees and graph.activity is not None,
        )

    def table(self, vertex: int, time: float | None) -> ClassTable:
        """The weighed table at a vertex. It is kept, since that label is likely to come next."""
        graph = self.graph
        reads_time = graph.history is not None or graph.activity is not None
        wanted = vertex, graph.version, time if reads_time else None
        if self._latest_is_for != wanted:
            self._latest = weigh(self.serving_arrays(), vertex, NOBODY, as_number(time))
            self._latest_is_for = wanted
        return self._latest

    def table_without(self, vertex: int, hidden: int) -> ClassTable:
        """The weighed table at a vertex, if `hidden`, which may be the same, had no label."""
        return weigh(self.serving_arrays(), vertex, hidden, as_number(self.graph.now))

    def guess_without_own_labels(self, vertices: Ints) -> Guesses:
        """Each vertex's likeliest class and its positive score, with no blend or guard."""
        guesses = Guesses.empty(len(vertices), 1, self.graph.positive_class)
        self.guess_into(guesses, vertices, guard.new_counts(), serving.NO_BLEND, hide_own=True)
        return guesses

    def guess_into(
        self, guesses: Guesses, vertices: Ints, guard_counts: Ints, blend: Blend, hide_own: bool
    ) -> None:
        """Write the guess that is served for each vertex, if asked without its own label."""
        arrays = self.serving_arrays()
        time = as_number(self.graph.now)

        def read(stretch: slice) -> None:
            some = vertices[stretch].astype(np.int64)
            hidden = some if hide_own else np.full(len(some), NOBODY)
            their_blend = blend._replace(offsets=blend.offsets[stretch])
            guess_all(arrays, guard_counts, their_blend, some, hidden, time, guesses.view(stretch))

        read_in_stretches(self.graph, len(vertices), read)

    def serving_arrays(self) -> ClassifierArrays:
        return self.arrays(with_trees=self.has_forest)

    def update_columns(self) -> None:
        """Follow the graph's features, relations and classes. A new column has its first weight."""
        has_changed = self.blocks.update_columns()
        if has_changed:
            earlier = self.model
            first_weights = self.blocks.first_weights()
            self.model = LinearModel(self.blocks.columns, first_weights, earlier.drift)
            self.model.restore(earlier.state())
        if self.trees is None:
            self._start_trees()
        else:
            self.trees.update_columns(has_changed)

    def state(self) -> dict[str, Any]:
        trees = self.trees and self.trees.state()
        return {"blocks": self.blocks.state(), "model": self.model.state(), "trees": trees}

    def restore(self, state: dict[str, Any]) -> None:
        self.blocks.restore(state["blocks"])
        self.model.restore(state["model"])
        if self.trees is not None:
            self.trees.restore(state["trees"])

    def _start_trees(self) -> None:
        if Trees.applies_to(self.graph) and not self.graph.settings.rules.labels_change:
            self.trees = Trees(self.graph, self.blocks, self._view_into)

    def _view_into(self, vertices: Ints, rows: Singles) -> None:
        _view_all(self.arrays(with_trees=True), vertices, as_number(self.graph.now), rows)


def as_number(time: float | None) -> float:
    """A time as kernels take it: NaN for none."""
    return nan if time is None else float(time)


@kernel
def weigh(classifier: ClassifierArrays, vertex: int, hidden: int, time: float) -> ClassTable:
    """Gather the evidence at a vertex, as if `hidden` had no label, and weigh it."""
    graph = classifier.graph
    label_counts = classifier.label_counts
    # A vertex's own label stays in the counts. Taking it out would show in the priors, and the
    # trees would learn to read it there.
    if hidden != NOBODY and hidden != vertex and graph.labels[hidden] >= 0:
        label_counts = label_counts.copy()
        label_counts[graph.labels[hidden]] -= 1

    # 1. Abstain if no label is in reach, and neither features nor activity can tell.
    nearest = treap.nearest_marked_but(graph.spine, vertex, hidden)
    wanted = np.zeros(len(label_counts), np.bool_)
    propose_each(classifier.blocks, (graph, vertex, nearest, wanted))
    by_activity = classifier.judges_by_activity and total(label_counts) > 0
    if nearest < 0 and not (by_activity or _any_has_labels(wanted, label_counts)):
        return empty_table()
    if classifier.positive >= 0:
        wanted[classifier.positive] = True

    # 2. Walk once, and choose the candidate classes.
    walk = walk_from(graph, vertex, hidden, REACH)
    candidates = choose_candidates(walk, label_counts, wanted, nearest, graph.labels[nearest])
    situation = LINKED if nearest >= 0 else ALONE
    if graph.labels[vertex] >= 0 and vertex != hidden:
        situation = OBSERVED
        candidates.sources[candidates.rows[graph.labels[vertex]]] = vertex

    # 3. Let each block fill in its columns, and weigh them.
    weights = classifier.weights[situation]
    classes = candidates.classes
    evidence = np.zeros((len(classes), len(weights)))
    site = Site(graph, vertex, hidden, time, nearest, walk, candidates)
    fill_each(classifier.blocks, site, evidence)
    linear_probabilities = np.zeros(len(classes))
    linear.softmax(weights, evidence, classes, linear_probabilities)

    # 4. Let the trees correct the result.
    tree_row, probabilities = correct(classifier.trees, site, evidence, linear_probabilities)
    return ClassTable(
        classes,
        evidence,
        linear_probabilities,
        tree_row,
        probabilities,
        candidates.sources,
        candidates.stopped,
        nearest,
        situation,
    )


@kernel
def _view_all(classifier: ClassifierArrays, vertices: Ints, time: float, rows: Singles) -> None:
    for k in range(len(vertices)):
        tree_row = weigh(classifier, vertices[k], vertices[k], time).tree_row
        for column in range(len(tree_row)):
            rows[k, column] = tree_row[column]


@tight
def study(
    classifier: ClassifierArrays, table: ClassTable, label: int, sample_weight: float
) -> None:
    """Learn from a weighed table. Its true class must have had a label before."""
    if len(table.classes) == 0:
        return
    linear.update(
        classifier.weights[table.situation],
        classifier.covariance[table.situation],
        classifier.drift,
        table,
        row_of(table.classes, label),
        sample_weight,
    )
    study_each(classifier.blocks, (table, label))


@kernel
def guess_all(
    classifier: ClassifierArrays,
    guard_counts: Ints,
    blend: Blend,
    vertices: Ints,
    hidden: Ints,
    time: float,
    guesses: Guesses,
) -> None:
    """Write the guess that is served for each of some vertices, each with a label hidden."""
    for k in range(len(vertices)):
        table = weigh(classifier, vertices[k], hidden[k], time)
        served = serving.served_probabilities(table, guard_counts, blend, k)
        serving.write_guess(table, served, guard_counts, guesses, k)


@tight
def _any_has_labels(wanted: Any, label_counts: Ints) -> bool:
    found = False
    for label in range(len(wanted)):
        found |= wanted[label] and label_counts[label] > 0
    return found
