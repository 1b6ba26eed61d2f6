"""How much a vertex is like the confirmed cases: one walk, the blocks' columns, and two models.

A logistic regression weighs the columns, and on a graph with features or interactions trees correct
it. Both learn the cases against controls, which hold unknown cases too (Elkan and Noto, 2008). So a
score ranks but is no probability: its odds say how many times likelier the vertex is to be a case
than the usual one is.

Where interactions go on, the models learn from vertices as they were while open. There are three
kinds of view:

- A *sweep* views a sample of the open vertices. Those that are confirmed later become its cases.
- A case is viewed *as confirmed*, beside a few open vertices at the same moment.
- A case with no other view is viewed *today*. Without interactions, that is every case.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_app.graph.arrays import Floats, Ints, Singles, kernel, spliced
from stream_app.graph.graph_arrays import GraphArrays
from stream_app.graph.labelled import LabelledGraph
from stream_app.graph.walk import EDGES, Reach, walk_from
from stream_app.learners.auto import evidence
from stream_app.learners.auto.classifier import as_number
from stream_app.learners.auto.evidence.block_set import BlockSet
from stream_app.learners.auto.evidence.dispatch import fill_each
from stream_app.learners.auto.evidence.site import NOBODY, Site, one_candidate
from stream_app.learners.auto.models import boosting, forest, logistic
from stream_app.learners.auto.models.forest import EVERY_MEMBER, Forest
from stream_app.learners.auto.models.logistic import LogisticFit
from stream_app.learners.auto.reading import read_in_stretches
from stream_app.learners.auto.surrounding import Floor, least_log_odds
from stream_app.learners.auto.table import LINKED
from stream_app.learners.auto.training.gradual_fit import LEFT_OUT, GradualFit
from stream_app.learners.auto.training.sampling import open_sample, stable_sample, surveyed
from stream_app.learners.auto.training.views import GONE, Views
from stream_app.stored import number

# The labels met are nearly all of one class, so the walk does not end early on that account.
REACH = Reach(first_sample=250, sample=48, glance=EDGES, met=np.inf, majority=1.0, settling=0)
# Where interactions go on, the partners' activity says more than the far end of a walk. This one
# always ends after its glance.
SHORT_REACH = Reach(first_sample=128, sample=32, glance=256, met=-1.0, majority=0.0, settling=0)

MOST_CASES = 1024  # that are viewed today
CONTROLS_PER_CASE = 16
LEAST_CONTROLS = 512
MOST_CONTROLS = 4096
SWEEP = 2048  # vertices
SWEEPS_KEPT = 7
SWEPT_CONTROLS_PER_CASE = 32
CONFIRMED_VIEWS = 4096
CONTROLS_AS_CONFIRMED = 4  # for each case
LEAST_SWEEP_GAP = 200  # interactions
SWEEP_GAP = 0.2  # as a share of the interactions so far
LEAST_CASES_FOR_TREES = 20
# Views of the past repeat vertices, and the graph has moved on since. So they say less than their
# number suggests, and the weights of what moves with the graph are held closer to the first ones.
RIDGE_OF_PAST_VIEWS = 150.0
# Trees also learn which cases were the first to be confirmed, which is no guide to the open ones.
TREE_SHRINKAGE = 0.5  # the share of the trees' corrections that is dropped
_TODAY, _AS_CONFIRMED, _FIRST_SWEEP = range(3)  # strata


class RankerArrays(NamedTuple):
    """What scoring a vertex reads. `width` is the number of the blocks' columns."""

    blocks: tuple[Any, ...]
    width: int
    positive: int
    reach: Reach
    fit: LogisticFit
    forest: Forest
    floor: Floor


