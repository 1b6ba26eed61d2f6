"""The table of evidence at one vertex: a row for each candidate class."""

from typing import NamedTuple

import numpy as np

from stream_app.graph.arrays import Floats, Ints, Singles, kernel, tight

# The situations of a vertex. Each has weights of its own, since the evidence means something else.
LINKED = 0  # it has no label, and a label is in reach
ALONE = 1  # it has only its features
OBSERVED = 2  # it has a label, which may change


class ClassTable(NamedTuple):
    """The evidence for each candidate class, and what the model makes of it.

    A last row whose class is -n stands for n other classes, and its probability is their sum.
    If a label is in reach, the first row is the class of `nearest`, the nearest label on the spine;
    otherwise `nearest` is -1. A table with no rows is an abstention.

    `sources` has each class's weightiest labelled vertex, and `stopped` the chance that a random
    walk meets that class first.

    `linear_probabilities` are the linear model's. The trees, if any, read `tree_row` and correct
    those into `probabilities`.
    """

    classes: Ints
    evidence: Floats
    linear_probabilities: Floats
    tree_row: Singles
    probabilities: Floats
    sources: Ints
    stopped: Floats
    nearest: int
    situation: int


@kernel
def empty_table() -> ClassTable:
    no_rows = np.zeros(0, np.int64)
    nothing = np.zeros(0)
    no_row = np.zeros(0, np.float32)
    evidence = np.zeros((0, 0))
    return ClassTable(no_rows, evidence, nothing, no_row, nothing, no_rows, nothing, -1, ALONE)


@tight
def row_of(classes: Ints, label: int) -> int:
    """A class's own row, or else the last, which stands for the other classes."""
    row = 0
    while row < len(classes) - 1 and classes[row] != label:
        row += 1
    return row


@tight
def probability_of(classes: Ints, probabilities: Floats, label: int) -> float:
    """One class's probability. It is 0 if no row stands for the class."""
    if len(classes) == 0:
        return 0.0
    row = row_of(classes, label)
    if classes[row] == label:
        return probabilities[row]
    return probabilities[row] / -classes[row] if classes[row] < 0 else 0.0


@tight
def next_likeliest(classes: Ints, probabilities: Floats, previous: int) -> int:
    """The row that follows `previous` in order of probability, or -1. Start from a row of -1.

    Of two equal rows the earlier comes first. The row of the other classes is left out.
    """
    ceiling = probabilities[previous] if previous >= 0 else np.inf
    best = -1
    for row in range(len(classes)):
        probability = probabilities[row]
        follows = probability < ceiling or (probability == ceiling and row > previous)
        if classes[row] >= 0 and follows and (best < 0 or probability > probabilities[best]):
            best = row
    return best
