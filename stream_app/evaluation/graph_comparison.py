"""Several graphs of the same points, side by side.

Each graph is clustered, whole and on subsamples. If the points have labels, learners run on it too.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from statistics import fmean

import numpy as np

from stream_app.errors import InputError
from stream_app.evaluation.comparison import compare
from stream_app.events import Limits
from stream_app.graph.arrays import Ints
from stream_app.graph.edges import Dataset
from stream_app.inputs.point_graphs import options_spelled
from stream_app.inputs.reporting import SILENT, Reporter
from stream_app.inputs.run_warnings import warn_if_slow
from stream_app.learners import Learner
from stream_app.points.cloud import Points
from stream_app.points.clustering.measures import matching_distance, ncut
from stream_app.points.clustering.spectral import check_count, cluster
from stream_app.points.components import Components
from stream_app.points.construction import Construction, adjacency, edge_list, radius_of
from stream_app.points.options import Spelling, as_keyword, message
from stream_app.points.search import Space

_USUAL_KS = (5, 10, 20)
_MOST_CLASSES_AS_CLUSTERS = 20
_SUBSAMPLE_SHARE = 0.8
_LARGEST_SUBSAMPLE = 3000


@dataclass(frozen=True, kw_only=True)
class GraphComparisonPlan:
    """What to build and measure. The first of the `learners` decides which graph is best.

    Each of `ks` gives a union, a mutual and a Gaussian kNN graph. Each of `radii` gives a radius
    graph; without any, one is matched to each k. Without `clusters` there is one for each class, or
    else two. `spell` names the options in the results.
    """

    learners: Mapping[str, type[Learner]]
    ks: Sequence[int] = ()
    radii: Sequence[float] = ()
    metric: str = "euclidean"
    standardise: bool = False
    clusters: int | None = None
    subsamples: int = 5
    repeats: int = 3
    seed: int = 0
    limits: Limits = field(default_factory=Limits)
    spell: Spelling = as_keyword


@dataclass
class ConstructionResult:
    """One construction, and how it did. What could not be measured is None, and `note` says why.

    `within` is the mean matching distance between its clusterings of two subsamples, on the points
    they share. `across` gives the mean distance from each other construction's clustering of the
    same subsample. `to_labels` is the distance between its clustering of all the points and their
    labels.
    """

    flags: str
    kind: str
    k: int | None
    radius: float | None = None
    edges: int | None = None
    components: int | None = None
    isolated: int | None = None
    ncut: float | None = None
    within: float | None = None
    across: dict[str, float] = field(default_factory=dict)
    to_labels: float | None = None
    cut: int | None = None
    bounds: dict[str, float] = field(default_factory=dict)
    mistakes: dict[str, float] = field(default_factory=dict)
    note: str | None = None


@dataclass(frozen=True)
class GraphComparison:
    """`best` is the flags of the construction that did best, and `why` says what chose it."""

    points: int
    labelled: int
    clusters: int
    best: str | None
    why: str
    constructions: list[ConstructionResult]


@dataclass(frozen=True)
class _Subsample:
    """Some of `total` points: their rows among all the points, and their own space."""

    rows: Ints
    space: Space
    total: int

    def clusters(self, construction: Construction, count: int) -> Ints:
        """The cluster of each of all the points, or -1 for those outside the subsample."""
        arcs = adjacency(self.space, construction)
        clusters = np.full(self.total, -1)
        clusters[self.rows[self.space.rows]] = cluster(self.space, arcs, count).clusters
        return clusters


def compare_graphs(
    points: Points, plan: GraphComparisonPlan, reporter: Reporter = SILENT
) -> GraphComparison:
    """Build, cluster and learn on each graph of the plan."""
    total = len(points.ids)
    warn_if_slow(plan.learners, total, reporter.say)
    constructions = _constructions(plan, total)
    clusters = plan.clusters or _usual_cluster_count(points)
    with options_spelled(plan.spell):
        check_count(total, clusters)
        space = constructions[0].space(points)  # they all measure distance alike
        subsamples = _draw_subsamples(points, space, constructions[0], plan)

    results = []
    clusterings: dict[str, list[Ints]] = {}  # by flags, a clustering of each subsample
    with reporter.progress("graphs", len(constructions)) as advance:
        for construction in constructions:
            result = _empty_result(construction, plan.spell)
            results.append(result)
            try:
                _measure_whole_graph(result, points, space, construction, clusters, plan)
                own = [subsample.clusters(construction, clusters) for subsample in subsamples]
                clusterings[result.flags] = own
                result.within = fmean(_distance(*pair) for pair in combinations(own, 2))
            except InputError as error:
                where = "" if result.ncut is None else "on a subsample, "
                result.note = where + message(error, plan.spell)
            advance(1)
    for result in results:
        if result.flags in clusterings:
            result.across = _distances_to_others(result.flags, clusterings)
        if result.note:
            reporter.say(f"{result.flags}: {result.note}")
    best, why = _choose_best(results, next(iter(plan.learners)), clusters)
    return GraphComparison(total, len(points.labelled()), clusters, best, why, results)


def _constructions(plan: GraphComparisonPlan, points: int) -> list[Construction]:
    ks = plan.ks or [k for k in _USUAL_KS if k < points / 2] or [1]
    unions = [
        Construction(knn=k, metric=plan.metric, standardise=plan.standardise)
        for k in sorted(set(ks))
    ]
    mutuals = [replace(union, link="mutual") for union in unions]
    gaussians = [replace(union, gaussian="auto") for union in unions]
    if plan.radii:
        balls = [replace(unions[0], knn=None, radius=radius) for radius in sorted(set(plan.radii))]
    else:
        balls = [replace(union, knn=None, matched=union.knn) for union in unions]
    return unions + mutuals + gaussians + balls


def _usual_cluster_count(points: Points) -> int:
    classes = len({label for _, label in points.labelled()})
    most = min(_MOST_CLASSES_AS_CLUSTERS, len(points.ids) // 2)
    return classes if 2 <= classes <= most else 2


def _draw_subsamples(
    points: Points, space: Space, construction: Construction, plan: GraphComparisonPlan
) -> list[_Subsample]:
    """They are drawn in the order of the space, so the order of the file's rows does not matter."""
    random = np.random.default_rng(plan.seed)
    total = len(points.ids)
    size = min(_LARGEST_SUBSAMPLE, round(_SUBSAMPLE_SHARE * total))
    subsamples = []
    for _ in range(plan.subsamples):
        rows = space.rows[np.sort(random.choice(total, size, replace=False))]
        subsamples.append(_Subsample(rows, construction.space(points.take(rows)), total))
    return subsamples


