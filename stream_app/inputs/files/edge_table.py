"""Read an edge list: one edge a row."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.errors import InputError, brief
from stream_app.graph.arrays import Floats
from stream_app.graph.edges import EdgeList, unit_weights
from stream_app.inputs.files import edge_warnings
from stream_app.inputs.files.arrow import TEXT, from_texts, joined, lengths, matching
from stream_app.inputs.files.columns import AMOUNT, Column
from stream_app.inputs.files.columns_in_memory import Source
from stream_app.inputs.files.delimited import Delimited
from stream_app.inputs.files.details import (
    Found,
    is_required,
    read_details,
    wanted_columns,
)
from stream_app.inputs.files.edge_columns import end_keys, find_edge_columns
from stream_app.inputs.files.listing import GraphOptions, Listing, check_size
from stream_app.inputs.files.neo4j import is_export, read_export
from stream_app.inputs.files.numbering import Numbering
from stream_app.inputs.files.rows import BadNumberError, Rows, decimal_commas, numbers
from stream_app.inputs.files.summary import count
from stream_app.inputs.files.table import Table, open_table
from stream_app.inputs.files.weights import bad_weight

_SPARE = 8  # so many unused columns are also read, to see whether the file has decimal commas
# The numbers of the extra columns that hold the values taken from networkx's dictionaries.
_IN_DICT_WEIGHT = -1
_FIRST_IN_DICT_DETAIL = -2


def read_edge_table(path: Source, options: GraphOptions) -> Listing:
    """Read the rows into arrays, keeping one Python object for each vertex and none for an edge."""
    keys = end_keys(options)
    table = open_table(path, options.layout, keys)
    if is_export(table):
        return read_export(table, options)
    if options.label_attribute is not None or options.id_attribute is not None:
        raise InputError(
            f"{table.name} has no vertex attributes; give its labels with --labels FILE"
        )
    if isinstance(table, Delimited) and table.has_dicts:
        return _with_dicts(table, options)
    warnings: list[str] = []
    columns = find_edge_columns(table, options, warnings)
    source = columns.source
    target = columns.target
    weight = columns.weight
    found = columns.found
    time = next((each.at for each in found if each.column.role == "time"), None)
    required = [each.at for each in found if is_required(each.column, options)]
    needed = [at for at in (source, target, weight, *required) if at is not None]
    optional = [at for at in columns.of_details if at not in needed]
    if isinstance(table, Delimited):
        optional += [at for at in range(table.width) if at not in (*needed, *optional)][:_SPARE]
    ends_are_guessed = table.header is None and not any(key.chosen for key in keys)
    weight_is_guessed = options.weight_column is None
    may_be_misread = ends_are_guessed and table.width > 2 and required in ([], [time])

    def blocks() -> Iterator[Rows]:
        skipped = 0
        for number, rows in enumerate(table.blocks(needed, optional)):
            if number == 0 and may_be_misread:
                warnings.extend(
                    edge_warnings.about_columns(table.name, rows, weight, time, weight_is_guessed)
                )
            complete = with_both_ends(rows, source, target, options)
            skipped += len(rows) - len(complete)
            yield complete
        if skipped:
            warnings.append(f"skipped {count(skipped, 'row')} with an empty end")

    edges, where, detail_rows, ids = _gather(
        table, blocks(), (source, target, weight), columns.of_details, options
    )
    details = columns.details(detail_rows, options)
    recurs = _first_row_recurs(table, (source, target), edges, ids)
    table.confirm_start(recurs)
    if isinstance(table, Delimited):
        warnings += edge_warnings.about_first_rows(
            table, recurs, len(edges.sources), options.layout.header
        )
    return Listing(
        replace(edges, interactions=details.interactions),
        table.describe({"source": source, "target": target, "weight": weight, **details.roles}),
        where,
        weights="ignored" if weight is None else "similarities",
        times=details.times,
        warnings=[*warnings, *details.warnings, *edge_warnings.about_ids(ids)],
        source_kinds=details.source_kinds,
        target_kinds=details.target_kinds,
    )


def _first_row_recurs(
    table: Table, end_columns: tuple[int, int], edges: EdgeList, ids: pa.Array
) -> bool:
    """Whether a later edge has one of the first row's ends, which shows that row to be data."""
    first_ends = [table.first_row[at] for at in end_columns if at < len(table.first_row)]
    later = slice(0 if table.header else 1, None)
    for cell in from_texts(first_ends):
        vertex = pc.index(ids, cell).as_py()
        if vertex >= 0 and (vertex in edges.sources[later] or vertex in edges.targets[later]):
            return True
    return False


def with_both_ends(rows: Rows, source: int, target: int, options: GraphOptions) -> Rows:
    """Refuse a row that has an empty end, or skip it if the options say so."""
    complete = (lengths(rows.cells[source]) > 0) & (lengths(rows.cells[target]) > 0)
    if complete.all():
        return rows
    if not options.skip_empty_ends:
        fix = "fill it in or remove the row, or pass --skip-empty-ends"
        raise rows.error(int(complete.argmin()), f"the vertex is empty; {fix}")
    return rows.where(complete)


