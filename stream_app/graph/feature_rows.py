"""The arrays in which vertices' features are kept: their layout, and changing one vertex's."""

from typing import NamedTuple

import numpy as np

from stream_app.graph import quantiles
from stream_app.graph.arrays import Floats, Ints, kernel, tight
from stream_app.graph.quantiles import QuantileArrays

START, COUNT, RANKED_AT = range(3)  # the columns of `rows`
HOLDERS, IS_CATEGORY, NAME = range(3)  # of `usage`; columns of one name share a NAME
# The `counters`: vertices with any feature, their entries, where the last stretch ends, and the
# times that a vertex's features have been changed.
DESCRIBED, ENTRIES, END, WRITES = range(4)
_REMOVED = -1


class FeatureRows(NamedTuple):
    """Each vertex owns a stretch of `columns` and `numbers`, in the order of the columns."""

    rows: Ints
    columns: Ints
    numbers: Floats
    usage: Ints
    counters: Ints
    quantiles: QuantileArrays


@kernel
def change(store: FeatureRows, vertex: int, columns: Ints, numbers: Floats) -> bool:
    """Put some entries in the place of a vertex's of the same names. A NaN only removes one.

    There must be room at the end for all its entries. Return whether anything changed.
    """
    start = store.rows[vertex, START]
    held = store.rows[vertex, COUNT]
    new_columns = np.empty(held + len(columns), np.int32)
    new_numbers = np.empty(held + len(columns))
    for place in range(held):
        new_columns[place] = store.columns[start + place]
        new_numbers[place] = store.numbers[start + place]

    size = held
    has_changed = False
    for k in range(len(columns)):
        place = _place_of_name(store, vertex, columns[k])
        if np.isnan(numbers[k]):
            if place >= 0:
                new_columns[place] = _REMOVED
                has_changed = True
            continue
        if place < 0:
            place = size
            size += 1
        elif new_columns[place] == columns[k] and new_numbers[place] == numbers[k]:
            continue
        new_columns[place] = columns[k]
        new_numbers[place] = numbers[k]
        quantiles.observe(store.quantiles, columns[k], numbers[k])
        has_changed = True

    if has_changed:
        _write(store, vertex, new_columns[:size], new_numbers[:size])
        store.counters[WRITES] += 1
    return has_changed


@tight
def clear(store: FeatureRows, vertex: int) -> None:
    """Remove all of a vertex's entries."""
    start = store.rows[vertex, START]
    held = store.rows[vertex, COUNT]
    for entry in range(start, start + held):
        store.usage[store.columns[entry], HOLDERS] -= 1
    store.rows[vertex, COUNT] = 0
    store.rows[vertex, RANKED_AT] = 0
    store.counters[ENTRIES] -= held
    store.counters[DESCRIBED] -= held > 0


@tight
def fewest_holders(store: FeatureRows, vertex: int) -> float:
    """How many vertices hold the rarest of a vertex's columns; infinity if it has none."""
    fewest = np.inf
    start = store.rows[vertex, START]
    for entry in range(start, start + store.rows[vertex, COUNT]):
        fewest = min(fewest, store.usage[store.columns[entry], HOLDERS])
    return fewest


@tight
def _place_of_name(store: FeatureRows, vertex: int, column: int) -> int:
    """Which of a vertex's entries has the same name as a column, or -1."""
    start = store.rows[vertex, START]
    for place in range(store.rows[vertex, COUNT]):
        if store.usage[store.columns[start + place], NAME] == store.usage[column, NAME]:
            return place
    return -1


@tight
def _write(store: FeatureRows, vertex: int, columns: Ints, numbers: Floats) -> None:
    """Replace a vertex's entries. A stretch that grows moves to the end of the arrays."""
    count = 0
    for column in columns:
        count += column != _REMOVED
    grows = count > store.rows[vertex, COUNT]
    clear(store, vertex)
    if grows:
        store.rows[vertex, START] = store.counters[END]
        store.counters[END] += count

    start = store.rows[vertex, START]
    for k in range(len(columns)):
        if columns[k] == _REMOVED:
            continue
        entry = start + store.rows[vertex, COUNT]
        while entry > start and store.columns[entry - 1] > columns[k]:
            store.columns[entry] = store.columns[entry - 1]
            store.numbers[entry] = store.numbers[entry - 1]
            entry -= 1
        store.columns[entry] = columns[k]
        store.numbers[entry] = numbers[k]
        store.rows[vertex, COUNT] += 1
        store.usage[columns[k], HOLDERS] += 1
    store.counters[ENTRIES] += count
    store.counters[DESCRIBED] += count > 0
