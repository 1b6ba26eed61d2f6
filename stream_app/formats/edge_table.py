"""Read an edge list: one edge a row."""

import re
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.errors import InputError, brief
from stream_app.formats import doubts
from stream_app.formats.arrow import from_texts, joined, matching
from stream_app.formats.columns import SOURCE, TARGET, TIME, WEIGHT
from stream_app.formats.delimited import Delimited
from stream_app.formats.listing import GraphOptions, Listing, check_size
from stream_app.formats.neo4j import is_export, read_export
from stream_app.formats.numbering import Numbering
from stream_app.formats.rows import BadNumberError, Rows, decimal_commas, numbers
from stream_app.formats.source import File
from stream_app.formats.table import Table, open_table
from stream_app.formats.times import read_times
from stream_app.formats.weights import bad_weight
from stream_app.graph.arrays import Floats
from stream_app.graph.edges import EdgeList, unit_weights

_SPARE = 8  # unused columns that are asked whether the file has decimal commas
_IN_DICT_WEIGHT, _IN_DICT_TIME = -1, -2


def read_edge_table(path: File, options: GraphOptions) -> Listing:
    """Read the rows into arrays, keeping one Python object for each vertex and none for an edge."""
    keys = [SOURCE.choose(options.source_column), TARGET.choose(options.target_column)]
    table = open_table(path, options.layout, keys)
    if is_export(table):
        return read_export(table, options)
    if options.label_attribute is not None or options.id_attribute is not None:
        raise InputError(f"{table.name} has no vertex attributes; give its labels with --labels FILE")
    if isinstance(table, Delimited) and table.has_dicts:
        return _with_dicts(table, options)
    source, target, weight, time = _columns(table, options)
    needed = [at for at in (source, target, weight, time) if at is not None]
    spare = [at for at in range(table.width) if at not in needed][:_SPARE] if isinstance(table, Delimited) else []
    warnings: list[str] = []

    def blocks() -> Iterator[Rows]:
        for number, rows in enumerate(table.blocks(needed, spare)):
            if not number and table.header is None and table.width > 2 and not any(key.chosen for key in keys):
                warnings.extend(doubts.of_columns(table.name, rows, weight, time, options.weight_column is None))
            yield rows

    edges, where, times, ids = _gather(table, blocks(), (source, target, weight, time), options)
    first = [table.first_row[at] for at in (source, target) if at < len(table.first_row)]
    below = slice(0 if table.header else 1, None)
    slots = [pc.index(ids, cell).as_py() for cell in from_texts(first)]
    recurs = any((ends[below] == slot).any() for slot in slots if slot >= 0 for ends in (edges.sources, edges.targets))
    table.confirm_start(recurs)
    if isinstance(table, Delimited):
        warnings += doubts.of_start(table, recurs, len(edges.sources), options.layout.header)
    return Listing(
        edges,
        table.describe({"source": source, "target": target, "weight": weight, "time": time}),
        where,
        weights="ignored" if weight is None else "similarities",
        times=times,
        warnings=[*warnings, *doubts.of_ids(ids)],
    )


def _columns(table: Table, options: GraphOptions) -> tuple[int, int, int | None, int | None]:
    """Find the source, target, weight and time. Without a header, a third column is the weight."""
    weighted = options.weights != "ignored"
    weight_column, time_column = WEIGHT.choose(options.weight_column), TIME.choose(options.time_column)
    weight = table.find(weight_column) if weighted else None
    time = table.find(time_column) if options.timed is not False or options.time_column else None
    named = [at for column in (WEIGHT, TIME) for at in column.matches(table.header or [])]
    source, target = table.find_keys([weight, time, *named])
    if options.timed and time is None:
        raise InputError(f"{table.name}: no column is called time, timestamp or date; pass --time-column")
    if weighted and weight is None and table.header is None and table.width > 2 and 2 not in (source, target, time):
        weight = 2
    return source, target, weight, None if options.timed is False else time