def _gather(
    table: Table,
    blocks: Iterator[Rows],
    columns: tuple[int, int, int | None],
    detail_columns: list[int],
    options: GraphOptions,
) -> tuple[EdgeList, Callable[[int], str], Rows, pa.Array]:
    """The edges, a function that gives the place of each, the cells of the details, and the ids."""
    source, target, weight = columns
    numbering = Numbering()
    listed = 0
    commas = False
    weights = [np.empty(0)]
    detail_cells: dict[int, list[pa.Array]] = {at: [] for at in detail_columns}
    # An edge's line is its position plus an offset, which changes only after a skipped line. So
    # only those jumps are kept: the position of each, and the offset from there on.
    jumps = [np.empty((2, 0), np.int64)]
    for rows in blocks:
        numbering.add_pairs(rows.texts(source, "vertex"), rows.texts(target, "vertex"))
        if weight is not None:
            others = (cells for at, cells in rows.cells.items() if at not in (source, target))
            commas = commas or (not listed and decimal_commas(others))
            weights.append(_weights(rows, source, target, weight, commas))
        for at, cells in detail_cells.items():
            cells.append(rows.cells[at])
        offsets = rows.lines - np.arange(listed, listed + len(rows))
        changed = np.flatnonzero(np.diff(offsets, prepend=-1))
        jumps.append(np.stack((listed + changed, offsets[changed])))
        listed += len(rows)
        # The count is halved, because the file may list each edge in both directions.
        check_size(table.name, len(numbering.distinct), listed // 2, options, "has over")
    jump_positions, jump_offsets = np.concatenate(jumps, axis=1)

    def line(at: "int | np.ndarray") -> np.ndarray:
        last_jump = np.searchsorted(jump_positions, at, "right") - 1
        return np.asarray(at + jump_offsets[last_jump])

    sources, targets = numbering.pairs()
    values = unit_weights(listed) if weight is None else np.concatenate(weights)
    edges = EdgeList(numbering.distinct.to_pylist(), sources, targets, values)
    lines = line(np.arange(listed)) if detail_cells else np.broadcast_to(0, listed)
    cells_by_column = {at: joined(cells) for at, cells in detail_cells.items()}
    detail_rows = Rows(table.locate, lines, cells_by_column)
    return edges, lambda at: table.locate(int(line(at))), detail_rows, numbering.distinct


def _weights(rows: Rows, source: int, target: int, weight: int, commas: bool) -> Floats:
    try:
        return numbers(rows.cells[weight], commas)
    except BadNumberError as fault:
        row = fault.at
        message = bad_weight(
            rows.cell(row, source), rows.cell(row, target), rows.cell(row, weight), str(fault)
        )
        raise rows.error(row, message) from None


def _with_dicts(table: Table, options: GraphOptions) -> Listing:
    """networkx's own edge list. An edge without a weight has a weight of 1."""
    weight = None if options.weights == "ignored" else options.weight_column or "weight"
    found = [
        Found(column, _FIRST_IN_DICT_DETAIL - number, _dict_key(column))
        for number, column in enumerate(wanted_columns(options))
        if column.chosen or column.usual
    ]
    present: set[int] = set()  # the details that some edge has
    weighted = False

    def blocks() -> Iterator[Rows]:
        nonlocal weighted
        for rows in table.blocks([0, 1, 2]):
            whole = matching(rows.cells[2], r"(?s)^\{.*\}$")
            if not whole.all():
                fix = "if ids hold the separator, write the file with another delimiter"
                raise rows.error(int(whole.argmin()), f"expected two ids and then {{…}}; {fix}")
            if weight is not None:
                values = _entries(rows.cells[2], weight)
                weighted |= values.null_count < len(values)
                rows.cells[_IN_DICT_WEIGHT] = pc.coalesce(values, from_texts(["1"])[0])
            has_entries = (lengths(rows.cells[2]) > len("{}")).any()
            for each in found:
                values = pa.nulls(len(rows), TEXT)
                if has_entries:
                    values = _entries(rows.cells[2], each.name)
                if values.null_count < len(values):
                    present.add(each.at)
                rows.cells[each.at] = pc.coalesce(values, from_texts([""])[0])
            yield rows

    columns = 0, 1, _IN_DICT_WEIGHT if weight else None
    edges, where, detail_rows, ids = _gather(
        table, blocks(), columns, [each.at for each in found], options
    )
    if options.weight_column and weight and not weighted:
        raise InputError(f"{table.name}: no edge has the attribute {brief(weight)}")
    for each in found:
        is_needed = each.column.chosen or (each.column.role == "time" and options.timed)
        if is_needed and each.at not in present:
            raise InputError(f"{table.name}: no edge has the attribute {brief(each.name)}")
    found = [each for each in found if each.at in present]
    # networkx writes the ends of an undirected edge in either order, and does not say which it is.
    details = read_details(detail_rows, found, options, declared=False)
    how = "a networkx edge list"
    if weight and weighted:
        how += f", weight = {brief(weight)}"
    return Listing(
        replace(edges, interactions=details.interactions),
        how,
        where,
        weights="similarities" if weighted else "ignored",
        times=details.times,
        warnings=[*details.warnings, *edge_warnings.about_ids(ids)],
        source_kinds=details.source_kinds,
        target_kinds=details.target_kinds,
    )


def _dict_key(column: Column) -> str:
    """The one key under which a detail is looked for."""
    usual = "amount" if column is AMOUNT else column.role.replace(" ", "_")
    return column.chosen or usual


def _entries(dicts: pa.Array, key: str) -> pa.Array:
    """One key's value in each dictionary, or a null where it lacks the key.

    The dictionaries are as Python prints them, so a value may be `2`, `'2'` or `np.float64(2.0)`.
    """
    pattern = rf"""[{{ ]['"]{re.escape(key)}['"]: *(?:[\w.]+\()?['"]?(?P<value>[^,'"}})]*)"""
    return pc.struct_field(pc.extract_regex(dicts, pattern), "value")
