"""Features that look like a model's probabilities, as their own log odds.

Ranks would blur the top of such a score, which is all that a review queue sees.
"""

from collections.abc import Iterator

import numpy as np

from stream_app.graph.arrays import Floats, tight
from stream_app.graph.quantiles import SKETCH, SORTED
from stream_app.learners.auto.evidence.block import FirstWeight
from stream_app.learners.auto.evidence.chosen_features import (
    ChosenColumns,
    ChosenFeatures,
    entry_of,
)
from stream_app.learners.auto.evidence.site import Site

LEAST_PROBABILITY = 1e-6


class OwnScores(ChosenFeatures):
    name = "score"
    most = 8

    def suits(self, column: int) -> bool:
        """Whether a column's values lie from 0 to 1, and some of them strictly between."""
        quantiles = self.store.quantiles
        sketch = quantiles.columns.item(column, SKETCH) - 1
        if sketch < 0:
            return False
        knots = quantiles.sketches[sketch, SORTED]
        return bool(knots[0] >= 0 and knots[-1] <= 1 and np.any(knots % 1))

    def list_columns(self, feature: str) -> Iterator[tuple[str, FirstWeight]]:
        yield f"log_odds[{feature}]", FirstWeight()

    @staticmethod
    @tight
    def fill(arrays: ChosenColumns, site: Site, columns: Floats) -> None:
        for k in range(len(arrays.chosen)):
            entry = entry_of(arrays.store, site.vertex, arrays.chosen[k])
            columns[0, k] = np.nan
            if entry >= 0:
                value = arrays.store.numbers[entry]
                probability = min(max(value, LEAST_PROBABILITY), 1 - LEAST_PROBABILITY)
                columns[0, k] = np.log(probability / (1 - probability))
