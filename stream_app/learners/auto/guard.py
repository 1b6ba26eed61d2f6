"""The guard, which holds `auto` to twice the spine's mistakes whatever the blend does.

The spine's answer is served while the answers served have made over twice its mistakes, plus GUARD_SLACK. With prompt
labels, that keeps the mistakes to at most twice the spine's plus GUARD_SLACK + 1.
"""

from typing import Any

import numpy as np

from stream_app.graph.arrays import Floats, Ints, kernel, tight
from stream_app.learners.auto.softmax import CHANCE
from stream_app.stored import number

GUARD_SLACK = 20
_NAMES = "trials", "served_mistakes", "spine_mistakes"
TRIALS, SERVED, SPINE = range(3)


def state(counts: Ints) -> dict[str, int]:
    return dict(zip(_NAMES, counts.tolist(), strict=True))


def restored(state: dict[str, Any]) -> Ints:
    number(state["spine_mistakes"], int, "auto's mistakes", most=state["trials"])
    return np.array([number(state[name], int, "auto's mistakes", most=2**60) for name in _NAMES])


def succeeding(trials: int, blend_mistakes: int, spine_mistakes: int) -> Ints:
    """Go on from the counts of revision 1, which did not count what it served, as if that were the most possible."""
    return np.array([trials, min(blend_mistakes, spine_mistakes + GUARD_SLACK + 1) + spine_mistakes, spine_mistakes])


@tight
def is_engaged(counts: Ints) -> bool:
    """Whether the spine's answer is served."""
    return counts[SERVED] > 2 * counts[SPINE] + GUARD_SLACK


@tight
def count(counts: Ints, blend_wrong: bool, spine_wrong: bool) -> None:
    """Count a trial."""
    counts[SERVED] += spine_wrong if is_engaged(counts) else blend_wrong
    counts[SPINE] += spine_wrong
    counts[TRIALS] += 1


@kernel
def served(counts: Ints, table: Floats, on_spine: int) -> Floats:
    """The table, or if the guard is engaged a copy in which the spine's row is as likely as it has been right."""
    if on_spine < 0 or len(table) < 2 or not is_engaged(counts):
        return table
    table, hit_rate, others = table.copy(), max(0.5, 1 - (counts[SPINE] + 1) / (counts[TRIALS] + 2)), 0.0
    for row in range(1, len(table)):
        others += table[row, CHANCE] + 1e-12
    for row in range(len(table)):
        table[row, CHANCE] = (table[row, CHANCE] + 1e-12) / others * (1 - hit_rate) if row else hit_rate
    return table
