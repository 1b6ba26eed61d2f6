"""What the scaled cut, volumes and Ncut of a hyperplane tend to as more points are drawn from a density p.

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

SLICES = 2001


@dataclass(frozen=True)
class LimitCuts:
    """The limits on the directed kNN graph and on the radius graph."""

    knn: Hyperplanes
    radius: Hyperplanes


def hyperplane_limits(
    density: Callable[[Floats], Floats], normal: ArrayLike, offsets: ArrayLike, reach: float
) -> LimitCuts:
    """The limits for the hyperplanes at some offsets from the origin, in the direction of a normal.

    `density` takes points, one a row. It is zero, or nearly, beyond `reach` of the origin, and need not integrate to 1.
    The integrals are numerical, and meant for a few dimensions.

    >>> uniform = lambda points: np.abs(points[:, 0]) <= 0.5
    >>> hyperplane_limits(uniform, [1], [0], reach=0.5).radius.ncut.round(3).tolist()
    [2.0]
    """
    unit, offsets = np.array(normal, float) / np.linalg.norm(np.asarray(normal)), np.array(offsets, float, ndmin=1)
    d = len(unit)
    plane = _plane(unit, reach)
    heights = np.union1d(np.linspace(-reach, reach, SLICES), offsets)
    sections = np.empty((3, len(heights)))
    for at, height in enumerate(heights):
        p = np.asarray(density(plane + height * unit), float)
        sections[:, at] = p.sum(), (p**2).sum(), (p[p > 0] ** (1 - 1 / d)).sum()
    sections *= (2 * reach) ** (d - 1) / len(plane)
    sections /= np.trapezoid(sections[0], heights) ** np.array([[1], [2], [1 - 1 / d]])
    mass, squares = cumulative_trapezoid(sections[:2], heights, initial=0)
    asked = np.searchsorted(heights, offsets)
    cap, ball = 2 * _ball(d - 1) / (d + 1), _ball(d)
    return LimitCuts(
        Hyperplanes(cap * ball ** (-1 - 1 / d) * sections[2, asked], mass[asked], mass[-1] - mass[asked]),
        Hyperplanes(cap * sections[1, asked], ball * squares[asked], ball * (squares[-1] - squares[asked])),
    )


def _plane(unit: Floats, reach: float) -> Floats:
    """Evenly spread points on a cube in the hyperplane through the origin."""
    if len(unit) == 1:
        return np.zeros((1, 1))
    spread = qmc.Sobol(len(unit) - 1, seed=0).random_base2(11 if len(unit) == 2 else 13)
    return reach * (2 * spread - 1) @ null_space(unit[None]).T


def _ball(dimensions: int) -> float:
    return math.pi ** (dimensions / 2) / math.gamma(dimensions / 2 + 1)
