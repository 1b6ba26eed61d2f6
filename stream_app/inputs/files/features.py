"""Read vertices' features from a table.

A *wide* table has a column for each feature. A *long* one has a vertex, a feature and a value on
each row.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.errors import InputError, brief
from stream_app.graph.arrays import Floats
from stream_app.inputs.files.arrow import among, coded, lengths, matching, taken
from stream_app.inputs.files.columns import FEATURE, KNOWN_AT, LABEL, LABELLED_AT, VALUE, VERTEX
from stream_app.inputs.files.columns_in_memory import Source
from stream_app.inputs.files.feature_table import FeatureTable
from stream_app.inputs.files.layout import Layout
from stream_app.inputs.files.quantities import (
    MISSING,
    has_unit,
    quantities,
    thousands_mark,
    vectors,
)
from stream_app.inputs.files.rows import BadNumberError, Rows, decimal_commas
from stream_app.inputs.files.source import Say
from stream_app.inputs.files.summary import count, examples
from stream_app.inputs.files.table import Table, open_table
from stream_app.inputs.files.time_columns import TimeSearch, find_time, holds_dates
from stream_app.inputs.files.times import read_given_times
from stream_app.inputs.files.vertex_columns import find_vertex, names_a_sum, refuse_measurements


@dataclass(frozen=True)
class FeatureOptions:
    """How to read a file of features. A column is a name, or a number from 1.

    `score` names a feature to rank by, which is kept however closely it follows the labels. If
    `timed`, the rows are merged by time with others.
    """

    layout: Layout = Layout(prefix="features-")  # noqa: RUF009 - it is frozen
    vertex_column: str | None = None
    time_column: str | None = None
    date_order: str | None = None
    score: str | None = None
    timed: bool = False


def read_features(
    source: Source, say: Say, options: FeatureOptions | None = None, ids: Collection[str] = ()
) -> FeatureTable:
    """Read the rows, in time order if they have times. `ids` are the vertices known so far.

    Numbers and dates are quantities, and other text is a category.
    """
    options = options or FeatureOptions()
    key = replace(VERTEX, chosen=options.vertex_column, prefix="features-")
    table = open_table(source, options.layout, [key], numeric=True)
    rows = table.read(*range(table.width))
    time_key = KNOWN_AT.choose(options.time_column)
    search = find_time(table, rows.cells, time_key, table.find(time_key), [table.find(key)])
    if table.width == 2 and table.find(time_key) is None:  # its one column of dates is a feature
        search = TimeSearch(None, [], search.dates)
    vertex = find_vertex(table, rows.cells, key, ids, taken=[*search.places, *search.dates]) or 0
    others = [
        at
        for at in range(table.width)
        if at not in (vertex, *search.places) and not table.is_unnamed(at)
    ]
    if not others:
        raise InputError(
            f"{table.name} has no column of features beside {table.column_name(vertex)}"
        )
    refuse_measurements(table, vertex, rows.cells[vertex], key, ids)
    rows = _without_totals(rows, vertex, ids, say)
    vertices = rows.texts(vertex, "vertex")
    if options.timed or len(pc.unique(vertices)) < len(vertices):
        header = table.header or []
        of_labels = LABELLED_AT.matches(header) if LABEL.matches(header) else []  # left out later
        candidates = [at for at in search.candidates if at not in (vertex, *of_labels)]
        search._replace(candidates=candidates).refuse_to_guess(table, time_key)
    time = None
    times = None
    if search.found is not None:
        time = search.found.at
        times = _times(search.found.joined(rows), time, options.date_order)
    long_columns = _long_columns(table, rows, vertex, times, others)
    if long_columns is None:
        form = "wide"
        features = _read_wide(table, rows, vertex, times, others, options.date_order, say)
    else:
        form = "long"
        features = _read_long(rows, vertex, times, long_columns, options.date_order, say)
    categorical = sum(features.is_category)
    numeric = len(features.names) - categorical
    distinct = len(set(features.vertices))
    say(f"{table.name}: {table.describe({'vertex': vertex, 'time': time})}")
    say(
        f"{table.name}: a {form} table of {count(len(features.names), 'feature')} "
        f"({numeric:,} numeric, {categorical:,} categorical) for {count(distinct, 'vertex')}"
    )
    if time is None and distinct < len(features):
        repeats = count(len(features) - distinct, "row")
        say(
            f"warning: {table.name}: {repeats} for a vertex already listed; "
            "where two give a value, the later counts"
        )
        return features.without_gaps()
    return features


def _without_totals(rows: Rows, vertex: int, ids: Collection[str], say: Say) -> Rows:
    """The rows, less a last one that sums the others and names no vertex of the graph."""
    last = rows.cell(-1, vertex) if len(rows) else ""
    if not ids or not names_a_sum(last) or last in ids:
        return rows
    say(f"{rows.place(-1)}: skipped the row of totals")
    return rows.where(np.arange(len(rows) - 1))


def _times(rows: Rows, column: int, order: str | None) -> Floats:
    """The rows' times. One without a time has −∞, since it was always known."""
    try:
        times = read_given_times(rows, column, order)
    except InputError as error:
        raise InputError(
            f"{error}; if the column is a feature, pass --features-time-column none"
        ) from None
    return np.nan_to_num(times, nan=-np.inf)