class Ranker(GradualFit):
    """Scores vertices for the graph's `positive` class. It starts with its first weights.

    The regression reads the first `linear_columns` of `blocks`, and the trees read all.
    """

    def __init__(self, graph: LabelledGraph) -> None:
        self.blocks = BlockSet(graph, evidence.FOR_CASES + evidence.FOR_TREES)
        self.forest: Forest | None = None
        self._sweeps_made = 0
        self._swept_at = 0  # the count of interactions at the last sweep
        self._swept = Views(self.blocks.columns, SWEEPS_KEPT * SWEEP)
        self._as_confirmed = Views(self.blocks.columns, CONFIRMED_VIEWS)
        self._today = Views(self.blocks.columns, MOST_CASES + MOST_CONTROLS)
        views = {"as_confirmed": self._as_confirmed, "swept": self._swept, "today": self._today}
        super().__init__(graph, views)
        self.fit = self._unfitted()

    @property
    def linear_columns(self) -> list[str]:
        count = sum(len(block.first_weights) for block in self.blocks.among(evidence.FOR_CASES))
        return self.blocks.columns[:count]

    def arrays(self) -> RankerArrays:
        width = len(self.blocks.columns)
        served = self.forest or forest.EMPTY
        return RankerArrays(
            self.blocks.arrays(),
            width,
            self.graph.positive_class,
            reach_in(self.graph),
            self.fit,
            served,
            Floor.of(self.blocks),
        )

    def evidence(self, vertices: Ints, hidden: int = NOBODY) -> Singles:
        """A row of columns for each vertex, none of which reads the vertex's own label."""
        graph = self.graph
        rows = np.zeros((len(vertices), len(self.blocks.columns)))
        vertices = vertices.astype(np.int64)
        time = as_number(graph.now)
        blocks = self.blocks.arrays()
        reach = reach_in(graph)
        gather(graph.arrays(), blocks, graph.positive_class, reach, vertices, hidden, time, rows)
        return rows.astype(np.float32)

    def log_odds_of(self, vertices: Ints, rows: Singles) -> Floats:
        """The log odds of some vertices, given their evidence."""
        rows = np.ascontiguousarray(rows)
        vertices = vertices.astype(np.int64)
        trees = self.forest or forest.EMPTY
        return _weigh(self.fit, trees, Floor.of(self.blocks), self.graph.labels, vertices, rows)

    def log_odds(self, vertices: Ints, hidden: int = NOBODY) -> Floats:
        log_odds = np.zeros(len(vertices))
        self.blocks.arrays()  # renewed here, if need be, and not by several threads at once

        def read(stretch: slice) -> None:
            some = vertices[stretch]
            log_odds[stretch] = self.log_odds_of(some, self.evidence(some, hidden))

        read_in_stretches(self.graph, len(vertices), read)
        return log_odds

    def scores(self, vertices: Ints, hidden: int = NOBODY) -> Floats:
        return logistic.sigmoid(self.log_odds(vertices, hidden))

    def label_changing(self, vertex: int, label: int) -> None:
        """Count a label that a vertex is about to get or lose."""
        graph = self.graph
        if label == graph.positive_class:
            self.staleness.one_changed(graph.class_sizes.item(label))
            self._fresh.add(vertex)
        else:
            self.staleness.one_changed(graph.vertices)

    def graph_changed(self, rebuilt: bool) -> None:
        graph = self.graph
        self.staleness.graph_changed(rebuilt)
        self.update_columns()
        cases = self._fresh.take_if_graph_moved()
        if cases is not None:
            count = CONTROLS_AS_CONFIRMED * len(cases)
            controls = open_sample(graph, count, seed=graph.interactions % 2**30)
            self._as_confirmed.queue(np.concatenate([cases, controls]), _AS_CONFIRMED)
        # The gaps grow with the stream, so that the sweeps which are kept reach far back.
        if graph.interactions - self._swept_at >= max(LEAST_SWEEP_GAP, SWEEP_GAP * self._swept_at):
            self._swept_at = graph.interactions
            self._sweeps_made += 1
            vertices = open_sample(graph, SWEEP, seed=self._sweeps_made)
            self._swept.queue(vertices, _FIRST_SWEEP + self._sweeps_made)

    def update_columns(self) -> None:
        before = self.blocks.columns
        fitted = dict(zip(before, zip(*self.fit[1:], strict=True), strict=False))
        if self.blocks.update_columns():
            self._take_fit(self.fit.bias, fitted)
            columns = self.blocks.columns
            self.forest = self.forest and forest.with_columns(self.forest, before, columns)
            self._set_columns(columns)

    def state(self) -> dict[str, Any]:
        pairs = zip(self.fit.centre.tolist(), self.fit.weights.tolist(), strict=True)
        return super().state() | {
            "blocks": self.blocks.state(),
            "bias": self.fit.bias,
            "columns": dict(zip(self.linear_columns, map(list, pairs), strict=True)),
            "forest": forest.state(self.forest, self.blocks.columns),
            "sweeps_made": self._sweeps_made,
            "swept_at": self._swept_at,
        }

    def restore(self, state: dict[str, Any]) -> None:
        what = "auto's fit to the cases"
        self.blocks.restore(state["blocks"])
        self._set_columns(self.blocks.columns)
        fitted = msgspec.convert(state["columns"], dict[str, tuple[float, float]])
        for value in (state["bias"], *(value for pair in fitted.values() for value in pair)):
            number(value, float, what, -1e9, 1e9)
        self._take_fit(state["bias"], fitted)
        self.forest = forest.restored(state["forest"], self.blocks.columns)
        self._sweeps_made = number(state["sweeps_made"], int, what, most=2**30)
        self._swept_at = number(state["swept_at"], int, what)
        super().restore(state)

    def _take_fit(self, bias: float, fitted: dict[str, tuple[float, float]]) -> None:
        """Take each column's centre and weight by name. A new column has no weight until a fit."""
        pairs = np.array([fitted.get(column, (0.0, 0.0)) for column in self.linear_columns])
        self.fit = LogisticFit(float(bias), pairs[:, 0].copy(), pairs[:, 1].copy())

    def _unfitted(self) -> LogisticFit:
        first_weights = self.blocks.first_weights()[LINKED, : len(self.linear_columns)]
        return LogisticFit(0.0, np.zeros(len(first_weights)), first_weights.copy())

    def _is_case(self, vertices: Ints) -> Ints:
        positive = self.graph.positive_class
        return (vertices != GONE) & (self.graph.labels[vertices] == positive) & (positive >= 0)

    def _plan(self) -> None:
        graph = self.graph
        labelled = np.flatnonzero(graph.labels >= 0)
        cases = labelled[self._is_case(labelled)]
        vertices, stands_for = surveyed(graph)
        others = vertices[~self._is_case(vertices)]
        case_rate = (len(cases) + 1) / (len(cases) + stands_for * len(others) + 1)
        for block in self.blocks:
            block.fit_to_cases(*_with_controls(cases, others), case_rate)
        self.blocks.arrays_moved()

        self._today.clear()
        if len(self._as_confirmed) < CONFIRMED_VIEWS:
            unviewed = np.setdiff1d(cases, self._as_confirmed.vertices)
            if len(unviewed):
                self._today.queue(np.concatenate(_with_controls(unviewed, others)), _TODAY)

    def _prepare(self) -> int:
        return sum(block.train_step() for block in self.blocks)

    def _view(self, vertices: Ints) -> Singles:
        return self.evidence(vertices)

    def _targets(self, vertices: Ints, strata: Ints) -> tuple[Ints, Ints]:
        """A stratum teaches nothing unless it has both cases and controls."""
        is_case = self._is_case(vertices)
        is_kept = _with_few_controls(is_case, strata)
        case_rates = _case_rates(is_case[is_kept], strata[is_kept])
        teaches = is_kept.copy()
        teaches[is_kept] = (case_rates > 0) & (case_rates < 1)
        folds = forest.folds_of(np.where(vertices == GONE, np.arange(len(vertices)), vertices))
        return np.where(teaches, is_case, LEFT_OUT), folds

    def _train(self, rows: Singles, classes: Ints, folds: Ints, strata: Ints) -> Iterator[int]:
        linear = self._unfitted()
        trees = None
        if len(rows):
            # Each stratum has odds of its own, since a recent sweep has few cases as yet.
            case_rates = _case_rates(classes, strata)
            offsets = np.log(case_rates / (1 - case_rates))
            linear_rows = rows[:, : len(linear.weights)]
            past_share = np.mean(strata[classes == 1] != _TODAY).item()
            ridges = self._ridges(past_share)
            linear = yield from logistic.fit(linear_rows, classes, offsets, linear.weights, ridges)
            if rows.shape[1] > len(linear.weights) and classes.sum() >= LEAST_CASES_FOR_TREES:
                log_odds = (offsets + linear.log_odds(linear_rows))[:, None]
                trees = yield from boosting.fit(boosting.Sample(rows, classes, folds, log_odds))
                trees = trees and forest.scaled(trees, 1 - TREE_SHRINKAGE * past_share)
        self.fit = linear
        self.forest = trees
        self._today.clear()

    def _ridges(self, past_share: float) -> Floats:
        """Each linear column's ridge, given the share of the cases' views that are of the past."""
        parts = np.array(self.blocks.parts[: len(self.linear_columns)])
        extra = np.where(parts == "features", 0.0, past_share * RIDGE_OF_PAST_VIEWS)
        return logistic.RIDGE + extra


