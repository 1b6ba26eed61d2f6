"""The components of a graph of points, and the k or the radius that would connect them."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist

from stream_app.graph.arrays import Floats, Ints
from stream_app.points.search import Space, batches

_PAIRS_PER_ROUND = 25_000_000  # lengths to compute in one round; beyond this, points are sampled
_MAX_PAIRS = 40 * _PAIRS_PER_ROUND  # beyond this, even one point from each component takes too long
_NEAR_NEIGHBOURS = 16  # tried first when there are very many components

_Rule = Literal["radius", "union", "mutual"]


@dataclass(frozen=True)
class Components:
    """The connected components of a graph, ignoring the direction of its arcs."""

    of_point: Ints
    sizes: Ints

    @classmethod
    def find(cls, arcs: sparse.csr_array) -> "Components":
        _, of_point = csgraph.connected_components(arcs, directed=False)
        return cls(of_point, np.bincount(of_point))

    @property
    def isolated(self) -> int:
        """How many points have no edge."""
        return int(np.sum(self.sizes == 1))


class _Bridges(NamedTuple):
    """Pairs of points that could be linked. A pair's cost is the length or the k that links it."""

    first: Ints
    second: Ints
    costs: Floats


def connecting_radius(space: Space, components: Components) -> float | None:
    """A radius that connects a radius graph, rounded up to three significant figures.

    It is the least such radius for up to 5,000 points. None means that finding one would take too
    long.
    """
    length = _bottleneck(space, components.of_point, "radius")
    if not length:
        return None
    radius = float(space.distance(np.array(length)))
    third_figure = 10.0 ** (math.floor(math.log10(radius)) - 2)
    rounded_up = math.ceil(radius / third_figure * (1 - 1e-12)) * third_figure
    return float(f"{rounded_up:.3g}")


def connecting_k(space: Space, components: Components, mutual: bool) -> int | None:
    """A k that connects a nearest-neighbour graph. It need not be the least such k.

    None means that finding one would take too long.
    """
    k = _bottleneck(space, components.of_point, "mutual" if mutual else "union")
    return None if k is None else int(k)


def _bottleneck(space: Space, component_of: Ints, rule: _Rule) -> float | None:
    """The highest cost in a cheap spanning tree of the components, by Borůvka's algorithm."""
    highest_cost = 0.0
    component_count = component_of.max() + 1
    if component_count * len(space) > _PAIRS_PER_ROUND:
        component_of, highest_cost = _merge(component_of, _bridges_to_neighbours(space, rule))
    while component_of.max() > 0:
        if component_of.max() * len(space) > _MAX_PAIRS:
            return None
        component_of, cost = _merge(component_of, _cheapest_bridges(space, component_of, rule))
        highest_cost = max(highest_cost, cost)
    return highest_cost


def _merge(component_of: Ints, bridges: _Bridges) -> tuple[Ints, float]:
    """Merge components along a minimum spanning forest of some bridges.

    Return each point's new component, and the highest cost in the forest.
    """
    count = int(component_of.max()) + 1
    by_cost = np.argsort(bridges.costs, kind="stable")
    crosses = component_of[bridges.first] != component_of[bridges.second]
    by_cost = by_cost[crosses[by_cost]]
    sources = component_of[bridges.first[by_cost]]
    targets = component_of[bridges.second[by_cost]]

    # Keep the cheapest bridge between each pair of components. Its weight is its rank by cost,
    # counted from 1, because a sparse matrix would take a cost of zero for no bridge at all.
    _, cheapest = np.unique(sources.astype(np.int64) * count + targets, return_index=True)
    ends = (sources[cheapest], targets[cheapest])
    weights = sparse.csr_array((cheapest + 1.0, ends), shape=(count, count))
    forest = csgraph.minimum_spanning_tree(weights)

    merged = Components.find(forest).of_point[component_of]
    if not forest.nnz:
        return merged, 0.0
    costliest = by_cost[int(forest.max()) - 1]
    return merged, float(bridges.costs[costliest])


def _bridges_to_neighbours(space: Space, rule: _Rule) -> _Bridges:
    """Bridges from every point to a few of its nearest neighbours."""
    n = len(space)
    k = min(_NEAR_NEIGHBOURS, n - 1)
    neighbours, lengths = space.nearest(k)
    first = np.repeat(np.arange(n), k)
    second = neighbours.ravel()
    if rule == "radius":
        return _Bridges(first, second, lengths.ravel())
    ranks = sparse.csr_array((np.tile(np.arange(1.0, k + 1), n), (first, second)), shape=(n, n))
    if rule == "mutual":
        both_ways = ranks.minimum(ranks.T) > 0
        ranks = ranks.maximum(ranks.T).multiply(both_ways)
    pairs = ranks.tocoo()
    return _Bridges(pairs.row, pairs.col, pairs.data)


def _cheapest_bridges(space: Space, component_of: Ints, rule: _Rule) -> _Bridges:
    """For each component, the cheapest bridge from one of its points to the nearest outside it."""
    first = _points_to_try(component_of)
    second = np.empty_like(first)
    costs = np.empty(len(first))
    for batch in batches(len(first), len(space)):
        lengths = cdist(space.coordinates[first[batch]], space.coordinates)
        same_component = component_of[first[batch], None] == component_of
        second[batch] = np.where(same_component, np.inf, lengths).argmin(axis=1)
        if rule == "radius":
            costs[batch] = space.lengths(first[batch], second[batch])
        else:
            costs[batch] = _ranks(lengths, second[batch])
        if rule == "mutual":
            lengths_back = cdist(space.coordinates[second[batch]], space.coordinates)
            costs[batch] = np.maximum(costs[batch], _ranks(lengths_back, first[batch]))
    # Only each component's cheapest bridge is sure to be in the minimum spanning tree.
    by_cost = np.argsort(costs, kind="stable")
    _, first_of_component = np.unique(component_of[first[by_cost]], return_index=True)
    cheapest = by_cost[first_of_component]
    return _Bridges(first[cheapest], second[cheapest], costs[cheapest])


def _points_to_try(component_of: Ints) -> Ints:
    """All the points or, if they are too many, a sample from every component but the largest."""
    n = len(component_of)
    if n * n <= _PAIRS_PER_ROUND:
        return np.arange(n)
    largest = np.bincount(component_of).argmax()
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(component_of != largest))
    _, first_of_component = np.unique(component_of[shuffled], return_index=True)
    return np.union1d(shuffled[: _PAIRS_PER_ROUND // n], shuffled[first_of_component])


def _ranks(lengths: Floats, targets: Ints) -> Ints:
    """The least k at which each row's point has its target among its k nearest.

    A row of `lengths` holds the lengths from its point to all points.
    """
    target_lengths = lengths[np.arange(len(targets)), targets][:, None]
    wins_tie = (lengths == target_lengths) & (np.arange(lengths.shape[1]) < targets[:, None])
    nearer = (lengths < target_lengths) | wins_tie
    return np.maximum(nearer.sum(axis=1), 1)  # the point itself is counted in place of the target
