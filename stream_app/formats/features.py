"""Read vertices' features: a wide table with a column for each, or a long one of vertex, feature and value."""

import heapq
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.errors import InputError, brief
from stream_app.formats.arrow import among, coded, lengths, taken
from stream_app.formats.columns import FEATURE, KNOWN_AT, VALUE, VERTEX
from stream_app.formats.layout import Layout
from stream_app.formats.rows import BadNumberError, Rows, decimal_commas, numbers
from stream_app.formats.source import File, Say
from stream_app.formats.summary import count, examples
from stream_app.formats.table import Table, open_table
from stream_app.formats.times import read_times
from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.edges import FeatureRow

_MISSING = ["", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "nil", "\\n", "?", "-", "–", "."]


@dataclass(frozen=True)
class Features(Collection[FeatureRow]):
    """Rows of features, kept as one entry for each value that is there.

    Row i is of `vertices[i]`, and has the entries from `starts[i]` to `starts[i + 1]`. An entry is of the feature
    `names[columns[j]]`, and its value is `values[j]`, which for a feature that `is_category` indexes `categories`.
    """

    vertices: list[str]
    times: Floats | None
    starts: np.ndarray
    columns: Ints
    values: Floats
    names: list[str]
    is_category: list[bool]
    categories: list[str]

    def __len__(self) -> int:
        return len(self.vertices)

    def __contains__(self, row: object) -> bool:
        return any(row == own for own in self)

    def __iter__(self) -> Iterator[FeatureRow]:
        names, is_category, categories = self.names, self.is_category, self.categories
        for row, vertex in enumerate(self.vertices):
            part = slice(self.starts[row], self.starts[row + 1])
            entries = zip(self.columns[part].tolist(), self.values[part].tolist(), strict=True)
            time = None if self.times is None or self.times[row] == -np.inf else float(self.times[row])
            yield FeatureRow(vertex, {names[c]: categories[int(v)] if is_category[c] else v for c, v in entries}, time)


@dataclass(frozen=True)
class FeatureOptions:
    """How to read a file of features. A column is a name, or a number from 1."""

    layout: Layout = Layout(prefix="features-")  # noqa: RUF009 - it is frozen
    vertex_column: str | None = None
    time_column: str | None = None
    date_order: str | None = None


def joined(parts: list[Features]) -> Collection[FeatureRow]:
    """The rows of several files, in time order."""
    return parts[0] if len(parts) == 1 else _Joined(parts)


@dataclass(frozen=True)
class _Joined(Collection[FeatureRow]):
    parts: list[Features]

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def __contains__(self, row: object) -> bool:
        return any(row in part for part in self.parts)

    def __iter__(self) -> Iterator[FeatureRow]:
        return heapq.merge(*self.parts, key=lambda row: -np.inf if row.time is None else row.time)


def read_features(path: File, say: Say, options: FeatureOptions | None = None) -> Features:
    """Read the rows, in time order if they have times. An empty cell is left out, and text is a category."""
    options = options or FeatureOptions()
    key = replace(VERTEX, chosen=options.vertex_column, prefix="features-")
    table = open_table(path, options.layout, [key], numeric=True)
    time = table.find(KNOWN_AT.choose(options.time_column))
    vertex = table.find(key)
    if vertex is None:
        vertex = int(time == 0)
    others = [at for at in range(table.width) if at not in (vertex, time) and not table.is_unnamed(at)]
    if not others:
        raise InputError(f"{table.name} has no column of features beside {table.column_name(vertex)}")
    pair = [table.find(column) for column in (FEATURE, VALUE)] if len(others) == 2 else []
    rows = table.read(vertex, time, *others)
    times = None if time is None else _times(rows, time, options.date_order)
    ids = rows.texts(vertex, "vertex")
    if pair and pair[0] is not None and pair[1] is not None:
        form, features = "long", _long(rows, ids, times, pair[0], pair[1], say)
    else:
        form, features = "wide", _wide(table, rows, ids, times, others, say)
    kinds = sum(features.is_category)
    distinct = len(set(features.vertices))
    say(f"{table.name}: {table.describe({'vertex': vertex, 'time': time})}")
    say(
        f"{table.name}: a {form} table of {count(len(features.names), 'feature')} ({len(features.names) - kinds:,} "
        f"numeric, {kinds:,} categorical) for {count(distinct, 'vertex')}"
    )
    if time is None and distinct < len(features):
        repeats = count(len(features) - distinct, "row")
        say(f"warning: {table.name}: {repeats} for a vertex already listed; where two give a value, the later counts")
    return features


def _times(rows: Rows, column: int, order: str | None) -> Floats:
    """A row without a time was always known."""
    dated = lengths(rows.cells[column]) > 0
    times = np.full(len(rows), -np.inf)
    try:
        times[dated] = read_times(rows.where(dated), column, order)
    except InputError as error:
        raise InputError(f"{error}; if the column is a feature, pass --features-time-column none") from None
    return times


