"""Repeat the experiments of Maier, von Luxburg and Hein (NIPS 2008) on their two mixtures."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.spatial import KDTree

from stream_app.graph.arrays import Floats, Ints
from stream_app.points.cloud import Points
from stream_app.points.clustering.limits import hyperplane_limits
from stream_app.points.clustering.measures import Hyperplanes, hyperplane_cuts, matching_distance
from stream_app.points.clustering.mixtures import LINE, PLANE, Mixture
from stream_app.points.clustering.spectral import cluster
from stream_app.points.construction import Construction, adjacency
from stream_app.points.search import Space

POINTS = 2000
FINE = 0.001  # the step between hyperplanes for the limits
COARSE = 20  # the samples are cut at one in so many of those


@dataclass(frozen=True)
class Experiment:
    """A mixture, the two graphs built on its samples, and the distance between their clusterings in the paper."""

    mixture: Mixture
    k: int
    radius: float
    published: float


EXPERIMENTS = (Experiment(LINE, 30, 0.1, published=0.32), Experiment(PLANE, 100, 0.3, published=0.48))


@dataclass(frozen=True)
class Outcome:
    """One kind of graph. `limit` has a value for each offset, and `curves` a row of scaled Ncuts for each sample."""

    offsets: Floats
    limit: Floats
    curves: Floats
    clusterings: list[Ints]
    within: Floats

    @property
    def best_cut(self) -> float:
        """Where on the first axis the limit of Ncut is least."""
        return float(self.offsets[self.limit.argmin()])

    @property
    def sampled_offsets(self) -> Floats:
        """Where the samples were cut."""
        return self.offsets[::COARSE]

    @property
    def curve_ratio(self) -> float:
        """The median, over samples and hyperplanes, of the scaled Ncut divided by its limit."""
        return float(np.median(self.curves / self.limit[::COARSE]))


@dataclass(frozen=True)
class Reproduction:
    """An experiment's samples, what each graph made of them, and the distance between the two on each sample."""

    experiment: Experiment
    samples: list[Floats]
    knn: Outcome
    radius: Outcome
    across: Floats

    def figures(self) -> dict[str, float]:
        return {
            "best_knn_cut_in_the_limit": self.knn.best_cut,
            "best_radius_cut_in_the_limit": self.radius.best_cut,
            "knn_ncut_over_its_limit": self.knn.curve_ratio,
            "radius_ncut_over_its_limit": self.radius.curve_ratio,
            "distance_within_knn": float(self.knn.within.mean()),
            "distance_within_radius": float(self.radius.within.mean()),
            "distance_across": float(self.across.mean()),
            "its_deviation": float(self.across.std(ddof=1)),
            "distance_across_in_the_paper": self.experiment.published,
        }


def reproduce(experiment: Experiment, samples: int, seed: int, advance: Callable[[int], None]) -> Reproduction:
    """Draw samples, cut both graphs of each across the first axis, and cluster them. `advance` counts the samples."""
    mixture, k, radius, d = experiment.mixture, experiment.k, experiment.radius, experiment.mixture.dimensions
    offsets = _support(mixture)
    random = np.random.default_rng([seed, d])
    drawn: list[Floats] = []
    by_knn: list[tuple[Hyperplanes, Ints]] = []
    by_radius: list[tuple[Hyperplanes, Ints]] = []
    for _ in range(samples):
        space = Space(Points(list(map(str, range(POINTS))), mixture.sample(POINTS, random)))
        drawn.append(space.coordinates)
        # The limit is that of the directed kNN graph; clustering takes the union.
        arcs = adjacency(space, Construction(knn=k, link="directed"))
        cuts = hyperplane_cuts(arcs, space.coordinates[:, 0], offsets[::COARSE])
        by_knn.append((cuts.scaled_for_knn(POINTS, k, d), cluster(space, arcs.maximum(arcs.T)).clusters))
        arcs = adjacency(space, Construction(radius=radius))
        cuts = hyperplane_cuts(arcs, space.coordinates[:, 0], offsets[::COARSE])
        by_radius.append((cuts.scaled_for_radius(POINTS, radius, d), cluster(space, arcs).clusters))
        advance(1)
    limits = hyperplane_limits(mixture.density, np.eye(d)[0], offsets, mixture.reach)
    knn, ball = _outcome(offsets, limits.knn, drawn, by_knn), _outcome(offsets, limits.radius, drawn, by_radius)
    across = np.array(list(map(matching_distance, knn.clusterings, ball.clusterings)))
    return Reproduction(experiment, drawn, knn, ball, across)


def _support(mixture: Mixture) -> Floats:
    """The places on the first axis where the density is above zero."""
    axis = np.arange(-round(mixture.reach / FINE), round(mixture.reach / FINE), dtype=np.float64) * FINE
    return axis[mixture.density(np.outer(axis, np.eye(mixture.dimensions)[0])) > 0]


def _outcome(
    offsets: Floats, limit: Hyperplanes, samples: list[Floats], runs: list[tuple[Hyperplanes, Ints]]
) -> Outcome:
    """To compare two samples' clusterings, each point of one takes the cluster of the nearest point of the other."""
    clusterings = [clusters for _, clusters in runs]
    trees = list(map(KDTree, samples))
    within = [
        matching_distance(clusterings[one], clusterings[other][trees[other].query(samples[one])[1]])
        for one, other in combinations(range(len(samples)), 2)
    ]
    return Outcome(offsets, limit.ncut, np.array([cuts.ncut for cuts, _ in runs]), clusterings, np.array(within))
