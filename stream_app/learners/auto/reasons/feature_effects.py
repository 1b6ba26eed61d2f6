"""What single features add to the columns that mix many: the network's, and naive Bayes's.

A feature's effect on the network is what the output loses without its inputs, since an input is
zero at its usual value. Naive Bayes is a sum, of which each feature has a term.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from stream_app.graph.arrays import Floats, Ints, kernel
from stream_app.learners.auto.evidence.block_set import BlockSet
from stream_app.learners.auto.evidence.case_features import CASE, OTHER, CaseFeatures
from stream_app.learners.auto.evidence.label_features import FeatureModels, LabelFeatures
from stream_app.learners.auto.evidence.network_block import NetworkBlock
from stream_app.learners.auto.features.inputs import (
    FIRST_COLUMN_KEY,
    KEYS_PER_COLUMN,
    Inputs,
    inputs_of,
)
from stream_app.learners.auto.features.neighbourhood import (
    HELD,
    OWN,
    FeatureArrays,
    Neighbourhood,
    neighbourhood_of,
)
from stream_app.learners.auto.models import naive_bayes, network
from stream_app.learners.auto.models.naive_bayes import ColumnCounts
from stream_app.learners.auto.models.network import NetworkWeights
from stream_app.learners.auto.topics import Topic, neighbours_feature, own_feature

MOST_OWN = 48  # of the vertex's features, that are tried in each model
MOST_OF_NEIGHBOURS = 16


class Effects(NamedTuple):
    """`values[k, row, j]` is what `topics[k]` adds to the column `columns[j]` in a table's row."""

    topics: list[Topic]
    columns: Ints
    values: Floats


def at(blocks: BlockSet, vertex: int, classes: Ints) -> Effects:
    """The effects at an open vertex, in a table whose rows have these classes."""
    for block, tagged in zip(blocks, blocks.arrays(), strict=True):
        if isinstance(block, NetworkBlock):
            topics, values = _of_block(block, tagged.arrays, vertex, classes)
            return Effects(topics, np.arange(tagged.first, tagged.end), values)
    return Effects([], np.zeros(0, np.int64), np.zeros((0, len(classes), 0)))


def _of_block(
    block: NetworkBlock, arrays: Any, vertex: int, classes: Ints
) -> tuple[list[Topic], Floats]:
    keys = block.graph.feature_store().keys
    around = neighbourhood_of(arrays.store, vertex, network.NEIGHBOURS_TO_JUDGE, vertex)
    inputs = inputs_of(arrays.store, around, vertex)
    is_ranker = isinstance(block, CaseFeatures)
    member = network.held_out_member(vertex) if is_ranker else network.NO_MEMBER

    found = []  # of a topic, a column's name, and a value for each class
    for topic, by_class in _on_network(arrays.weights, inputs, member, keys):
        found.append((topic, "network", by_class))
    if isinstance(block, LabelFeatures):
        found += _on_naive_bayes(arrays, around, keys)

    names = list(block.first_weights)
    values = np.zeros((len(found), len(classes), len(names)))
    for k, (_, name, by_class) in enumerate(found):
        column = values[k, :, names.index(name)]
        if is_ranker:
            column[0] = by_class[CASE] - by_class[OTHER]
        else:
            has_value = (classes >= 0) & (classes < len(by_class))
            column[has_value] = by_class[classes[has_value]]
    return [topic for topic, _, _ in found], values


def _on_network(
    weights: NetworkWeights, inputs: Inputs, member: int, keys: list[Any]
) -> Iterator[tuple[Topic, Floats]]:
    """The features whose inputs move the hidden layer most, each with its effect on each class."""
    input_keys = inputs.keys[: inputs.size]
    input_weights = weights.input_weights[weights.row_of[input_keys]]
    strengths = np.abs(inputs.values[: inputs.size]) * np.abs(input_weights).sum(axis=1)
    own: dict[str, list[int]] = {}
    of_neighbours: dict[str, list[int]] = {}
    for place in np.argsort(-strengths, kind="stable").tolist():
        column, offset = divmod(input_keys.item(place) - FIRST_COLUMN_KEY, KEYS_PER_COLUMN)
        if column >= 0 and keys[column] is not None:
            places_by_name = own if offset // 2 == OWN else of_neighbours
            places_by_name.setdefault(keys[column][0], []).append(place)

    tried = {own_feature(name): own[name] for name in list(own)[:MOST_OWN]}
    for name in list(of_neighbours)[:MOST_OF_NEIGHBOURS]:
        tried[neighbours_feature(name)] = of_neighbours[name]
    log_odds = network.log_odds(weights, inputs, member)
    for topic, places in tried.items():
        values = inputs.values.copy()
        values[places] = 0
        yield topic, log_odds - network.log_odds(weights, inputs._replace(values=values), member)


def _on_naive_bayes(
    arrays: FeatureModels, around: Neighbourhood, keys: list[Any]
) -> Iterator[tuple[Topic, str, Floats]]:
    """The vertex's weightiest categories and words, each with its column and its term there."""
    places = np.flatnonzero(around.means[: around.size, OWN, HELD] > 0)
    log_lifts = _log_lifts_singly(arrays.counts, arrays.store, around, places)
    for row, name in ((naive_bayes.CATEGORIES, "categories"), (naive_bayes.WORDS, "words")):
        strengths = np.abs(log_lifts[:, row]).max(axis=1, initial=0)
        count = int(np.count_nonzero(strengths))
        for k in np.argsort(-strengths, kind="stable")[: min(count, MOST_OWN)]:
            feature, _ = keys[around.columns[places[k]]]
            yield own_feature(feature), name, log_lifts[k, row] / np.sqrt(count)


@kernel
def _log_lifts_singly(
    counts: ColumnCounts, store: FeatureArrays, around: Neighbourhood, places: Ints
) -> Floats:
    """`naive_bayes.log_lifts` for each of some places of a neighbourhood, as if it were alone."""
    found = np.zeros((len(places), 4, len(counts.totals)))
    for k in range(len(places)):
        columns = around.columns[places[k] :]
        means = around.means[places[k] :]
        one = Neighbourhood(1, columns, means, around.vertices, around.shares, around.has_features)
        log_lifts = naive_bayes.log_lifts(counts, store, one)
        for row in range(len(log_lifts)):
            for label in range(len(counts.totals)):
                found[k, row, label] = log_lifts[row, label]
    return found
