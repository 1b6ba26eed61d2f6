"""The classifier's trees, on a graph with features or interactions: what they learn from, and when.

They learn from labelled vertices, each seen without its own label. Where interactions go on, that
is the view from when the label came; otherwise it is today's.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from stream_app.graph.arrays import Ints, Singles
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto import correction, evidence
from stream_app.learners.auto.correction import LEAST_PROBABILITY, MOST_GROUPS, TreeArrays
from stream_app.learners.auto.evidence.block_set import BlockSet
from stream_app.learners.auto.models import boosting, forest
from stream_app.learners.auto.models.forest import Forest
from stream_app.learners.auto.training.gradual_fit import LEFT_OUT, GradualFit
from stream_app.learners.auto.training.sampling import stable_sample
from stream_app.learners.auto.training.views import GONE, Views

MOST_VIEWS = 8192
LEAST_LABELS = 12
_REFIT_SPACING = 1.2  # a fit is due once the labels have grown by a fifth, not the usual sixth
_BLUR = 0.08

ViewInto = Callable[[Ints, Singles], None]
"""Writes the trees' row for each of some vertices, each without its own label."""


class Trees(GradualFit):
    """`forest` is None until a fit has done better than the linear model alone."""

    def __init__(self, graph: LabelledGraph, linear_blocks: BlockSet, view_into: ViewInto) -> None:
        self.blocks = BlockSet(graph, evidence.BESIDE_CLASSES + evidence.FOR_TREES)
        self.forest: Forest | None = None
        self._linear_blocks = linear_blocks
        self._view_into = view_into
        self._groups = _groups_of(graph)
        self.columns = self._list_columns()
        self._as_labelled = Views(self.columns, MOST_VIEWS)
        self._today = Views(self.columns, MOST_VIEWS)
        super().__init__(graph, {"as_labelled": self._as_labelled, "today": self._today})
        self.staleness.make_due()

    @staticmethod
    def applies_to(graph: LabelledGraph) -> bool:
        return graph.features is not None or graph.activity is not None

    def arrays(self, in_use: bool) -> TreeArrays:
        groups = self._groups if in_use else 0
        served = self.forest or forest.EMPTY
        return TreeArrays(self.blocks.arrays(), len(self.blocks.columns), groups, served)

    def label_changing(self, vertex: int, label: int) -> None:
        """Count a label that is about to come or go. A rare class counts for more."""
        graph = self.graph
        usual_size = graph.labelled_count // self._groups
        rarity = min(1.0, (graph.class_sizes.item(label) + LEAST_LABELS) / (usual_size + 1))
        self.staleness.one_changed(int(_REFIT_SPACING * graph.labelled_count * rarity))
        self._fresh.add(vertex)

    def graph_changed(self, rebuilt: bool) -> None:
        self.staleness.graph_changed(rebuilt)
        fresh = self._fresh.take_if_graph_moved()
        if fresh is not None:
            self._as_labelled.queue(fresh)

    def class_leaving(self) -> None:
        """Start again, since a group is about to mean another class."""
        self.forest = None
        self._as_labelled.clear()
        self._set_columns(self.columns)

    def update_columns(self, linear_changed: bool) -> None:
        """Follow the blocks' columns, and the number of classes."""
        groups = _groups_of(self.graph)
        if not (self.blocks.update_columns() or linear_changed or groups != self._groups):
            return
        if groups != self._groups:
            self.forest = None
        self._groups = groups
        before = self.columns
        self.columns = self._list_columns()
        self.forest = self.forest and forest.with_columns(self.forest, before, self.columns)
        self._set_columns(self.columns)

    def state(self) -> dict[str, Any]:
        return super().state() | {
            "blocks": self.blocks.state(),
            "forest": forest.state(self.forest, self.columns),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.blocks.restore(state["blocks"])
        self.columns = self._list_columns()
        self._set_columns(self.columns)
        self.forest = forest.restored(state["forest"], self.columns)
        super().restore(state)

    def _list_columns(self) -> list[str]:
        return correction.row_columns(
            self.blocks.columns, self._linear_blocks.columns, self._groups
        )

    def _plan(self) -> None:
        self._today.clear()
        if self.graph.labelled_count >= LEAST_LABELS and not self.graph.knows_one_class:
            labelled = np.flatnonzero(self.graph.labels >= 0)
            unviewed = np.setdiff1d(labelled, self._as_labelled.vertices)
            self._today.queue(stable_sample(unviewed, MOST_VIEWS - len(self._as_labelled)))

    def _view(self, vertices: Ints) -> Singles:
        rows = np.full((len(vertices), len(self.columns)), np.nan, np.float32)
        self._view_into(vertices.astype(np.int64), rows)
        return rows

    def _targets(self, vertices: Ints, strata: Ints) -> tuple[Ints, Ints]:
        labels = np.where(vertices == GONE, -1, self.graph.labels[vertices])
        groups = np.where(labels < 0, LEFT_OUT, np.minimum(labels, self._groups - 1))
        return groups, forest.folds_of(vertices)

    def _train(self, rows: Singles, classes: Ints, folds: Ints, strata: Ints) -> Iterator[int]:
        first = len(self.blocks.columns)
        log_probabilities = rows[:, first : first + self._groups].astype(np.float64)
        # A vertex may have had no answer, and its class may have had no other label.
        own = log_probabilities[np.arange(len(rows)), classes]
        usable = own > np.log(2 * LEAST_PROBABILITY)
        fitted = None
        if usable.sum() >= LEAST_LABELS:
            log_odds = np.nan_to_num(log_probabilities[usable], nan=np.log(LEAST_PROBABILITY))
            if self._groups == 2:
                log_odds = log_odds[:, 1:] - log_odds[:, :1]
            blurred = _blurred(rows[usable], first)
            sample = boosting.Sample(blurred, classes[usable], folds[usable], log_odds)
            fitted = yield from boosting.fit(sample, correction.LINEAR_SHARE)
        self.forest = fitted
        self._today.clear()


def _blurred(rows: Singles, first: int) -> Singles:
    """Add noise to the linear model's columns, which begin at `first`.

    Some rest on counts from which the vertex's own label was taken out. Among vertices that look
    alike, that slight difference would tell a tree the label.
    """
    noise = np.random.default_rng(0).uniform(-_BLUR, _BLUR, rows[:, first:].shape)
    rows[:, first:] += noise
    return rows


def _groups_of(graph: LabelledGraph) -> int:
    return min(max(2, len(graph.classes)), MOST_GROUPS)