def _long_columns(
    table: Table, rows: Rows, vertex: int, times: Floats | None, others: list[int]
) -> tuple[int, int] | None:
    """The columns of the features' names and values, if the table is long.

    Its header may say so. Or else each vertex has several rows at a time, each with another name.
    """
    if len(others) != 2:
        return None
    header = [table.column_name(at) for at in others]
    names, values = (
        replace(role, usual=(*role.usual, *role.likely)).matches(header)
        for role in (FEATURE, VALUE)
    )
    are_usual = bool(FEATURE.matches(header) and VALUE.matches(header))
    has_repeats = len(pc.unique(rows.cells[vertex])) < len(rows)
    if len(names) == len(values) == 1 and names != values and (are_usual or has_repeats):
        return others[names[0]], others[values[0]]
    name, value = others
    if not len(rows) or matching(rows.cells[name], r"^([-+.]?[0-9]|$)").any():
        return None
    keys = [coded(rows.cells[vertex])[0], *([] if times is None else [times])]
    row_count = np.unique(keys, axis=1).shape[1]
    entry_count = np.unique([*keys, coded(rows.cells[name])[0]], axis=1).shape[1]
    return (name, value) if entry_count == len(rows) >= 1.5 * row_count else None


class _Spelling(NamedTuple):
    """How a table writes its numbers and its dates."""

    commas: bool
    thousands: str | None
    date_order: str | None

    @classmethod
    def of(cls, columns: list[pa.Array], date_order: str | None) -> "_Spelling":
        with_comma = [cells for cells in columns if pc.any(pc.match_substring(cells, ",")).as_py()]
        return cls(decimal_commas(with_comma), thousands_mark(with_comma), date_order)


def _read_wide(
    table: Table,
    rows: Rows,
    vertex: int,
    times: Floats | None,
    columns: list[int],
    date_order: str | None,
    say: Say,
) -> FeatureTable:
    spelling = _Spelling.of([rows.cells[at] for at in columns], date_order)
    categories: list[str] = []
    names: list[str] = []
    is_category: list[bool] = []
    blocks = []
    for at in columns:
        name = table.header[at] if table.header else str(at + 1)
        cells = rows.cells[at]
        block = vectors(cells)
        if block is not None:
            names += [f"{name}[{place}]" for place in range(block.shape[1])]
            is_category += [False] * block.shape[1]
            blocks.append(np.where(np.isinf(block), np.nan, block))
            continue
        if table.is_text(at) and not (has_unit(cells) or _are_spelled_dates(cells)):
            block = _categories(rows, at, categories)
            category = True
        else:
            block, category = _values(rows, at, name, spelling, categories, say)
        names.append(name)
        is_category.append(category)
        blocks.append(block)
    if len(set(names)) < len(names):
        twice = next(name for at, name in enumerate(names) if name in names[:at])
        raise InputError(f"{table.name}: two columns are called {brief(twice)}; rename one")
    values = np.column_stack(blocks)
    order = np.arange(len(rows))
    if times is not None:
        order = times.argsort(kind="stable")
        times = times[order]
        values = values[order]
    return FeatureTable(
        vertices=taken(rows.cells[vertex], order).to_pylist(),
        times=times,
        starts=np.arange(len(rows) + 1) * len(names),
        columns=np.tile(np.arange(len(names), dtype=np.int32), len(rows)),
        values=values.ravel(),
        names=names,
        is_category=is_category,
        categories=categories,
        table_rows=order,
        vertex_column=vertex,
    )