def _gather(
    table: Table, blocks: Iterator[Rows], columns: tuple[int, int, int | None, int | None], options: GraphOptions
) -> tuple[EdgeList, Callable[[int], str], Floats | None, pa.Array]:
    """The edges, a function that gives the place of each, their times, and their ids."""
    source, target, weight, time = columns
    numbering, listed, commas = Numbering(), 0, False
    weights, times = [np.empty(0)], list[pa.Array]()
    jumps = [np.empty((2, 0), np.int64)]  # the rows that are not on the line after the last, and how far ahead they are
    for rows in blocks:
        numbering.add_pairs(rows.texts(source, "vertex"), rows.texts(target, "vertex"))
        if weight is not None:
            others = (cells for at, cells in rows.cells.items() if at not in (source, target))
            commas = commas or (not listed and decimal_commas(others))
            weights.append(_weights(rows, source, target, weight, commas))
        if time is not None:
            times.append(rows.cells[time])
        ahead = rows.lines - np.arange(listed, listed + len(rows))
        at = np.flatnonzero(np.diff(ahead, prepend=-1))
        jumps.append(np.stack((at + listed, ahead[at])))
        listed += len(rows)
        check_size(table.name, len(numbering.distinct), listed // 2, options, "has over")  # it may list both directions
    starts, aheads = np.concatenate(jumps, axis=1)

    def line(at: "int | np.ndarray") -> np.ndarray:
        return np.asarray(at + aheads[np.searchsorted(starts, at, "right") - 1])

    sources, targets = numbering.pairs()
    values = unit_weights(listed) if weight is None else np.concatenate(weights)
    moments = None
    if time is not None:
        moments = read_times(Rows(table.locate, line(np.arange(listed)), {0: joined(times)}), 0, options.date_order)
    edges = EdgeList(numbering.distinct.to_pylist(), sources, targets, values)
    return edges, lambda at: table.locate(int(line(at))), moments, numbering.distinct


def _weights(rows: Rows, source: int, target: int, weight: int, commas: bool) -> Floats:
    try:
        return numbers(rows.cells[weight], commas)
    except BadNumberError as fault:
        cells = (rows.cell(fault.at, column) for column in (source, target, weight))
        raise rows.error(fault.at, bad_weight(*cells, fault=str(fault))) from None  # type: ignore[misc]


def _with_dicts(table: Table, options: GraphOptions) -> Listing:
    """networkx's own edge list. An edge without a weight has a weight of 1."""
    weight = None if options.weights == "ignored" else options.weight_column or "weight"
    time = None if options.timed is False else options.time_column or ("time" if options.timed else None)
    weighted = False

    def blocks() -> Iterator[Rows]:
        nonlocal weighted
        for rows in table.blocks([0, 1, 2]):
            if not (whole := matching(rows.cells[2], r"(?s)^\{.*\}$")).all():
                fix = "if ids hold the separator, write the file with another delimiter"
                raise rows.error(int(whole.argmin()), f"expected two ids and then {{…}}; {fix}")
            if weight is not None:
                values = _entries(rows.cells[2], weight)
                weighted |= values.null_count < len(values)
                rows.cells[_IN_DICT_WEIGHT] = pc.coalesce(values, from_texts(["1"])[0])
            if time is not None:
                rows.cells[_IN_DICT_TIME] = pc.coalesce(_entries(rows.cells[2], time), from_texts([""])[0])
            yield rows

    columns = 0, 1, _IN_DICT_WEIGHT if weight else None, _IN_DICT_TIME if time else None
    edges, where, times, ids = _gather(table, blocks(), columns, options)
    if options.weight_column and weight and not weighted:
        raise InputError(f"{table.name}: no edge has the attribute {brief(weight)}")
    how = "a networkx edge list" + f", weight = {brief(weight or '')}" * weighted
    meaning = "similarities" if weighted else "ignored"
    return Listing(edges, how, where, meaning, times=times, warnings=list(doubts.of_ids(ids)))  # type: ignore[arg-type]


def _entries(dicts: pa.Array, key: str) -> pa.Array:
    """One key's values, or nulls, from dictionaries as Python prints them: `2`, `'2'` or `np.float64(2.0)`."""
    pattern = rf"""[{{ ]['"]{re.escape(key)}['"]: *(?:[\w.]+\()?['"]?(?P<value>[^,'"}})]*)"""
    return pc.struct_field(pc.extract_regex(dicts, pattern), "value")
