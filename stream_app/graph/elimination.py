"""Solving a small linear system, with the same rounding everywhere."""

from stream_app.graph.arrays import Floats, kernel


@kernel
def solve(matrix: Floats, vector: Floats) -> Floats:
    """Gauss-Jordan elimination on a small positive definite matrix.

    LAPACK's rounding could vary with its threads.
    """
    matrix = matrix.copy()
    vector = vector.copy()
    for pivot in range(len(vector)):
        for row in range(len(vector)):
            if row != pivot:
                factor = matrix[row, pivot] / matrix[pivot, pivot]
                vector[row] -= factor * vector[pivot]
                for column in range(pivot, len(vector)):
                    matrix[row, column] -= factor * matrix[pivot, column]
    for row in range(len(vector)):
        vector[row] /= matrix[row, row]
    return vector