def _empty_result(construction: Construction, spell: Spelling) -> ConstructionResult:
    if construction.matched is not None:
        flags = spell("matched", str(construction.matched))
        return ConstructionResult(flags, "radius", k=construction.matched)
    if construction.knn is None:
        return ConstructionResult(spell("radius", f"{construction.radius:g}"), "radius", k=None)
    kind = "gaussian" if construction.gaussian else construction.link
    flags = spell("knn", str(construction.knn))
    if kind != "union":
        flags += " " + spell(kind, "")
    return ConstructionResult(flags, kind, k=construction.knn)


def _measure_whole_graph(
    result: ConstructionResult,
    points: Points,
    space: Space,
    construction: Construction,
    cluster_count: int,
    plan: GraphComparisonPlan,
) -> None:
    """Fill the result in step by step, so that it keeps what was measured before any error."""
    arcs = adjacency(space, construction)
    components = Components.find(arcs)
    result.radius = None if construction.knn else radius_of(space, construction)
    result.edges = arcs.nnz // 2
    result.components = len(components.sizes)
    result.isolated = components.isolated

    label_rows = points.labelled()
    if label_rows:
        dataset = Dataset(edge_list(points, space, arcs), label_rows)
        comparison = compare(
            dataset, plan.learners, repeats=plan.repeats, seed=plan.seed, limits=plan.limits
        )
        result.cut = comparison.cut
        for name, learner in comparison.learners.items():
            result.mistakes[name] = learner.mistakes
            if learner.bound is not None:
                result.bounds[name] = learner.bound

    clusters = cluster(space, arcs, cluster_count).clusters
    result.ncut = ncut(arcs, clusters)
    if label_rows and points.labels:
        has_label = np.array([label is not None for label in points.labels])
        clusters_in_file_order = clusters[np.argsort(space.rows)]
        labels = np.array([label for _, label in label_rows])
        result.to_labels = matching_distance(clusters_in_file_order[has_label], labels)


def _distances_to_others(flags: str, clusterings: dict[str, list[Ints]]) -> dict[str, float]:
    return {
        other_flags: fmean(map(_distance, clusterings[flags], others))
        for other_flags, others in clusterings.items()
        if other_flags != flags
    }


def _distance(first: Ints, second: Ints) -> float:
    """The matching distance between two subsamples' clusterings, on the points that they share."""
    shared = (first >= 0) & (second >= 0)
    return matching_distance(first[shared], second[shared]) if shared.any() else 0.0


def _choose_best(
    results: list[ConstructionResult], learner: str, clusters: int
) -> tuple[str | None, str]:
    """The flags of the best construction, and the reason."""
    with_mistakes = [result for result in results if result.mistakes]
    if with_mistakes:
        best = min(with_mistakes, key=lambda result: result.mistakes[learner])
        why = f"{learner} made the fewest mistakes on it, {best.mistakes[learner]:,.1f} on average"
        return best.flags, why

    def instability(result: ConstructionResult) -> tuple[bool, float | None]:
        # A graph that falls into more components than clusters comes last, however stable it is.
        return (result.components or 0) > clusters, result.within

    clustered = [result for result in results if result.within is not None]
    if clustered:
        why = "its clustering changed least between subsamples; labels would give a firmer answer"
        return min(clustered, key=instability).flags, why
    return None, "no construction could be clustered"