def _read_long(
    rows: Rows,
    vertex: int,
    times: Floats | None,
    places: tuple[int, int],
    date_order: str | None,
    say: Say,
) -> FeatureTable:
    feature, value = places
    columns, names = coded(rows.texts(feature, "feature"))
    cells = rows.cells[value]
    categories: list[str] = []
    spelling = _Spelling.of([cells], date_order)
    is_category = [False] * len(names)

    # Read all the values at once. Where that fails, read each feature's values on their own.
    try:
        values = _finite_numbers(cells, spelling)
    except BadNumberError:
        values = np.empty(len(rows))
        by_name = columns.argsort(kind="stable")
        bounds = np.searchsorted(columns[by_name], np.arange(len(names) + 1))
        for column, name in enumerate(names):
            own = by_name[bounds[column] : bounds[column + 1]]
            part = Rows(rows.locate, rows.lines[own], {value: taken(cells, own)})
            values[own], is_category[column] = _values(part, value, name, spelling, categories, say)

    # Gather the entries of one vertex and one time into one row.
    slots, vertices = coded(rows.cells[vertex])
    order = np.lexsort([slots] if times is None else [slots, times])
    begins_row = np.diff(slots[order], prepend=-1) != 0
    if times is not None:
        begins_row[1:] |= times[order][1:] != times[order][:-1]
    firsts = order[begins_row]
    return FeatureTable(
        vertices=[vertices[slot] for slot in slots[firsts].tolist()],
        times=None if times is None else times[firsts],
        starts=np.append(np.flatnonzero(begins_row), len(order)),
        columns=columns[order],
        values=values[order],
        names=names,
        is_category=is_category,
        categories=categories,
        table_rows=firsts,
        vertex_column=vertex,
    )


def _values(
    rows: Rows, at: int, name: str, spelling: _Spelling, categories: list[str], say: Say
) -> tuple[Floats, bool]:
    """One feature's values, and whether it is a category. NaN stands for a missing value.

    A category's texts are appended to `categories`, and its values are their positions there.
    """
    cells = rows.cells[at]
    try:
        return _finite_numbers(cells, spelling), False
    except BadNumberError as fault:
        if holds_dates(cells):
            return _dates(rows, at, spelling.date_order), False
        cell = rows.cell(fault.at, at)
        values = _categories(rows, at, categories)
        texts = pc.unique(cells).to_pylist()
        words = [text for text in texts if text and not text.lstrip("+-.")[:1].isdigit()]
        if "ambiguous" in str(fault) and not words:
            raise rows.error(
                fault.at, f"{brief(name)} {brief(cell)} {fault}; save it without thousands marks"
            ) from None
        if 0 < 4 * len(words) < len(texts):
            say(
                f"warning: {rows.place(fault.at)}: {brief(name)} is a category, "
                f"for {examples(words)}"
            )
        return values, True


def _are_spelled_dates(cells: pa.Array) -> bool:
    return holds_dates(cells) and not matching(cells, "^[0-9]*$").all()


def _dates(rows: Rows, at: int, order: str | None) -> Floats:
    """Seconds since 1970."""
    given = ~among(pc.ascii_lower(rows.cells[at]), MISSING)
    values = np.full(len(rows), np.nan)
    column = Rows(rows.locate, rows.lines, {at: rows.cells[at]})
    values[given] = read_given_times(column.where(given), at, order)
    return values


def _categories(rows: Rows, at: int, categories: list[str]) -> Floats:
    codes, texts = coded(rows.texts(at, "category", may_be_empty=True))
    first_position = len(categories)
    categories += texts
    return np.where(lengths(rows.cells[at]) > 0, first_position + codes, np.nan)


def _finite_numbers(cells: pa.Array, spelling: _Spelling) -> Floats:
    """A column as numbers. An infinite one, as from a division by zero, is missing."""
    values = quantities(cells, spelling.commas, spelling.thousands)
    return np.where(np.isinf(values), np.nan, values)
