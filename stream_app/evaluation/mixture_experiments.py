"""Repeat the experiments of Maier, von Luxburg and Hein (NIPS 2008) on their two mixtures.

Their paper is "Influence of graph construction on graph-based clustering measures". It shows that
the normalised cut (Ncut) of a kNN graph and that of a radius graph tend to different limits, so the
two graphs cluster the same points differently.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.spatial import KDTree

from stream_app.graph.arrays import Floats, Ints
from stream_app.inputs.reporting import SILENT, Advance, Reporter
from stream_app.points.cloud import Points
from stream_app.points.clustering.limits import hyperplane_limits
from stream_app.points.clustering.measures import Hyperplanes, hyperplane_cuts, matching_distance
from stream_app.points.clustering.mixtures import LINE, PLANE, Mixture
from stream_app.points.clustering.spectral import cluster
from stream_app.points.construction import Construction, adjacency
from stream_app.points.search import Space

POINTS = 2000  # in a sample
_LIMIT_STEP = 0.001  # between the hyperplanes at which the limits are computed
_SAMPLE_STRIDE = 20  # the samples are cut at every 20th of those hyperplanes


@dataclass(frozen=True)
class Experiment:
    """A mixture, with the k and the radius of the two graphs that are built on its samples.

    `published` is the paper's mean distance between the two graphs' clusterings.
    """

    mixture: Mixture
    k: int
    radius: float
    published: float


EXPERIMENTS = (
    Experiment(LINE, 30, 0.1, published=0.32),
    Experiment(PLANE, 100, 0.3, published=0.48),
)


@dataclass(frozen=True)
class GraphKindResult:
    """The results on one kind of graph, kNN or radius.

    `offsets` are the hyperplanes' places on the first axis, and `limit` has the limit of Ncut at
    each. `curves` has a row of scaled Ncuts for each sample. `within` has the distance between the
    clusterings of each pair of samples.
    """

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
        return self.offsets[::_SAMPLE_STRIDE]

    @property
    def curve_ratio(self) -> float:
        """The median, over samples and hyperplanes, of the scaled Ncut divided by its limit."""
        return float(np.median(self.curves / self.limit[::_SAMPLE_STRIDE]))


@dataclass(frozen=True)
class Reproduction:
    """An experiment's results. `across` has each sample's distance between its two clusterings."""

    experiment: Experiment
    samples: list[Floats]
    knn: GraphKindResult
    radius: GraphKindResult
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


def reproduce_all(samples: int, seed: int, reporter: Reporter = SILENT) -> list[Reproduction]:
    """Run each of the paper's experiments on so many samples of its mixture."""
    with reporter.progress("samples", samples * len(EXPERIMENTS)) as advance:
        return [_reproduce(experiment, samples, seed, advance) for experiment in EXPERIMENTS]


def _reproduce(experiment: Experiment, samples: int, seed: int, advance: Advance) -> Reproduction:
    """Draw samples, cut both graphs of each across the first axis, and cluster them."""
    mixture = experiment.mixture
    offsets = _support(mixture)
    sampled_offsets = offsets[::_SAMPLE_STRIDE]
    random = np.random.default_rng([seed, mixture.dimensions])
    ids = [str(number) for number in range(POINTS)]
    coordinates = []
    knn_runs = []
    radius_runs = []
    for _ in range(samples):
        space = Space(Points(ids, mixture.sample(POINTS, random)))
        coordinates.append(space.coordinates)
        knn_runs.append(_cut_knn_graph(space, experiment, sampled_offsets))
        radius_runs.append(_cut_radius_graph(space, experiment, sampled_offsets))
        advance(1)
    limits = hyperplane_limits(mixture.density, _first_axis(mixture), offsets, mixture.reach)
    knn = _summarise(offsets, limits.knn, coordinates, knn_runs)
    radius = _summarise(offsets, limits.radius, coordinates, radius_runs)
    across = np.array(list(map(matching_distance, knn.clusterings, radius.clusterings)))
    return Reproduction(experiment, coordinates, knn, radius, across)


def _cut_knn_graph(
    space: Space, experiment: Experiment, offsets: Floats
) -> tuple[Hyperplanes, Ints]:
    """A sample's scaled cuts, and its clusters."""
    # The limit is that of the directed graph, but clustering needs the undirected one.
    arcs = adjacency(space, Construction(knn=experiment.k, link="directed"))
    cuts = hyperplane_cuts(arcs, space.coordinates[:, 0], offsets)
    scaled = cuts.scaled_for_knn(POINTS, experiment.k, experiment.mixture.dimensions)
    return scaled, cluster(space, arcs.maximum(arcs.T)).clusters


def _cut_radius_graph(
    space: Space, experiment: Experiment, offsets: Floats
) -> tuple[Hyperplanes, Ints]:
    """A sample's scaled cuts, and its clusters."""
    arcs = adjacency(space, Construction(radius=experiment.radius))
    cuts = hyperplane_cuts(arcs, space.coordinates[:, 0], offsets)
    scaled = cuts.scaled_for_radius(POINTS, experiment.radius, experiment.mixture.dimensions)
    return scaled, cluster(space, arcs).clusters


def _first_axis(mixture: Mixture) -> Floats:
    return np.eye(mixture.dimensions)[0]


def _support(mixture: Mixture) -> Floats:
    """The places on the first axis where the density is above zero."""
    steps = round(mixture.reach / _LIMIT_STEP)
    offsets = np.arange(-steps, steps, dtype=np.float64) * _LIMIT_STEP
    density = mixture.density(np.outer(offsets, _first_axis(mixture)))
    return offsets[density > 0]


def _summarise(
    offsets: Floats, limit: Hyperplanes, samples: list[Floats], runs: list[tuple[Hyperplanes, Ints]]
) -> GraphKindResult:
    clusterings = [clusters for _, clusters in runs]
    trees = [KDTree(sample) for sample in samples]
    within = []
    for one, other in combinations(range(len(samples)), 2):
        # Two samples share no points, so each point takes the cluster of its nearest in the other.
        _, nearest = trees[other].query(samples[one])
        within.append(matching_distance(clusterings[one], clusterings[other][nearest]))
    curves = np.array([cuts.ncut for cuts, _ in runs])
    return GraphKindResult(offsets, limit.ncut, curves, clusterings, np.array(within))