def reach_in(graph: LabelledGraph) -> Reach:
    return REACH if graph.activity is None else SHORT_REACH


def _with_controls(cases: Ints, others: Ints) -> tuple[Ints, Ints]:
    """A bounded sample of some cases, and of the other vertices as their controls."""
    cases = stable_sample(cases, MOST_CASES)
    controls = min(MOST_CONTROLS, max(LEAST_CONTROLS, CONTROLS_PER_CASE * len(cases)))
    return cases, stable_sample(others, controls)


def _with_few_controls(is_case: Ints, strata: Ints) -> NDArray[np.bool_]:
    """Which views to learn from. Where cases are rare, a sweep's other controls add little."""
    is_kept = np.ones(len(strata), np.bool_)
    for sweep in np.unique(strata[strata >= _FIRST_SWEEP]).tolist():
        is_swept = strata == sweep
        controls = np.flatnonzero(is_swept & ~is_case)
        cases = np.count_nonzero(is_swept & is_case)
        is_kept[controls[SWEPT_CONTROLS_PER_CASE * cases :]] = False  # a sweep is in random order
    return is_kept


def _case_rates(is_case: Ints, strata: Ints) -> Floats:
    """For each view, the share of its stratum that are cases."""
    _, places, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    return (np.bincount(places, is_case, len(sizes)) / sizes)[places]


