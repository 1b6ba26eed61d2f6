"""Select and join the rows of edge lists, keeping their interactions and kinds in step."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from stream_app.graph.arrays import Ints
from stream_app.graph.edges import EdgeList, Interactions


def select(edges: EdgeList, which: np.ndarray) -> EdgeList:
    """The rows at some positions, or under a mask. Every vertex stays."""
    interactions = edges.interactions
    return replace(
        edges,
        sources=edges.sources[which],
        targets=edges.targets[which],
        weights=edges.weights[which],
        interactions=None if interactions is None else _selected(interactions, which),
    )


def concatenated(lists: Sequence[EdgeList]) -> EdgeList:
    """The rows of several lists. If some are interactions, all become so."""
    if len(lists) == 1:
        return lists[0]
    index: dict[str, int] = {}
    sources = []
    targets = []
    kinds: dict[str, Ints] = {}
    for edges in lists:
        numbers = _numbered(edges.ids, index)
        sources.append(numbers[edges.sources])
        targets.append(numbers[edges.targets])
        for kind, places in edges.kinds.items():
            kinds[kind] = np.union1d(kinds.get(kind, numbers[:0]), numbers[places])
    interactions = None
    if any(edges.interactions is not None for edges in lists):
        interactions = _joined([as_interactions(edges) for edges in lists])
    return EdgeList(
        list(index),
        np.concatenate(sources),
        np.concatenate(targets),
        np.concatenate([edges.weights for edges in lists]),
        interactions,
        kinds,
    )


def as_interactions(edges: EdgeList) -> Interactions:
    """The rows' interactions, or else ones with no relation, features or times."""
    if edges.interactions is not None:
        return edges.interactions
    rows = len(edges.sources)
    return Interactions([""], np.zeros(rows, np.int32), [], np.empty((rows, 0)))


def kind_of_each(edges: EdgeList) -> list[str | None]:
    """The kind of each of the list's vertices."""
    kinds: list[str | None] = [None for _ in edges.ids]
    for kind, places in edges.kinds.items():
        for place in places.tolist():
            kinds[place] = kind
    return kinds


def _selected(interactions: Interactions, which: np.ndarray) -> Interactions:
    """As in a stream of these rows, only the names in use stay, in order of their first use."""
    relation_of = interactions.relation_of[which]
    used, first_rows = np.unique(relation_of, return_index=True)
    used = used[first_rows.argsort()]
    new_numbers = np.zeros(len(interactions.relations), np.int32)
    new_numbers[used] = np.arange(len(used))

    features = interactions.features[which]
    has_value = ~np.isnan(features).all(axis=0)
    return Interactions(
        [interactions.relations[number] for number in used.tolist()],
        new_numbers[relation_of],
        list(compress(interactions.feature_names, has_value)),
        features[:, has_value],
        None if interactions.times is None else interactions.times[which],
    )


def _joined(parts: list[Interactions]) -> Interactions:
    relations: dict[str, int] = {}
    relation_of = [_numbered(part.relations, relations)[part.relation_of] for part in parts]
    feature_names = list(dict.fromkeys(name for part in parts for name in part.feature_names))
    features = []
    times = []
    for part in parts:
        rows = len(part.relation_of)
        table = np.full((rows, len(feature_names)), np.nan)
        table[:, [feature_names.index(name) for name in part.feature_names]] = part.features
        features.append(table)
        times.append(np.full(rows, np.nan) if part.times is None else part.times)
    is_timed = any(part.times is not None for part in parts)
    return Interactions(
        list(relations),
        np.concatenate(relation_of),
        feature_names,
        np.concatenate(features),
        np.concatenate(times) if is_timed else None,
    )


def _numbered(names: list[str], index: dict[str, int]) -> Ints:
    """Each name's number in an index, to which any new one is added."""
    return np.array([index.setdefault(name, len(index)) for name in names], np.int32)
