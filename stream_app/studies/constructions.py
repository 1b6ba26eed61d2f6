"""Several graphs of the same points, side by side."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from statistics import fmean

import numpy as np

from stream_app.errors import InputError
from stream_app.events import Limits
from stream_app.graph.arrays import Ints
from stream_app.graph.edges import Dataset
from stream_app.learners import Learner
from stream_app.points.cloud import Points
from stream_app.points.clustering.measures import matching_distance, ncut
from stream_app.points.clustering.spectral import check_count, cluster
from stream_app.points.components import Components
from stream_app.points.construction import Construction, adjacency, edge_list, radius_of
from stream_app.points.options import Spelling, as_keyword, message
from stream_app.points.search import Space
from stream_app.studies.comparison import compare

_SUBSAMPLE_SHARE, _SUBSAMPLE_MOST = 0.8, 3000


@dataclass
class Candidate:
    """One construction, and how it did. What could not be measured is None, and `note` says why.

    `within` is the mean matching distance between its clusterings of two subsamples, on the points they share.
    `across` gives the mean distance from each other construction's clustering of the same subsample. `to_labels` is
    the distance between its clustering of all the points and their labels.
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
class Contest:
    """`best` is the flags of the construction that did best, and `why` the measure that chose it."""

    points: int
    labelled: int
    clusters: int
    best: str | None
    why: str
    constructions: list[Candidate]


@dataclass(frozen=True)
class Plan:
    """What to measure. Without `clusters` there is one for each class, or else two. `spell` names the options."""

    learners: Mapping[str, type[Learner]]
    clusters: int | None = None
    subsamples: int = 5
    repeats: int = 3
    seed: int = 0
    limits: Limits = field(default_factory=Limits)
    spell: Spelling = as_keyword


def entrants(ks: Sequence[int], radii: Sequence[float], metric: str, standardise: bool) -> list[Construction]:
    """Union, mutual and Gaussian graphs for each k, and radius graphs: those given, or else one matched to each k."""
    plain = [Construction(knn=k, metric=metric, standardise=standardise) for k in ks]
    balls = [Construction(radius=radius, metric=metric, standardise=standardise) for radius in radii]
    return [
        *plain,
        *(replace(rule, link="mutual") for rule in plain),
        *(replace(rule, gaussian="auto") for rule in plain),
        *(balls or (replace(rule, knn=None, matched=rule.knn) for rule in plain)),
    ]


def contest(points: Points, rules: Sequence[Construction], plan: Plan, advance: Callable[[int], None]) -> Contest:
    """Build, cluster and learn on each graph. The rules share one metric. `advance` counts them."""
    rows, n = points.labelled(), len(points.ids)
    classes = len({label for _, label in rows})
    count = plan.clusters or (classes if 2 <= classes <= min(20, n // 2) else 2)
    check_count(n, count)
    space, random = rules[0].space(points), np.random.default_rng(plan.seed)
    size = min(_SUBSAMPLE_MOST, round(_SUBSAMPLE_SHARE * n))
    samples = [space.rows[np.sort(random.choice(n, size, replace=False))] for _ in range(plan.subsamples)]
    spaces = [rules[0].space(points.take(sample)) for sample in samples]
    candidates, clusterings = [], {}
    for rule in rules:
        candidates.append(candidate := _named(rule, plan.spell))
        try:
            _measure(candidate, points, space, rule, count, plan)
            parts = (_clusters_of(rule, part, sample, count, n) for part, sample in zip(spaces, samples, strict=True))
            found = clusterings[candidate.flags] = list(parts)
            candidate.within = fmean(_distance(*pair) for pair in combinations(found, 2))
        except InputError as error:
            candidate.note = "on a subsample, " * (candidate.ncut is not None) + message(error, plan.spell)
        advance(1)
    for candidate in candidates:
        if own := clusterings.get(candidate.flags):
            others = ((flags, found) for flags, found in clusterings.items() if found is not own)
            candidate.across = {flags: fmean(map(_distance, own, found)) for flags, found in others}
    return Contest(n, len(rows), count, *_verdict(candidates, next(iter(plan.learners)), count), candidates)


def _named(rule: Construction, spell: Spelling) -> Candidate:
    if rule.knn is None:
        flags = spell("radius", f"{rule.radius:g}") if rule.matched is None else spell("matched", str(rule.matched))
        return Candidate(flags, "radius", rule.matched)
    kind = "gaussian" if rule.gaussian else rule.link
    return Candidate(spell("knn", str(rule.knn)) + f" {spell(kind, '')}" * (kind != "union"), kind, rule.knn)


def _measure(candidate: Candidate, points: Points, space: Space, rule: Construction, count: int, plan: Plan) -> None:
    arcs, rows = adjacency(space, rule), points.labelled()
    components = Components.find(arcs)
    candidate.radius = None if rule.knn else radius_of(space, rule)
    candidate.edges, candidate.components, candidate.isolated = (
        arcs.nnz // 2,
        len(components.sizes),
        components.isolated,
    )
    if rows:
        dataset = Dataset(edge_list(points, space, arcs), rows)
        outcome = compare(dataset, plan.learners, repeats=plan.repeats, seed=plan.seed, limits=plan.limits)
        candidate.cut = outcome.cut
        candidate.mistakes = {name: result.mistakes for name, result in outcome.learners.items()}
        candidate.bounds = {name: result.bound for name, result in outcome.learners.items() if result.bound is not None}
    clusters = cluster(space, arcs, count).clusters
    candidate.ncut = ncut(arcs, clusters)
    if rows and points.labels:
        known = np.array([label is not None for label in points.labels])
        by_row = clusters[np.argsort(space.rows)]
        candidate.to_labels = matching_distance(by_row[known], np.array([label for _, label in rows]))


def _clusters_of(rule: Construction, space: Space, sample: Ints, count: int, n: int) -> Ints:
    """The cluster of each of all n points, or -1 for those outside a subsample."""
    clusters = np.full(n, -1)
    clusters[sample[space.rows]] = cluster(space, adjacency(space, rule), count).clusters
    return clusters


def _distance(first: Ints, second: Ints) -> float:
    shared = (first >= 0) & (second >= 0)
    return matching_distance(first[shared], second[shared]) if shared.any() else 0.0


def _verdict(candidates: list[Candidate], learner: str, clusters: int) -> tuple[str | None, str]:
    if scored := [candidate for candidate in candidates if candidate.mistakes]:
        best = min(scored, key=lambda candidate: candidate.mistakes[learner])
        return best.flags, f"{learner} made the fewest mistakes on it, {best.mistakes[learner]:,.1f} on average"
    if clustered := [candidate for candidate in candidates if candidate.within is not None]:
        best = min(clustered, key=lambda candidate: ((candidate.components or 0) > clusters, candidate.within))
        return best.flags, "its clustering changed least between subsamples; labels would give a firmer answer"
    return None, "no construction could be clustered"
