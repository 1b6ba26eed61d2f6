"""Graphs from points: nearest neighbours, a radius, and Gaussian weights.

The constructions are those of Maier, von Luxburg and Hein, "Influence of graph construction on graph-based clustering
measures" (NIPS 2008). `search` holds the rule for ties.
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

MOST_BUILT_EDGES = 50_000_000
LINKS = ("union", "mutual", "directed")
UNDERFLOW = -math.log(np.finfo(float).tiny)
_NEEDS_KNN = "only a nearest-neighbour graph can be KIND; pass {knn:K}, or drop {KIND}"


@dataclass(frozen=True)
class Construction:
    """How points become a graph. Give one of `knn`, `radius` and `matched`, or `gaussian` alone for a complete graph.

    `link` says what becomes of the arcs from each point to its `knn` nearest: an edge where either end chose the other
    ("union") or where both did ("mutual"), or the arcs themselves ("directed"). `matched` is a k: the radius is the
    mean distance to the k-th nearest point. `gaussian` is t in the weight exp(−distance²/4t); "auto" makes 4t the mean
    squared distance of the pairs found. `approximate` lets a search in many dimensions miss a few of the nearest.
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
        given = sum(value is not None for value in (self.knn, self.radius, self.matched))
        if given > 1 or (given == 0 and self.gaussian in (None, "auto")):
            raise OptionError(
                "choose one way to link the points: {knn:K} (10 is a fair start), {radius:R}, or {gaussian:T} alone"
            )
        for k in (self.knn, self.matched):
            if k is not None and k < 1:
                raise InputError(f"k is {k}; a point needs at least 1 neighbour")
        for name, value in (("the radius", self.radius), ("the Gaussian t", self.gaussian)):
            if value is not None and value != "auto" and not 0 < value < math.inf:
                raise InputError(f"{name} is {value:g}; it must be a finite number above zero")
        if self.link not in LINKS:
            raise InputError(f"there is no link named {brief(self.link)}; choose from {', '.join(LINKS)}")
        if self.link != "union" and self.knn is None:
            raise OptionError(_NEEDS_KNN.replace("KIND", self.link))
        if self.approximate and self.knn is None:
            raise OptionError(_NEEDS_KNN.replace("KIND", "approximate"))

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
    return edge_list(points, space, adjacency(space, construction), directed=construction.link == "directed")


def adjacency(space: Space, construction: Construction) -> sparse.csr_array:
    """The weight of each arc between the points of a space. An undirected edge is two arcs."""
    if construction.knn is not None:
        sources: Ints
        neighbours, lengths = nearest(space, construction.knn)
        sources, targets = np.repeat(np.arange(len(space), dtype=np.int32), construction.knn), neighbours.ravel()
    else:
        sources, targets, lengths = _within(space, radius_of(space, construction), construction.gaussian is not None)
    weights = _weights(space.distance(lengths.ravel()), construction.gaussian)
    arcs = sparse.csr_array((weights, (sources, targets)), shape=(len(space), len(space)))
    arcs.eliminate_zeros()
    if construction.link == "directed":
        return arcs
    return arcs.minimum(arcs.T) if construction.link == "mutual" else arcs.maximum(arcs.T)


def edge_list(points: Points, space: Space, arcs: sparse.csr_array, directed: bool = False) -> EdgeList:
    """Name the arcs of a space by the points' own rows, in row order. Unless directed, an edge is listed once."""
    pairs = arcs.tocoo()
    sources, targets = space.rows.astype(np.int32)[pairs.row], space.rows.astype(np.int32)[pairs.col]
    kept = slice(None) if directed else sources < targets
    ordered = sparse.csr_array((pairs.data[kept], (sources[kept], targets[kept])), shape=arcs.shape).tocoo()
    return EdgeList(points.ids, ordered.row, ordered.col, ordered.data)


def radius_of(space: Space, construction: Construction) -> float:
    """The radius of a construction that has no `knn`. A complete Gaussian graph ends where its weights underflow."""
    if construction.matched is not None:
        return float(space.distance(nearest(space, construction.matched)[1][:, -1]).mean())
    return construction.radius or math.sqrt(4 * float(construction.gaussian or 0) * UNDERFLOW)


def nearest(space: Space, k: int) -> tuple[Ints, Floats]:
    """`Space.nearest`, refusing a k that the points or the memory cannot supply."""
    n = len(space)
    if k >= n:
        advice = f"choose a k of at most {n - 1:,}" if n > 1 else "a graph of neighbours needs two points or more"
        raise InputError(f"k is {k:,}, but each point has only {n - 1:,} others; {advice}")
    if n * k > MOST_BUILT_EDGES:
        raise InputError(
            f"k = {k:,} on {n:,} points would give {n * k:,} arcs, and the limit is {MOST_BUILT_EDGES:,}; "
            f"choose a k of at most {MOST_BUILT_EDGES // n:,}"
        )
    return space.nearest(k)


def _within(space: Space, radius: float, weighted: bool) -> tuple[Ints, Ints, Floats]:
    """`Space.within`, after counting on a sample of pairs that the answer will fit."""
    n = len(space)
    pairs, length = n * (n - 1) // 2, space.length(radius) * (1 + RADIUS_SLACK)
    if pairs > MOST_BUILT_EDGES:
        random = np.random.default_rng(0)
        first = random.integers(n, size=max(200_000, 2 * n))
        sample = space.lengths(first, (first + random.integers(1, n, size=len(first))) % n)
        if (edges := np.mean(sample <= length) * pairs) > MOST_BUILT_EDGES:
            fitting = space.distance(np.quantile(sample, [MOST_BUILT_EDGES / pairs / 2]))[0]
            advice = (
                f"use {{knn}}, or a {{radius}} below {fitting:.2g}" if fitting else "many are identical, so use {knn}"
            )
            raise OptionError(
                f"{'Gaussian weights out to ' if weighted else ''}a radius of {radius:g} on {n:,} points would give "
                f"about {float(f'{edges:.2g}'):,.0f} edges, and the limit is {MOST_BUILT_EDGES:,}; {advice}"
            )
    return space.within(length)


def _weights(distances: Floats, gaussian: float | Literal["auto"] | None) -> Floats:
    """One for each pair, or its Gaussian weight; zero where that underflows."""
    if gaussian is None or not distances.any():
        return np.ones(len(distances))
    squares = distances**2
    with np.errstate(over="ignore"):
        exponents = squares / (np.sort(squares).mean() if gaussian == "auto" else 4 * gaussian)
    return np.where(exponents < UNDERFLOW, np.exp(-exponents), 0)