def _wide(table: Table, rows: Rows, ids: pa.Array, times: Floats | None, columns: list[int], say: Say) -> Features:
    names = [table.header[at] if table.header else str(at + 1) for at in columns]
    if len(set(names)) < len(names):
        twice = next(name for at, name in enumerate(names) if name in names[:at])
        raise InputError(f"{table.name}: two columns are called {brief(twice)}; rename one")
    commas = decimal_commas(rows.cells[at] for at in columns)
    categories: list[str] = []
    values = np.empty((len(rows), len(columns)))
    is_category = []
    for place, (at, name) in enumerate(zip(columns, names, strict=True)):
        if table.is_text(at):
            values[:, place], category = _categories(rows, at, categories), True
        else:
            values[:, place], category = _values(rows, at, name, commas, categories, say)
        is_category.append(category)
    if times is not None:
        order = times.argsort(kind="stable")
        ids, times, values = taken(ids, order), times[order], values[order]
    there = ~np.isnan(values)
    starts = np.concatenate(([0], there.sum(axis=1).cumsum()))
    places = np.broadcast_to(np.arange(len(columns), dtype=np.int32), there.shape)[there]
    return Features(ids.to_pylist(), times, starts, places, values[there], names, is_category, categories)


def _long(rows: Rows, ids: pa.Array, times: Floats | None, feature: int, value: int, say: Say) -> Features:
    columns, names = coded(rows.texts(feature, "feature"))
    cells, categories = rows.cells[value], list[str]()
    commas, is_category = decimal_commas([cells]), [False] * len(names)
    try:
        values = _numbers(cells, commas)
        doubtful = np.unique(columns[np.isinf(values)]).tolist()
    except BadNumberError:
        values, doubtful = np.empty(len(rows)), list(range(len(names)))
    by_name = columns.argsort(kind="stable")
    bounds = np.searchsorted(columns[by_name], np.arange(len(names) + 1))
    for column in doubtful:
        own = by_name[bounds[column] : bounds[column + 1]]
        part = Rows(rows.locate, rows.lines[own], {value: taken(cells, own)})
        values[own], is_category[column] = _values(part, value, names[column], commas, categories, say)

    slots, vertices = coded(ids)
    order = np.lexsort([slots] if times is None else [slots, times])
    fresh = np.diff(slots[order], prepend=-1) != 0
    if times is not None:
        fresh[1:] |= times[order][1:] != times[order][:-1]
    firsts, there = order[fresh], ~np.isnan(values[order])
    starts = np.concatenate(([0], there.cumsum()))[np.append(np.flatnonzero(fresh), len(order))]
    listed, kept = [vertices[slot] for slot in slots[firsts].tolist()], order[there]
    times = None if times is None else times[firsts]
    return Features(listed, times, starts, columns[kept], values[kept], names, is_category, categories)


def _values(rows: Rows, at: int, name: str, commas: bool, categories: list[str], say: Say) -> tuple[Floats, bool]:
    """One feature's numbers, or else its positions in `categories`, which grows. NaN stands for a missing value."""
    cells = rows.cells[at]
    try:
        values = _numbers(cells, commas)
    except BadNumberError as fault:
        cell = rows.cell(fault.at, at)
        values, texts = _categories(rows, at, categories), pc.unique(cells).to_pylist()
        words = [text for text in texts if text and not text.lstrip("+-.")[:1].isdigit()]
        if "ambiguous" in str(fault) and not words:
            raise rows.error(
                fault.at, f"{brief(name)} {brief(cell)} {fault}; save it without thousands marks"
            ) from None
        if 0 < 4 * len(words) < len(texts):
            say(f"warning: {rows.place(fault.at)}: {brief(name)} is a category, for {examples(words)}")
        return values, True
    for row in np.flatnonzero(np.isinf(values))[:1]:
        raise rows.error(row, f"{brief(name)} {brief(rows.cell(row, at))} is not finite; leave the cell empty")
    return values, False


def _categories(rows: Rows, at: int, categories: list[str]) -> Floats:
    codes, texts = coded(rows.texts(at, "category", may_be_empty=True))
    categories += texts
    return np.where(lengths(rows.cells[at]) > 0, codes + (len(categories) - len(texts)), np.nan)


def _numbers(cells: pa.Array, commas: bool) -> Floats:
    there = np.flatnonzero(~among(pc.ascii_lower(cells), _MISSING))
    values = np.full(len(cells), np.nan)
    try:
        values[there] = numbers(taken(cells, there), commas)
    except BadNumberError as fault:
        raise BadNumberError(int(there[fault.at]), str(fault)) from None
    return values
