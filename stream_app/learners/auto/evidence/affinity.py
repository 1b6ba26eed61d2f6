"""Which classes are found near which. This serves where neighbours tend to differ.

It counts how often an example was of one class when its walk stopped at another. From that it
predicts a class from where this vertex's walk stopped, and compares the result with the prior.
"""

from typing import Any, NamedTuple

import numpy as np

from stream_app.graph.arrays import Floats, Ints, tight
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto.evidence.block import Block, FirstWeight, positions
from stream_app.learners.auto.evidence.site import Site
from stream_app.learners.auto.table import ClassTable
from stream_app.stored import array, number

FIRST_WEIGHTS = {"log_lift": FirstWeight(linked=0.7)}
COLUMN = positions(FIRST_WEIGHTS)

MOST_CLASSES = 128  # any further class is taken to be found near itself
# Examples' worth of belief that half of the vertices are like what their walks meet, and that the
# other half are like any vertex.
PRIOR_EXAMPLES = 5
FLOOR = 0.05  # added to the lift before its logarithm is taken
_FADING = 0.001  # of the counts, for each example
_FADE_EVERY = 64  # examples


class AffinityCounts(NamedTuple):
    """`counts[met, label]` is how much of the walks from examples of `label` stopped at `met`."""

    counts: Floats
    examples: Ints  # one number


class Affinity(Block):
    name = "affinity"
    first_weights = FIRST_WEIGHTS

    def __init__(self, graph: LabelledGraph) -> None:
        super().__init__(graph)
        self._counts: Floats = np.zeros((0, 0))
        self._examples: Ints = np.zeros(1, np.int64)

    @staticmethod
    @tight
    def fill(arrays: AffinityCounts, site: Site, columns: Floats) -> None:
        candidates = site.candidates
        counted = len(arrays.counts)
        for met_row in range(len(columns)):
            stopped = candidates.stopped[met_row]
            if stopped == 0:
                continue
            met = candidates.classes[met_row]
            total = float(PRIOR_EXAMPLES)
            if met < counted:
                for label in range(counted):
                    total += arrays.counts[met, label]
            for row in range(len(columns)):
                label = candidates.classes[row]
                count = PRIOR_EXAMPLES / 2 * (candidates.priors[row] + (row == met_row))
                if met < counted and 0 <= label < counted:
                    count += arrays.counts[met, label]
                columns[row, COLUMN.log_lift] += stopped * count / total
        for row in range(len(columns)):
            lift = columns[row, COLUMN.log_lift] / candidates.priors[row]
            columns[row, COLUMN.log_lift] = np.log(lift + FLOOR)

    @staticmethod
    @tight
    def study(arrays: AffinityCounts, table: ClassTable, label: int) -> None:
        counted = len(arrays.counts)
        for row in range(len(table.classes)):
            met = table.classes[row]
            if 0 <= met < counted and label < counted:
                arrays.counts[met, label] += table.stopped[row]
        arrays.examples[0] += 1
        if arrays.examples[0] % _FADE_EVERY == 0:
            for met in range(counted):
                for other in range(counted):
                    arrays.counts[met, other] *= 1 - _FADE_EVERY * _FADING

    def arrays(self) -> AffinityCounts:
        missing = self._counted_classes() - len(self._counts)
        if missing > 0:
            self._counts = np.pad(self._counts, (0, missing))
        return AffinityCounts(self._counts, self._examples)

    def class_leaving(self, label: int) -> None:
        if label < len(self._counts):
            self._counts[label] = 0
            self._counts[:, label] = 0

    def state(self) -> dict[str, Any]:
        return {"counts": self.arrays().counts, "examples": self._examples.item()}

    def restore(self, state: dict[str, Any]) -> None:
        what = "auto's affinity of classes"
        side = self._counted_classes()
        self._counts = array(state["counts"], np.float64, (side, side), what, 0, 1e9).copy()
        self._examples[0] = number(state["examples"], int, what)

    def _counted_classes(self) -> int:
        return min(len(self.graph.classes), MOST_CLASSES)
