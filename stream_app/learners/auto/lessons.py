"""Which labels to learn from, so that the order in which they come does no harm.

A trial in a mixed stream is a fair example as it arrives. History is not, nor are trials that come one class after
another: they would teach that the class of the moment is always right. Their place is taken by labels drawn from all
those known now, each judged without its own label.
"""

from typing import Any

import numpy as np

from stream_app.graph.arrays import Floats, Ints, grown, tight
from stream_app.graph.draws import scrambled
from stream_app.stored import array, number

_REPEATS = 0.95  # how often a sorted stream is taken to repeat the last class, beyond chance
_SUSPECT, _CERTAIN = 6.0, 12.0  # logarithms of the odds that the stream is sorted
_MOST_REPLAYS = 4  # for one label
_FIRST_LABELS = 200  # the replays grow by one for each so many labels, since a few would be learned by heart
_REPLAYS_OF_A_CLASS = 2000  # while it grows e-fold

ENROLLED, DRAWS, EXAMPLES = range(3)
LAST_CLASS, SORTED_ODDS = range(2)


class Lessons:
    """`roster` lists the labelled vertices in their order of arrival; one that has lost its label lingers a while.

    `counts` holds how many are ENROLLED, the DRAWS made and the EXAMPLES studied.
    `order` is the state of the test for sorted trials.
    """

    def __init__(self, labelled: Ints) -> None:
        self.roster: Ints = labelled.astype(np.int32)
        self.counts: Ints = np.array([len(labelled), 0, 0])
        self.order: Floats = np.array([-1.0, 0.0])

    def make_room(self, more: int) -> bool:
        """Allow for more labels. Return whether the roster has moved."""
        roster, self.roster = self.roster, grown(self.roster, self.counts.item(ENROLLED) + more)
        return roster is not self.roster

    def sweep(self, labels: Ints, labelled: int) -> None:
        """Strike off the vertices that have lost their labels, once they are most of the roster."""
        if (count := self.counts.item(ENROLLED)) > 2 * labelled + 16:
            distinct = self.roster[np.sort(np.unique(self.roster[:count], return_index=True)[1])]
            kept = distinct[labels[distinct] >= 0]
            self.roster[: len(kept)], self.counts[ENROLLED] = kept, len(kept)

    def state(self) -> dict[str, Any]:
        draws, examples = self.counts[DRAWS:].tolist()
        last, odds = self.order.tolist()
        roster = self.roster[: self.counts[ENROLLED]]
        return {"roster": roster, "draws": draws, "examples": examples, "last_class": int(last), "sorted_odds": odds}

    def restore(self, state: dict[str, Any], slots: int) -> None:
        what = "auto's examples"
        self.roster = array(state["roster"], np.int32, (None,), what, 0, slots - 1).copy()
        self.counts[:] = len(self.roster), *(number(state[name], int, what) for name in ("draws", "examples"))
        self.order[:] = (
            number(state["last_class"], int, what, -1),
            number(state["sorted_odds"], float, what, 0, _CERTAIN),
        )


@tight
def is_mixed(order: Floats, label: int, share: float) -> bool:
    """Take in a trial's class, and its share of the labels so far. This is Page's cumulative-sum test."""
    if label == order[LAST_CLASS]:
        order[SORTED_ODDS] = min(_CERTAIN, order[SORTED_ODDS] + np.log(1 - _REPEATS + _REPEATS / share))
    else:
        order[SORTED_ODDS] = max(0.0, order[SORTED_ODDS] + np.log(1 - _REPEATS))
    order[LAST_CLASS] = label
    return order[SORTED_ODDS] < _SUSPECT


@tight
def replays(counts: Ints, class_size: int, labelled: int) -> int:
    """How many known labels to study when a class gains one. A label that changes its class little needs few."""
    expected = min(_MOST_REPLAYS, 1 + labelled / _FIRST_LABELS, _REPLAYS_OF_A_CLASS / (class_size + 1))
    return int(expected + draw(counts) / 2**53)


@tight
def draw(counts: Ints) -> int:
    """The next random number below 2⁵³."""
    counts[DRAWS] += 1
    return scrambled(counts[DRAWS])
