"""Solving in a grounded Laplacian, on one thread and with no randomness, so that results repeat bit for bit."""

from typing import Any

import numpy as np
import qdldl
from scipy import sparse

from stream_app.graph.arrays import Floats, Ints, kernel
from stream_app.graph.search import breadth_first

# The sum of the residual's absolute values, for a unit of current. It bounds the error in any harmonic value.
TOLERANCE = 1e-9
_ALWAYS_FACTOR = 3000


def factors_well(offsets: Ints, targets: Ints) -> bool:
    """Whether a connected graph's Cholesky factor will stay sparse.

    A level of a breadth-first search separates the graph, and the factor holds about its square. Roads and grids have
    narrow levels; social graphs have wide ones, and there conjugate gradients converge quickly.
    """
    size = len(offsets) - 1
    if size <= _ALWAYS_FACTOR or len(targets) <= 2.2 * size:  # small, or close to a tree
        return True
    offsets, targets = offsets.astype(np.int64), targets.astype(np.int32)
    far = int(breadth_first(offsets, targets, 0)[0][-1])
    widest = int(np.bincount(breadth_first(offsets, targets, far)[1]).max())
    return widest**2 <= 100 * size


class Laplacian:
    """The matrix diag(`diagonal`) − W, for a compressed graph W that leaks to ground somewhere."""

    def __init__(self, offsets: Ints, targets: Ints, weights: Floats, diagonal: Floats, factor: bool) -> None:
        self._arrays = offsets.astype(np.int64), targets.astype(np.int32), weights, diagonal
        self._factor = factor
        self._factored: Any = None

    def __len__(self) -> int:
        return len(self._arrays[3])

    def potentials(self, vertex: int) -> Floats:
        """The potentials when a unit of current enters at a vertex: one column of the inverse."""
        current = np.zeros(len(self))
        current[vertex] = 1
        if not self._factor:
            return conjugate_gradients(*self._arrays, current, 20 * len(self) + 100)[0]
        if self._factored is None:
            offsets, targets, weights, diagonal = self._arrays
            graph = sparse.csr_array((weights, targets, offsets), shape=(len(self), len(self)))
            upper = sparse.csc_matrix(sparse.diags_array(diagonal) - sparse.triu(graph))
            self._factored = qdldl.Solver(upper, upper=True)
        return np.atleast_1d(self._factored.solve(current))

    def state(self) -> list[Any]:
        """The constructor's arguments."""
        return [*self._arrays, self._factor]


@kernel
def conjugate_gradients(
    offsets: Ints, targets: Ints, weights: Floats, diagonal: Floats, current: Floats, most_steps: int
) -> tuple[Floats, bool]:
    """Solve with the diagonal as preconditioner. Return the potentials, and whether they are within TOLERANCE."""
    size = len(diagonal)
    solution, direction, image = np.zeros(size), np.zeros(size), np.empty(size)
    residual, inverse = current.copy(), 1 / diagonal
    last_energy = np.inf
    for _ in range(most_steps):
        error = energy = curvature = 0.0
        for v in range(size):
            error += abs(residual[v])
            energy += residual[v] * residual[v] * inverse[v]
        if error <= TOLERANCE:
            return solution, True
        keep, last_energy = energy / last_energy, energy
        for v in range(size):
            direction[v] = residual[v] * inverse[v] + keep * direction[v]
        for v in range(size):
            total = diagonal[v] * direction[v]
            for k in range(np.uint64(offsets[v]), np.uint64(offsets[v + 1])):  # unsigned: no test for a negative index
                total -= weights[k] * direction[np.uint32(targets[k])]
            image[v] = total
            curvature += total * direction[v]
        if not curvature > 0:
            break
        step = energy / curvature
        for v in range(size):
            solution[v] += step * direction[v]
            residual[v] -= step * image[v]
    return solution, False
