"""Solving in a grounded Laplacian, on one thread and with a fixed seed, so that results repeat bit
for bit.
"""

from typing import Any, Literal, get_args

import approx_chol
import numpy as np
import qdldl
from scipy import sparse

from stream_app.graph.arrays import Floats, Ints, kernel
from stream_app.graph.search import breadth_first
from stream_app.stored import array, require

Solver = Literal["factor", "iterate", "approximate"]
FIELDS = "offsets", "targets", "weights", "diagonal", "solver"

# The sum of the residual's absolute values, for a unit of current. It bounds the error in any
# harmonic value.
TOLERANCE = 1e-9
ALWAYS_FACTOR = 3000


def factors_well(offsets: Ints, targets: Ints) -> bool:
    """Whether a connected graph's Cholesky factor will stay sparse.

    A level of a breadth-first search separates the graph, and the factor holds about its square.
    Roads and grids have narrow levels; social graphs have wide ones, and there conjugate gradients
    converge quickly.
    """
    size = len(offsets) - 1
    if size <= ALWAYS_FACTOR or len(targets) <= 2.2 * size:  # small, or close to a tree
        return True
    offsets = offsets.astype(np.int64)
    targets = targets.astype(np.int32)
    far = int(breadth_first(offsets, targets, 0)[0][-1])
    widest = int(np.bincount(breadth_first(offsets, targets, far)[1]).max())
    return widest**2 <= 100 * size


class Laplacian:
    """The matrix diag(`diagonal`) − W, for a compressed graph W that leaks to ground somewhere.

    The solvers "factor" and "iterate" give its inverse. "approximate" gives the exact inverse of a
    matrix close to it: the product of a sparse Cholesky factor made by seeded sampling (Gao, Kyng
    and Spielman, 2023).
    """

    def __init__(
        self, offsets: Ints, targets: Ints, weights: Floats, diagonal: Floats, solver: Solver
    ) -> None:
        self.solver = solver
        self._arrays = offsets.astype(np.int64), targets.astype(np.int32), weights, diagonal
        self._factored: Any = None

    def __len__(self) -> int:
        return len(self._arrays[3])

    def potentials(self, vertex: int) -> Floats:
        """The potentials when a unit of current enters at a vertex: one column of the inverse."""
        current = np.zeros(len(self))
        current[vertex] = 1
        if self.solver == "iterate":
            return conjugate_gradients(*self._arrays, current, 20 * len(self) + 100)[0]
        if self._factored is None:
            self._factored = self._factor()
        return np.atleast_1d(self._factored.solve(current))

    def state(self) -> dict[str, Any]:
        return dict(zip(FIELDS, (*self._arrays, self.solver), strict=True))

    @classmethod
    def restored(cls, state: dict[str, Any], lightest: float, heaviest: float) -> "Laplacian":
        """A connected graph's, with weights in a range, and one vertex's degree doubled.

        Raises `SnapshotError`.
        """
        what = "a Laplacian"
        diagonal = array(state["diagonal"], np.float64, (None,), what)
        targets = array(state["targets"], np.int32, (None,), what, 0, len(diagonal) - 1)
        weights = array(state["weights"], np.float64, targets.shape, what, lightest, heaviest)
        offsets = array(state["offsets"], np.int64, (len(diagonal) + 1,), what)
        require(
            offsets[0] == 0
            and offsets[-1] == len(targets) > 0
            and np.all(offsets[1:] > offsets[:-1]),
            what,
        )
        require(state["solver"] in get_args(Solver), what)
        self = cls(offsets, targets, weights, diagonal, state["solver"])
        graph = self._graph()
        require(
            graph.has_canonical_format
            and not graph.diagonal().any()
            and (graph != graph.T).nnz == 0,
            what,
        )
        require(len(breadth_first(offsets, targets, 0)[0]) == len(diagonal), what)
        shares = np.sort(diagonal / graph.sum(axis=1))
        require(np.abs(shares[:-1] - 1).max() < 1e-14 and abs(shares[-1] - 2) < 1e-14, what)
        return self

    def _graph(self) -> sparse.csr_array:
        offsets, targets, weights, _ = self._arrays
        return sparse.csr_array((weights, targets, offsets), shape=(len(self), len(self)))

    def _factor(self) -> Any:
        diagonal = sparse.diags_array(self._arrays[3])
        if self.solver == "approximate":
            return approx_chol.factorize(
                sparse.csr_array(diagonal - self._graph()), approx_chol.Config(seed=0)
            )
        return qdldl.Solver(sparse.csc_matrix(diagonal - sparse.triu(self._graph())), upper=True)


@kernel
def conjugate_gradients(
    offsets: Ints,
    targets: Ints,
    weights: Floats,
    diagonal: Floats,
    current: Floats,
    most_steps: int,
) -> tuple[Floats, bool]:
    """Solve with the diagonal as preconditioner.

    Return the potentials, and whether they are within TOLERANCE.
    """
    size = len(diagonal)
    solution = np.zeros(size)
    direction = np.zeros(size)
    image = np.empty(size)
    residual = current.copy()
    inverse = 1 / diagonal
    last_energy = np.inf
    for _ in range(most_steps):
        error = energy = curvature = 0.0
        for v in range(size):
            error += abs(residual[v])
            energy += residual[v] * residual[v] * inverse[v]
        if error <= TOLERANCE:
            return solution, True
        keep = energy / last_energy
        last_energy = energy
        for v in range(size):
            direction[v] = residual[v] * inverse[v] + keep * direction[v]
        for v in range(size):
            total = diagonal[v] * direction[v]
            # Unsigned: no test for a negative index.
            for k in range(np.uint64(offsets[v]), np.uint64(offsets[v + 1])):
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
