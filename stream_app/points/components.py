"""How a graph built from points falls apart, and the k or radius that would hold it together."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist

from stream_app.graph.arrays import Floats, Ints
from stream_app.points.search import Space, blocks

PAIRS = 25_000_000  # lengths to compute in one round of joining; with more pairs than this, points are sampled
HOPELESS = 40 * PAIRS  # with more, even one point a component would take too long
NEAR = 16  # neighbours that are tried first when there are very many components


@dataclass(frozen=True)
class Components:
    """The components of a graph, ignoring the direction of its arcs. `of` gives each point's."""

    of: Ints
    sizes: Ints

    @classmethod
    def find(cls, arcs: sparse.csr_array) -> "Components":
        """Find the components."""
        of = csgraph.connected_components(arcs, directed=False)[1]
        return cls(of, np.bincount(of))

    @property
    def isolated(self) -> int:
        """How many points have no edge."""
        return int(np.sum(self.sizes == 1))


def connecting_radius(space: Space, components: Components) -> float | None:
    """A radius that joins the components of a radius graph, rounded up to three figures.

    It is the least such radius for up to 5,000 points. None means that finding one would take too long.
    """
    length = _bottleneck(space, components.of, "radius")
    if not length:
        return None
    radius = float(space.distance(np.array(length)))
    unit = 10.0 ** (math.floor(math.log10(radius)) - 2)
    return float(f"{math.ceil(radius / unit * (1 - 1e-12)) * unit:.3g}")


def connecting_k(space: Space, components: Components, mutual: bool) -> int | None:
    """A k that joins the components of a nearest-neighbour graph, or None if finding one would take too long.

    It need not be the least such k.
    """
    k = _bottleneck(space, components.of, "mutual" if mutual else "union")
    return None if k is None else int(k)


def _bottleneck(space: Space, of: Ints, kind: str) -> float | None:
    """The dearest link of a cheap tree over the components, by Borůvka's rounds. A link costs its length or rank."""
    dearest = 0.0
    if (of.max() + 1) * len(space) > PAIRS:
        of, dearest = _join(of, *_near_links(space, kind))
    while of.max() > 0:
        if of.max() * len(space) > HOPELESS:
            return None
        of, cost = _join(of, *_cheapest_exits(space, of, kind))
        dearest = max(dearest, cost)
    return dearest


def _join(of: Ints, first: Ints, second: Ints, costs: Floats) -> tuple[Ints, float]:
    """Merge components along a least spanning forest of some links. Return the new components and its dearest link."""
    count = int(of.max()) + 1
    order = np.argsort(costs, kind="stable")
    order = order[of[first[order]] != of[second[order]]]
    ends = of[first[order]].astype(np.int64), of[second[order]]
    kept = np.unique(ends[0] * count + ends[1], return_index=True)[1]
    # Links weigh their place in the order, because a cost of zero would be no link at all.
    links = sparse.csr_array((kept + 1.0, (ends[0][kept].astype(np.int32), ends[1][kept])), shape=(count, count))
    forest = csgraph.minimum_spanning_tree(links)
    return Components.find(forest).of[of], float(costs[order[int(forest.max()) - 1]]) if forest.nnz else 0.0


def _near_links(space: Space, kind: str) -> tuple[Ints, Ints, Floats]:
    n = len(space)
    neighbours, lengths = space.nearest(min(NEAR, n - 1))
    first, second = np.repeat(np.arange(n), neighbours.shape[1]), neighbours.ravel()
    if kind == "radius":
        return first, second, lengths.ravel()
    ranks = sparse.csr_array((np.tile(np.arange(1.0, neighbours.shape[1] + 1), n), (first, second)), shape=(n, n))
    links = (ranks.maximum(ranks.T).multiply(ranks.minimum(ranks.T) > 0) if kind == "mutual" else ranks).tocoo()
    return links.row, links.col, links.data


def _cheapest_exits(space: Space, of: Ints, kind: str) -> tuple[Ints, Ints, Floats]:
    """Link points to the nearest point outside their component: all points, or a sample from every component."""
    n = len(space)
    first: Ints = np.arange(n)
    if n * n > PAIRS:
        outside = np.random.default_rng(0).permutation(np.flatnonzero(of != np.bincount(of).argmax()))
        first = np.union1d(outside[: PAIRS // n], outside[np.unique(of[outside], return_index=True)[1]])
    second, costs = np.empty_like(first), np.empty(len(first))
    for block in blocks(len(first), n):
        lengths = cdist(space.coordinates[first[block]], space.coordinates)
        second[block] = np.where(of[first[block], None] == of, np.inf, lengths).argmin(axis=1)
        if kind == "radius":
            costs[block] = space.lengths(first[block], second[block])
            continue
        costs[block] = _ranks(lengths, second[block])
        if kind == "mutual":
            back = cdist(space.coordinates[second[block]], space.coordinates)
            costs[block] = np.maximum(costs[block], _ranks(back, first[block]))
    # Only each component's cheapest link is sure to be in the least tree.
    order = np.argsort(costs, kind="stable")
    best = order[np.unique(of[first[order]], return_index=True)[1]]
    return first[best], second[best], costs[best]


def _ranks(lengths: Floats, targets: Ints) -> Ints:
    """The k at which each row's point chooses its target, given the row's lengths to all points."""
    reach = lengths[np.arange(len(targets)), targets][:, None]
    before = (lengths < reach) | ((lengths == reach) & (np.arange(lengths.shape[1]) < targets[:, None]))
    return np.maximum(before.sum(axis=1), 1)  # the point itself is counted, in place of the target
