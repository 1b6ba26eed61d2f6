"""Find features that give the labels away, and so would flatter every score."""

from collections.abc import Iterator
from math import lgamma, log
from typing import NamedTuple

import numpy as np

from stream_app.errors import brief
from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.features import COUNT, START
from stream_app.graph.labelled import LabelledGraph

ADVICE = "; unless it is known before the label is, remove it, or the scores mean nothing"
SAMPLE = 400  # labelled vertices of a live graph
_BY_CHANCE = 0.05  # how often unrelated features may raise a warning
_BY_CHANCE_LIVE = 1e-6  # since a live graph is looked at again and again


class Entries(NamedTuple):
    """Rows of features. Row i has the entries from `starts[i]` to `starts[i + 1]`.

    An entry is of the feature `names[columns[j]]`. Its value indexes `categories` if that feature `is_category`.
    """

    starts: Ints
    columns: Ints
    values: Floats
    names: list[str]
    is_category: list[bool]
    categories: list[str]


class LeakWatch:
    """Looks at a sample of a graph's labelled vertices. What it finds depends on the graph alone."""

    def __init__(self) -> None:
        self._seen: list[object] = []
        self._found: list[str] = []

    def warnings(self, graph: LabelledGraph) -> list[str]:
        store = graph.feature_store()
        vertices = np.flatnonzero((graph.labels >= 0) & (store.rows[: len(graph.labels), COUNT] > 0))[:SAMPLE]
        counts, truth = store.rows[vertices, COUNT], graph.labels[vertices]
        starts = np.concatenate([[0], counts.cumsum()])
        places = np.repeat(store.rows[vertices, START] - starts[:-1], counts) + np.arange(starts[-1])
        columns, numbers = store.columns[places], store.numbers[places]
        if (seen := [each.tobytes() for each in (counts, truth, columns, numbers)] + [store.renamed]) != self._seen:
            held, which = np.unique(columns, return_inverse=True)
            keys = [store.keys[column] or ("", None) for column in held.tolist()]
            kinds: dict[tuple[str, bool], int] = {}
            kind_of = np.array([kinds.setdefault((name, text is not None), len(kinds)) for name, text in keys], int)
            names, is_category = [name for name, _ in kinds], [flag for _, flag in kinds]
            values = np.where(np.array(is_category, bool)[kind_of[which]], which, numbers)
            entries = Entries(starts, kind_of[which], values, names, is_category, [text or "" for _, text in keys])
            self._seen, self._found = seen, [leak + ADVICE for leak in leaks(entries, truth, graph.classes, True)]
        return self._found


def leaks(features: Entries, truth: Ints, classes: list[str], live: bool = False) -> Iterator[str]:
    """Name each feature that repeats the labels, or predicts them perfectly where chance would hardly do so.

    `truth` gives each row's class, or -1.
    """
    sizes = np.bincount(truth[truth >= 0], minlength=len(classes))
    if np.count_nonzero(sizes) < 2:
        for name in features.names:
            if name.casefold() == "label":
                yield f"feature {brief(name)} looks like the label column"
        return
    truth = np.repeat(truth, np.diff(features.starts))
    entries = np.flatnonzero(truth >= 0)
    entries = entries[features.columns[entries].argsort(kind="stable")]
    bounds = np.searchsorted(features.columns[entries], np.arange(len(features.names) + 1))
    counts, unlikely = np.diff(bounds), log((_BY_CHANCE_LIVE if live else _BY_CHANCE) / max(len(features.names), 1))
    for column in np.flatnonzero((counts > 0) & ((2 * counts >= sizes.sum()) | np.isin(counts, sizes))).tolist():
        own = entries[bounds[column] : bounds[column + 1]]
        values, found, name = features.values[own], truth[own], brief(features.names[column])
        if (found == found[0]).all():
            if len(own) == sizes[found[0]] and _log_of_runs([len(own), sizes.sum() - len(own)]) < unlikely:
                yield f"feature {name} predicts a label perfectly: only class {brief(classes[found[0]])} has it"
        elif _repeats(features, column, values, found, classes) and (len(own) >= 20 or not live):
            yield f"feature {name} is the label column"
        elif _log_chance(values, found, features.is_category[column]) < unlikely:
            yield f"feature {name} predicts the labels perfectly"


def _repeats(features: Entries, column: int, values: np.ndarray, found: np.ndarray, classes: list[str]) -> bool:
    texts = (features.categories[int(v)] if features.is_category[column] else f"{v:.15g}" for v in values)
    return all(text == classes[code].removesuffix(".0") for text, code in zip(texts, found, strict=True))


def _log_chance(values: np.ndarray, found: np.ndarray, is_category: bool) -> float:
    """The log of the chance that unrelated values would predict these classes as perfectly; 0 if they do not."""
    order = values.argsort(kind="stable")
    values, found = values[order], found[order]
    same, changes = values[1:] == values[:-1], found[1:] != found[:-1]
    sizes = np.bincount(found)
    if (same & changes).any():
        return 0
    if 2 * same.sum() >= len(values):  # an id tells every label too, but none twice
        return float(np.log(sizes[found[1:][same]] / len(found)).sum())
    like_an_id = is_category or (not same.any() and (values == values.round()).all())
    return _log_of_runs(sizes[sizes > 0].tolist()) if not like_an_id and changes.sum() < (sizes > 0).sum() else 0


def _log_of_runs(sizes: list[int]) -> float:
    """The log of the chance that a random order keeps each class together."""
    return lgamma(len(sizes) + 1) + sum(lgamma(size + 1) for size in sizes) - lgamma(sum(sizes) + 1)
