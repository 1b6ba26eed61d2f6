"""Find the labels' own columns among the features, as when one table is given as both."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from contextlib import suppress
from math import lgamma, log

from stream_app.errors import brief

_FALSE_ALARM_RATE = 1e-6  # how often a feature that is unrelated to the labels may equal them all
_ROWS_TO_SHOW = 200  # the search ends if no feature has matched the labels in so many labelled rows


def label_columns(
    rows: Iterable[tuple[Hashable, Mapping[str, object]]],
    labels: Iterable[tuple[Hashable, Hashable]],
    headers: Collection[str],
) -> list[str]:
    """The names of the features that are the labels, in rows of a vertex and its features.

    `headers` names the columns that the labels and their times came from. A feature of such a name,
    or one called `label`, is the label column if it equals most of the labels, and the labels'
    times then go with it. Any other feature must equal every label, and more of them than chance
    would.

    >>> rows = [("a", {"bad": 1.0, "new": 1.0}), ("b", {"bad": 0.0, "new": 0.0})]
    >>> label_columns(rows, [("a", "1"), ("b", "0")], ["bad"])
    ['bad']
    """

    def is_named(name: str) -> bool:
        # A column without a header is called by its number, which says little.
        return name.casefold() == "label" or (name in headers and not name.isdecimal())

    spellings = _spellings(labels)
    agreeing: defaultdict[str, Counter[object]] = defaultdict(Counter)
    differing: Counter[str] = Counter()
    labelled_rows = (row for row in rows if row[0] in spellings) if spellings else ()
    for number, (vertex, values) in enumerate(labelled_rows, 1):
        for name, value in values.items():
            if value in spellings[vertex]:
                agreeing[name][value] += 1
            elif value is not None:
                differing[name] += 1
        if number == _ROWS_TO_SHOW:
            candidates = [name for name in agreeing if is_named(name) or not differing[name]]
            if not candidates:
                return []

    def is_label(name: str) -> bool:
        if is_named(name):
            return agreeing[name].total() > differing[name]
        return not differing[name] and (name in headers or _is_unlikely(agreeing[name].values()))

    found = [name for name in agreeing if is_label(name)]
    if any(name in headers for name in found):
        found += [name for name in headers if name in differing and name not in found]
    return found


def left_out(name: str) -> str:
    """What a user is told of such a feature."""
    return f"left out feature {brief(name)}, which is the label column or its time"


def _spellings(labels: Iterable[tuple[Hashable, Hashable]]) -> dict[Hashable, frozenset[object]]:
    """The values that would stand for any of a vertex's labels in a column of features."""
    of_class: dict[Hashable, frozenset[object]] = {}
    of_vertex: dict[Hashable, frozenset[object]] = {}
    for vertex, label in labels:
        if label not in of_class:
            text = str(label).lower() if isinstance(label, bool) else str(label)
            of_class[label] = frozenset([label, text])
            with suppress(ValueError):
                of_class[label] |= {float(str(label))}
        earlier = of_vertex.get(vertex)
        of_vertex[vertex] = of_class[label] if earlier is None else earlier | of_class[label]
    return of_vertex


def _is_unlikely(class_sizes: Collection[int]) -> bool:
    """Whether a shuffle of labels in these numbers would hardly ever leave each as it was."""
    log_chance = sum(lgamma(size + 1) for size in class_sizes) - lgamma(sum(class_sizes) + 1)
    return log_chance < log(_FALSE_ALARM_RATE)
