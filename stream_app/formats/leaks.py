"""Find features that give the labels away, and so would flatter every score."""

from collections.abc import Iterator
from math import lgamma, log

import numpy as np

from stream_app.errors import brief
from stream_app.formats.features import Features

_BY_CHANCE = 0.05  # how often unrelated features may raise a warning


def leaks(features: Features, labels: list[tuple[str, str]]) -> Iterator[str]:
    """Name each feature that repeats the labels, or predicts them perfectly where chance would hardly do so."""
    latest = dict(labels)
    classes = {label: code for code, label in enumerate(dict.fromkeys(latest.values()))}
    last_rows = {vertex: row for row, vertex in enumerate(features.vertices) if vertex in latest}
    truth = np.full(len(features), -1)
    truth[list(last_rows.values())] = [classes[latest[vertex]] for vertex in last_rows]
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
    counts, unlikely = np.diff(bounds), log(_BY_CHANCE / max(len(features.names), 1))
    for column in np.flatnonzero((counts > 0) & ((2 * counts >= sizes.sum()) | np.isin(counts, sizes))):
        own = entries[bounds[column] : bounds[column + 1]]
        values, found, name = features.values[own], truth[own], brief(features.names[column])
        if (found == found[0]).all():
            if len(own) == sizes[found[0]] and _log_of_runs([len(own), sizes.sum() - len(own)]) < unlikely:
                yield f"feature {name} predicts a label perfectly: only class {brief(list(classes)[found[0]])} has it"
        elif _repeats(features, column, values, found, list(classes)):
            yield f"feature {name} is the label column"
        elif _log_chance(values, found, features.is_category[column]) < unlikely:
            yield f"feature {name} predicts the labels perfectly"


def _repeats(features: Features, column: int, values: np.ndarray, found: np.ndarray, classes: list[str]) -> bool:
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
