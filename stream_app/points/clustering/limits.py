"""The limits of a hyperplane's scaled cut, volumes and Ncut, as the number of points grows.

The points are drawn from a density p in d dimensions.
With η_d the volume of the unit ball, S the hyperplane and C a side of it:

    graph    cut                                          volume
    kNN      2η_{d−1}/(d+1) · η_d^(−1−1/d) ∫_S p^(1−1/d)   ∫_C p
    radius   2η_{d−1}/(d+1) · ∫_S p²                       η_d ∫_C p²

The two weigh the density differently, so their best cuts differ however many points there are.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import cumulative_trapezoid
from scipy.linalg import null_space
from scipy.stats import qmc

from stream_app.graph.arrays import Floats
from stream_app.points.clustering.measures import Hyperplanes

_SLICES = 2001  # parallel hyperplanes, over which the volumes are integrated


@dataclass(frozen=True)
class LimitCuts:
    """The limits on the directed kNN graph and on the radius graph."""

    knn: Hyperplanes
    radius: Hyperplanes


def hyperplane_limits(
    density: Callable[[Floats], Floats], normal: ArrayLike, offsets: ArrayLike, reach: float
) -> LimitCuts:
    """The limits for the hyperplanes at some offsets from the origin, in the direction of a normal.

    `density` takes points, one a row. It is zero, or nearly, beyond `reach` of the origin, and need
    not integrate to 1. The integrals are numerical, and meant for a few dimensions.

    >>> uniform = lambda points: np.abs(points[:, 0]) <= 0.5
    >>> hyperplane_limits(uniform, [1], [0], reach=0.5).radius.ncut.round(3).tolist()
    [2.0]
    """
    unit = np.array(normal, float) / np.linalg.norm(np.asarray(normal))
    offsets = np.array(offsets, float, ndmin=1)
    d = len(unit)
    heights = np.union1d(np.linspace(-reach, reach, _SLICES), offsets)

    # Integrate p, p² and p^(1−1/d) over the hyperplane at each height.
    plane = _points_on_plane(unit, reach)
    integrals = np.empty((3, len(heights)))
    for column, height in enumerate(heights):
        p = np.asarray(density(plane + height * unit), float)
        integrals[:, column] = p.sum(), (p**2).sum(), (p[p > 0] ** (1 - 1 / d)).sum()
    area_per_point = (2 * reach) ** (d - 1) / len(plane)
    integrals *= area_per_point

    # Normalise p, so that it integrates to 1.
    total_mass = np.trapezoid(integrals[0], heights)
    powers = np.array([[1], [2], [1 - 1 / d]])
    integrals /= total_mass**powers
    plane_p, plane_p_squared, plane_p_power = integrals

    # Integrate p and p² over all that lies below each height.
    below_p = cumulative_trapezoid(plane_p, heights, initial=0)
    below_p_squared = cumulative_trapezoid(plane_p_squared, heights, initial=0)

    wanted = np.searchsorted(heights, offsets)
    cut_factor = 2 * _unit_ball_volume(d - 1) / (d + 1)
    ball = _unit_ball_volume(d)
    knn = Hyperplanes(
        cut=cut_factor * ball ** (-1 - 1 / d) * plane_p_power[wanted],
        below=below_p[wanted],
        above=below_p[-1] - below_p[wanted],
    )
    radius = Hyperplanes(
        cut=cut_factor * plane_p_squared[wanted],
        below=ball * below_p_squared[wanted],
        above=ball * (below_p_squared[-1] - below_p_squared[wanted]),
    )
    return LimitCuts(knn, radius)


def _points_on_plane(unit: Floats, reach: float) -> Floats:
    """Evenly spread points on a cube in the hyperplane through the origin."""
    if len(unit) == 1:
        return np.zeros((1, 1))
    log2_count = 11 if len(unit) == 2 else 13
    in_unit_cube = qmc.Sobol(len(unit) - 1, seed=0).random_base2(log2_count)
    basis = null_space(unit[None]).T
    return reach * (2 * in_unit_cube - 1) @ basis


def _unit_ball_volume(dimensions: int) -> float:
    return math.pi ** (dimensions / 2) / math.gamma(dimensions / 2 + 1)
