"""The common features one by one: the vertex's own value, and the means one and two steps away.

A quantity's own value goes through arcsinh, and its means are of ranks. For a category or a flag,
each is the share that holds it.
"""

from collections.abc import Iterator

import numpy as np

from stream_app.graph.arrays import Floats, kernel
from stream_app.graph.quantiles import SKETCH
from stream_app.learners.auto.evidence.block import FirstWeight, positions
from stream_app.learners.auto.evidence.chosen_features import (
    ChosenColumns,
    ChosenFeatures,
    entry_of,
)
from stream_app.learners.auto.evidence.site import Site
from stream_app.learners.auto.features.neighbourhood import (
    ALWAYS_LISTED,
    FAR,
    HELD,
    NEAR,
    RANK,
    neighbourhood_of,
)

PER_FEATURE = "own", "neighbours", "two_steps_away"
COLUMN = positions(PER_FEATURE)

NEIGHBOURS_READ = 64


class Quantities(ChosenFeatures):
    name = "feature"
    most = 48

    def suits(self, column: int) -> bool:
        return column < ALWAYS_LISTED

    def list_columns(self, feature: str) -> Iterator[tuple[str, FirstWeight]]:
        for name in PER_FEATURE:
            yield f"{name}[{feature}]", FirstWeight()

    @staticmethod
    @kernel
    def fill(arrays: ChosenColumns, site: Site, columns: Floats) -> None:
        store = arrays.store
        if len(arrays.chosen) == 0:
            return
        around = neighbourhood_of(store, site.vertex, NEIGHBOURS_READ, site.vertex)
        for k in range(len(arrays.chosen)):
            column = arrays.chosen[k]
            is_quantity = store.sketch_of[column, SKETCH] > 0
            entry = entry_of(store, site.vertex, column)
            values = columns[0, k * len(PER_FEATURE) :]
            if entry >= 0:
                values[COLUMN.own] = np.arcsinh(store.numbers[entry])
            elif is_quantity:
                values[COLUMN.own] = np.nan
            for ring in (NEAR, FAR):
                held = around.means[column, ring, HELD]
                mean = around.means[column, ring, RANK] / held if is_quantity else held
                place = COLUMN.neighbours if ring == NEAR else COLUMN.two_steps_away
                values[place] = mean if around.has_features[ring] else np.nan
