"""Graphs from points: nearest neighbours, a radius, and Gaussian weights.

The constructions are those of Maier, von Luxburg and Hein, "Influence of graph construction on
graph-based clustering measures" (NIPS 2008). `search` holds the rule for ties.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from stream_app.errors import InputError, brief
from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.edges import EdgeList
from stream_app.points.cloud import RADIUS_SLACK, Points
from stream_app.points.options import OptionError
from stream_app.points.search import Space

MAX_BUILT_EDGES = 50_000_000
LINKS = ("union", "mutual", "directed")
_UNDERFLOW = -math.log(np.finfo(float).tiny)  # exp(−x) underflows for any larger x


@dataclass(frozen=True)
class Construction:
    """How points become a graph.

    Give one of `knn`, `radius` and `matched`, or `gaussian` alone for a complete graph.

    - `knn` gives each point an arc to each of its k nearest. `link` then keeps an edge where there
      is an arc either way ("union") or both ways ("mutual"), or keeps the arcs ("directed").
    - `radius` links all points that are at most that far apart.
    - `matched` is a k, and makes the radius the mean distance to the k-th nearest point.
    - `gaussian` is t in the weight exp(−distance²/4t). With "auto", 4t is the mean squared distance
      of the pairs found.
    - `approximate` lets a search in many dimensions miss a few of the nearest.
    """

    knn: int | None = None
    radius: float | None = None
    matched: int | None = None
    link: str = "union"
    gaussian: float | Literal["auto"] | None = None
    metric: str = "euclidean"
    standardise: bool = False
    approximate: bool = False

    def __post_init__(self) -> None:
        rules = sum(value is not None for value in (self.knn, self.radius, self.matched))
        if rules > 1 or (rules == 0 and self.gaussian in (None, "auto")):
            raise OptionError(
                "choose one way to link the points: {knn:K} (10 is a fair start), {radius:R}, "
                "or {gaussian:T} alone"
            )
        for k in (self.knn, self.matched):
            if k is not None and k < 1:
                raise InputError(f"k is {k}; a point needs at least 1 neighbour")
        for name, value in (("the radius", self.radius), ("the Gaussian t", self.gaussian)):
            if value is not None and value != "auto" and not 0 < value < math.inf:
                raise InputError(f"{name} is {value:g}; it must be a finite number above zero")
        if self.link not in LINKS:
            raise InputError(
                f"there is no link named {brief(self.link)}; choose from {', '.join(LINKS)}"
            )
        if self.link != "union" and self.knn is None:
            raise _needs_knn(self.link)
        if self.approximate and self.knn is None:
            raise _needs_knn("approximate")

    def space(self, points: Points) -> Space:
        """The points, scaled as this construction measures them."""
        return Space(points, self.metric, self.standardise, self.approximate)


def build(points: Points, construction: Construction) -> EdgeList:
    """Link the points. Every point is a vertex, and none is linked to itself.

    >>> points = Points(list("abc"), np.array([[0.0], [1.0], [3.0]]))
    >>> edges = build(points, Construction(knn=1))
    >>> edges.sources.tolist(), edges.targets.tolist()
    ([0, 1], [1, 2])
    """
    space = construction.space(points)
    arcs = adjacency(space, construction)
    return edge_list(points, space, arcs, directed=construction.link == "directed")


def adjacency(space: Space, construction: Construction) -> sparse.csr_array:
    """The weight of each arc between the points of a space. An undirected edge is two arcs."""
    sources: Ints
    if construction.knn is not None:
        neighbours, lengths = _checked_nearest(space, construction.knn)
        sources = np.repeat(np.arange(len(space), dtype=np.int32), construction.knn)
        targets = neighbours.ravel()
    else:
        radius = radius_of(space, construction)
        weighted = construction.gaussian is not None
        sources, targets, lengths = _checked_within(space, radius, weighted)
    weights = _weights(space.distance(lengths.ravel()), construction.gaussian)
    arcs = sparse.csr_array((weights, (sources, targets)), shape=(len(space), len(space)))
    arcs.eliminate_zeros()
    if construction.link == "directed":
        return arcs
    if construction.link == "mutual":
        return arcs.minimum(arcs.T)
    return arcs.maximum(arcs.T)


def edge_list(
    points: Points, space: Space, arcs: sparse.csr_array, directed: bool = False
) -> EdgeList:
    """Turn arcs between the points of a space into edges between the rows of `points`.

    They are sorted by row. Unless `directed`, each edge is listed once.
    """
    pairs = arcs.tocoo()
    rows = space.rows.astype(np.int32)
    sources = rows[pairs.row]
    targets = rows[pairs.col]
    kept = slice(None) if directed else sources < targets
    ends = (sources[kept], targets[kept])
    ordered = sparse.csr_array((pairs.data[kept], ends), shape=arcs.shape).tocoo()
    return EdgeList(points.ids, ordered.row, ordered.col, ordered.data)


def radius_of(space: Space, construction: Construction) -> float:
    """The radius of a construction that has no `knn`.

    A complete Gaussian graph ends where its weights underflow.
    """
    if construction.matched is not None:
        _, lengths = _checked_nearest(space, construction.matched)
        return float(space.distance(lengths[:, -1]).mean())
    if construction.radius is not None:
        return construction.radius
    return math.sqrt(4 * float(construction.gaussian or 0) * _UNDERFLOW)


def _needs_knn(option: str) -> OptionError:
    return OptionError(
        f"only a nearest-neighbour graph can be {option}; pass {{knn:K}}, or drop {{{option}}}"
    )


def _checked_nearest(space: Space, k: int) -> tuple[Ints, Floats]:
    """`Space.nearest`, refusing a k that the points or the memory cannot supply."""
    n = len(space)
    if k >= n:
        advice = f"choose a k of at most {n - 1:,}"
        if n == 1:
            advice = "a graph of neighbours needs two points or more"
        raise InputError(f"k is {k:,}, but each point has only {n - 1:,} others; {advice}")
    if n * k > MAX_BUILT_EDGES:
        raise InputError(
            f"k = {k:,} on {n:,} points would give {n * k:,} arcs, "
            f"and the limit is {MAX_BUILT_EDGES:,}; "
            f"choose a k of at most {MAX_BUILT_EDGES // n:,}"
        )
    return space.nearest(k)


def _checked_within(space: Space, radius: float, weighted: bool) -> tuple[Ints, Ints, Floats]:
    """`Space.within`, refusing a radius for which a sample of pairs predicts too many edges."""
    n = len(space)
    pairs = n * (n - 1) // 2
    length = space.length(radius) * (1 + RADIUS_SLACK)
    if pairs <= MAX_BUILT_EDGES:
        return space.within(length)

    random = np.random.default_rng(0)
    first = random.integers(n, size=max(200_000, 2 * n))
    second = (first + random.integers(1, n, size=len(first))) % n
    sampled_lengths = space.lengths(first, second)
    expected_edges = np.mean(sampled_lengths <= length) * pairs
    if expected_edges <= MAX_BUILT_EDGES:
        return space.within(length)

    safe_share = MAX_BUILT_EDGES / pairs / 2
    [safe_radius] = space.distance(np.quantile(sampled_lengths, [safe_share]))
    advice = f"use {{knn}}, or a {{radius}} below {safe_radius:.2g}"
    if not safe_radius:
        advice = "many are identical, so use {knn}"
    subject = "Gaussian weights out to a radius" if weighted else "a radius"
    rounded_edges = float(f"{expected_edges:.2g}")
    raise OptionError(
        f"{subject} of {radius:g} on {n:,} points would give about {rounded_edges:,.0f} edges, "
        f"and the limit is {MAX_BUILT_EDGES:,}; {advice}"
    )


def _weights(distances: Floats, gaussian: float | Literal["auto"] | None) -> Floats:
    """Each pair's Gaussian weight, which is 0 where it underflows; or 1 without `gaussian`."""
    if gaussian is None or not distances.any():
        return np.ones(len(distances))
    squares = distances**2
    with np.errstate(over="ignore"):
        # Sorting makes the mean round the same way for any order of the pairs.
        bandwidth = np.sort(squares).mean() if gaussian == "auto" else 4 * gaussian
        exponents = squares / bandwidth
    return np.where(exponents < _UNDERFLOW, np.exp(-exponents), 0)
