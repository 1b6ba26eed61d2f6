"""The guard, which holds `auto` to twice the spine's mistakes whatever the model does.

The spine's answer is served while the answers served have made over twice its mistakes, plus
GUARD_SLACK. With prompt labels, that keeps the mistakes to at most twice the spine's plus
GUARD_SLACK + 1. The guard's state is an array of three counts.
"""

from typing import Any

import numpy as np

from stream_app.graph.arrays import Floats, Ints, tight
from stream_app.learners.auto.table import ClassTable, next_likeliest
from stream_app.stored import number

GUARD_SLACK = 20
_COUNTS = "trials", "served_mistakes", "spine_mistakes"
_TRIALS, _SERVED_MISTAKES, _SPINE_MISTAKES = range(len(_COUNTS))


def new_counts() -> Ints:
    return np.zeros(len(_COUNTS), np.int64)


def state(counts: Ints) -> dict[str, int]:
    return dict(zip(_COUNTS, counts.tolist(), strict=True))


def restored(state: dict[str, Any]) -> Ints:
    number(state["spine_mistakes"], int, "auto's mistakes", most=state["trials"])
    return np.array([number(state[name], int, "auto's mistakes", most=2**60) for name in _COUNTS])


@tight
def is_engaged(counts: Ints, table: ClassTable) -> bool:
    """Whether the spine's answer is served for a table."""
    too_many = counts[_SERVED_MISTAKES] > 2 * counts[_SPINE_MISTAKES] + GUARD_SLACK
    return too_many and table.nearest >= 0


@tight
def count_trial(counts: Ints, table: ClassTable, served: Floats, label: int) -> None:
    """Count a trial, given the probabilities that were served and the true class."""
    if table.nearest >= 0:
        served_class = table.classes[next_likeliest(table.classes, served, -1)]
        counts[_SERVED_MISTAKES] += served_class != label
        counts[_SPINE_MISTAKES] += table.classes[0] != label
        counts[_TRIALS] += 1


@tight
def favour_spine(counts: Ints, probabilities: Floats) -> None:
    """Make the first row, which is the spine's, as likely as the spine has been right."""
    if len(probabilities) < 2:
        return
    hit_rate = max(0.5, 1 - (counts[_SPINE_MISTAKES] + 1) / (counts[_TRIALS] + 2))
    others = 0.0
    for row in range(1, len(probabilities)):
        others += probabilities[row] + 1e-12
    probabilities[0] = hit_rate
    for row in range(1, len(probabilities)):
        probabilities[row] = (probabilities[row] + 1e-12) / others * (1 - hit_rate)
