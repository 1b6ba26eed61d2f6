"""The two Gaussian mixtures on which Maier, von Luxburg and Hein (NIPS 2008) experiment."""

from dataclasses import dataclass

import numpy as np

from stream_app.graph.arrays import Floats


@dataclass(frozen=True)
class Mixture:
    """Isotropic Gaussians with their means on the first axis.

    The density is set to 0 where it is below `floor`.
    """

    dimensions: int
    means: tuple[float, ...]
    deviations: tuple[float, ...]
    weights: tuple[float, ...]
    floor: float

    @property
    def reach(self) -> float:
        """A distance from the origin that holds the whole density."""
        return float(np.max(np.abs(self.means) + 5 * np.array(self.deviations)))

    def density(self, points: Floats) -> Floats:
        """The density at each point. Cutting off the tails leaves its integral a little under 1."""
        variances = np.square(self.deviations)
        along_axis = (points[:, :1] - self.means) ** 2  # a column for each Gaussian
        off_axis = np.sum(points[:, 1:] ** 2, axis=1, keepdims=True)
        normaliser = (2 * np.pi * variances) ** (self.dimensions / 2)
        gaussians = np.exp(-(along_axis + off_axis) / (2 * variances)) / normaliser
        density = gaussians @ self.weights
        return np.where(density >= self.floor, density, 0)

    def sample(self, n: int, random: np.random.Generator) -> Floats:
        """Draw n points, rejecting those where the density is cut off."""
        points = np.empty((0, self.dimensions))
        while len(points) < n:
            gaussians = random.choice(len(self.weights), n, p=self.weights)
            deviations = np.take(self.deviations, gaussians)
            drawn = random.normal(size=(n, self.dimensions)) * deviations[:, None]
            drawn[:, 0] += np.take(self.means, gaussians)
            points = np.r_[points, drawn[self.density(drawn) > 0]]
        return points[:n]


LINE = Mixture(
    1, means=(0, 0.5, 1), deviations=(0.4, 0.1, 0.1), weights=(0.66, 0.17, 0.17), floor=0.1
)
PLANE = Mixture(
    2, means=(-1.1, 0, 1.3), deviations=(0.2, 0.4, 0.1), weights=(0.4, 0.55, 0.05), floor=0.01
)
