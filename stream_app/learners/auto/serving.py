"""From a weighed table to the answer that is served: first the blend, then the guard."""

from typing import NamedTuple

import numpy as np

from stream_app.graph.arrays import Floats, Ints, kernel, tight
from stream_app.learners.auto import guard
from stream_app.learners.auto.table import ClassTable, next_likeliest, probability_of, row_of
from stream_app.learners.base import TOP, Guesses

LEAST_PROBABILITY = 1e-12  # keeps log odds finite


class Blend(NamedTuple):
    """How the ranker's opinion joins the classifier's, at each of some vertices.

    At the k-th vertex, the log odds of the class `label` become `slope` times the classifier's plus
    `offsets[k]`. A label of -1 leaves the classifier's probabilities as they are.
    """

    label: int
    slope: float
    offsets: Floats


NO_BLEND = Blend(-1, 1.0, np.zeros(0))


@kernel
def served_probabilities(table: ClassTable, guard_counts: Ints, blend: Blend, k: int) -> Floats:
    """Each row's probability as it is served, for the k-th vertex of the blend."""
    probabilities = table.probabilities.copy()
    if guard.is_engaged(guard_counts, table):
        guard.favour_spine(guard_counts, probabilities)
    elif blend.label >= 0 and len(probabilities) > 1:
        row = row_of(table.classes, blend.label)
        if table.classes[row] == blend.label:
            _move_log_odds(probabilities, row, blend.slope, blend.offsets[k])
    return probabilities


@tight
def _move_log_odds(probabilities: Floats, row: int, slope: float, offset: float) -> None:
    """Change one row's log odds. The other rows share the rest in proportion."""
    others = 0.0
    for other in range(len(probabilities)):
        probabilities[other] = max(probabilities[other], LEAST_PROBABILITY)
        others += probabilities[other] * (other != row)
    log_odds = slope * np.log(probabilities[row] / others) + offset
    moved = 1 / (1 + np.exp(-max(log_odds, -700.0)))
    for other in range(len(probabilities)):
        probabilities[other] *= (1 - moved) / others
    probabilities[row] = moved


@tight
def write_guess(
    table: ClassTable, served: Floats, guard_counts: Ints, guesses: Guesses, k: int
) -> None:
    """Fill in the k-th of some guesses, given the probabilities that are served."""
    guesses.on_spine[k] = table.nearest
    if guesses.scored_class >= 0:
        guesses.scores[k] = probability_of(table.classes, served, guesses.scored_class)
    row = -1
    for place in range(guesses.classes.shape[1]):
        row = next_likeliest(table.classes, served, row)
        if row < 0:
            break
        guesses.classes[k, place] = table.classes[row]
        guesses.probabilities[k, place] = served[row]
        if place == 0:
            guarded = guard.is_engaged(guard_counts, table)
            guesses.sources[k] = table.nearest if guarded else table.sources[row]


@kernel
def guess(
    table: ClassTable, served: Floats, guard_counts: Ints
) -> tuple[int, list[tuple[int, float]]]:
    """One guess as plain values: its source, and its likeliest classes with their probabilities."""
    classes = np.full((1, TOP), -1)
    probabilities = np.zeros((1, TOP))
    one = Guesses(classes, probabilities, np.full(1, -1), np.full(1, -1), np.zeros(1), -1)
    write_guess(table, served, guard_counts, one, 0)
    top = [(classes[0, k], probabilities[0, k]) for k in range(TOP) if classes[0, k] >= 0]
    return one.sources[0], top
