"""Where a value stands among those that its feature has had, so that units and outliers do not
matter.
"""

from typing import Any, NamedTuple

import numpy as np

from stream_app.graph.arrays import Floats, Ints, grown, tight
from stream_app.graph.draws import scrambled
from stream_app.stored import array, require

MOST_RANKED = 2048  # quantities; of any further ones, only the presence counts
KNOTS = 64
WRITES = 0
SKETCH = 1
SAMPLE = 0
SORTED = 1
EPOCH, SKETCHES = range(2)  # the `counters`; the second is of the sketches in use


class QuantileArrays(NamedTuple):
    """`firsts` has each column's first value, and `owners` each sketch's column, or -1."""

    columns: Ints
    firsts: Floats
    sketches: Floats
    owners: Ints
    counters: Ints


class Quantiles:
    """A uniform sample of the values of each column that has had two different ones.

    `columns[c]` holds how many values c has had, and 1 + the number of its sketch, or 0. A sketch
    is the sample and a sorted copy, which is renewed ever more rarely. The EPOCH moves whenever one
    is.
    """

    def __init__(self) -> None:
        self.columns: Ints = np.zeros((0, 2), np.int64)
        self.sketches: Floats = np.zeros((0, 2, KNOTS))
        self.counters: Ints = np.array([1, 0])
        self._firsts: Floats = np.zeros(0)
        self._owners: Ints = np.full(MOST_RANKED, -1, np.int32)

    @property
    def _used(self) -> int:
        return self.counters.item(SKETCHES)

    def grow(self, columns: int) -> None:
        self.columns = grown(self.columns, columns)
        self._firsts = grown(self._firsts, columns)

    def make_room(self, more: int) -> bool:
        """See that so many more sketches can begin. Return whether their array was replaced."""
        before = self.sketches
        self.sketches = grown(before, min(MOST_RANKED, self._used + more))
        return self.sketches is not before

    def arrays(self) -> QuantileArrays:
        return QuantileArrays(
            self.columns, self._firsts, self.sketches, self._owners, self.counters
        )

    def drop(self, column: int) -> None:
        """Forget a column that no vertex holds."""
        sketch = self.columns.item(column, SKETCH)
        if sketch:
            self._owners[sketch - 1] = -1
            self.counters[SKETCHES] -= 1
        self.columns[column] = self._firsts[column] = 0

    def memory(self, more: int = 0) -> int:
        """The bytes held, if so many more columns had sketches."""
        return self._owners.nbytes + min(MOST_RANKED, self._used + more) * 2 * KNOTS * 8

    def state(self, columns: int) -> dict[str, Any]:
        ranked = np.flatnonzero(self.columns[:, SKETCH])
        return {
            "writes": self.columns[:columns, WRITES].copy(),
            "firsts": self._firsts[:columns],
            "ranked": ranked,
            "sketches": self.sketches[self.columns[ranked, SKETCH] - 1],
        }

    def restore(self, state: dict[str, Any], columns: int) -> None:
        what = "the features' quantiles"
        self.grow(columns)
        self.columns[:columns, WRITES] = array(
            state["writes"], np.int64, (columns,), what, 0, 2**60
        )
        self._firsts[:columns] = array(state["firsts"], np.float64, (columns,), what)
        ranked = array(state["ranked"], np.int64, (None,), what, 0, columns - 1)
        self.counters[SKETCHES] = len(ranked)
        require(self._used <= MOST_RANKED and np.all(np.diff(ranked) > 0), what)
        self.sketches = array(state["sketches"], np.float64, (self._used, 2, KNOTS), what).copy()
        require(np.all(self.sketches[:, SORTED, 1:] >= self.sketches[:, SORTED, :-1]), what)
        self.columns[ranked, SKETCH] = np.arange(self._used) + 1
        self._owners[: self._used] = ranked


@tight
def rank(knots: Floats, value: float) -> float:
    """From -1 at the lowest knot to 1 at the highest, and on towards -2 and 2.

    Equal knots share their middle rank.
    """
    below = 0
    step = KNOTS // 2
    while step:
        below += step * (knots[below + step - 1] < value)
        step //= 2
    below += knots[below] < value
    above = below
    while above < KNOTS and knots[above] == value:
        above += 1
    if above > below:
        return (below + above - 1) / (KNOTS - 1) - 1
    # Halves are subtracted, since a difference of whole values could overflow.
    if below in (0, KNOTS):
        beyond = abs(value / 2 - knots[KNOTS - 1 if below else 0] / 2) + 5e-324
        return (1 if below else -1) * (1 + 1 / (1 + (knots[KNOTS - 1] / 2 - knots[0] / 2) / beyond))
    share = (value / 2 - knots[below - 1] / 2) / (knots[below] / 2 - knots[below - 1] / 2 + 5e-324)
    return 2 * (below - 1 + share) / (KNOTS - 1) - 1


@tight
def observe(arrays: QuantileArrays, column: int, value: float) -> None:
    """Take in one of a column's values, by reservoir sampling."""
    table, firsts, sketches, owners, counters = arrays
    writes = table[column, WRITES]
    sketch = table[column, SKETCH] - 1
    table[column, WRITES] += 1
    if writes == 0:
        firsts[column] = value
    begins = sketch < 0 and value != firsts[column] and counters[SKETCHES] < MOST_RANKED
    if begins:
        sketch = 0
        while owners[sketch] >= 0:
            sketch += 1
        owners[sketch] = column
        counters[SKETCHES] += 1
        table[column, SKETCH] = sketch + 1
        for place in range(KNOTS):
            sketches[sketch, SAMPLE, place] = firsts[column]
    if sketch >= 0:
        place = writes if writes < KNOTS else scrambled(writes) % (writes + 1)
        if place < KNOTS:
            sketches[sketch, SAMPLE, place] = value
        if begins or writes < KNOTS or writes & (writes - 1) == 0:
            _sort(sketches[sketch, SAMPLE], min(KNOTS, writes + 1), sketches[sketch, SORTED])
            counters[EPOCH] += 1


@tight
def _sort(sample: Floats, count: int, knots: Floats) -> None:
    """Sort the first values of a sample into the knots, and spread them over all."""
    for k in range(count):
        place = k
        while place and knots[place - 1] > sample[k]:
            knots[place] = knots[place - 1]
            place -= 1
        knots[place] = sample[k]
    for place in range(KNOTS - 1, -1, -1):
        knots[place] = knots[place * count // KNOTS]