@spliced
def score_at(graph: GraphArrays, ranker: RankerArrays, vertex: int, time: float) -> float:
    """What `Ranker.scores` gives one vertex."""
    vertices = np.full(1, vertex)
    rows = np.zeros((1, ranker.width))
    gather(graph, ranker.blocks, ranker.positive, ranker.reach, vertices, NOBODY, time, rows)
    singles = rows.astype(np.float32)
    log_odds = _weigh(ranker.fit, ranker.forest, ranker.floor, graph.labels, vertices, singles)
    return logistic.sigmoid(log_odds)[0]


@kernel
def _weigh(
    fit: LogisticFit, trees: Forest, floor: Floor, labels: Ints, vertices: Ints, rows: Singles
) -> Floats:
    log_odds = np.empty(len(rows))
    for k in range(len(rows)):
        log_odds[k] = logistic.log_odds_of(fit, rows[k])
        if len(trees.leaves):
            # A labelled vertex is judged by the member that has not learned from it.
            member = forest.fold_of(vertices[k]) if labels[vertices[k]] >= 0 else EVERY_MEMBER
            log_odds[k] += forest.corrections(trees, rows[k], member)[0]
        log_odds[k] = max(log_odds[k], least_log_odds(floor, rows[k]))
    return log_odds


@kernel
def gather(
    graph: GraphArrays,
    blocks: tuple[Any, ...],
    positive: int,
    reach: Reach,
    vertices: Ints,
    hidden: int,
    time: float,
    rows: Floats,
) -> None:
    candidates = one_candidate(positive)
    for k in range(len(vertices)):
        walk = walk_from(graph, vertices[k], hidden, reach)
        site = Site(graph, vertices[k], hidden, time, NOBODY, walk, candidates)
        fill_each(blocks, site, rows[k : k + 1])
