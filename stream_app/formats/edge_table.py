"""Read an edge list: one edge a row."""

from array import array

import numpy as np
import pyarrow as pa

from stream_app.errors import InputError
from stream_app.formats.columns import SOURCE, TARGET, TIME, WEIGHT
from stream_app.formats.listing import GraphOptions, Listing
from stream_app.formats.rows import Rows
from stream_app.formats.source import File
from stream_app.formats.table import Table
from stream_app.formats.times import read_times
from stream_app.formats.weights import bad_weight
from stream_app.graph.edges import EdgeList, unit_weights


def read_edge_table(path: File, options: GraphOptions) -> Listing:
    """Read the rows into arrays, keeping one Python object for each vertex and none for an edge."""
    table = Table(path, options.layout, [SOURCE.choose(options.source_column), TARGET.choose(options.target_column)])
    source, target, weight, time = _columns(table, options)
    index: dict[str, int] = {}
    ends, lines, weights, times = array("i"), array("I"), array("d"), []
    for number, row in table.rows(source, target, weight, time):
        for vertex in row[source], row[target]:
            slot = index.get(vertex)
            if slot is None:
                slot = index[table.text(number, vertex, "vertex")] = len(index)
            ends.append(slot)
        lines.append(number)
        if weight is not None:
            try:
                weights.append(table.number(row[weight]))
            except ValueError as fault:
                raise table.error(number, bad_weight(row[source], row[target], row[weight], str(fault))) from None
        if time is not None:
            times.append(row[time])
    slots = np.asarray(ends)
    first_ends = [index[cell] for at, cell in enumerate(table.first_row) if at in (source, target) and cell in index]
    table.confirm_start(any((slots[0 if table.header else 2 :] == slot).any() for slot in first_ends))
    values = unit_weights(len(slots) // 2) if weight is None else np.asarray(weights)
    name = table.name
    return Listing(
        EdgeList(list(index), slots[0::2].copy(), slots[1::2].copy(), values),
        table.describe({"source": source, "target": target, "weight": weight, "time": time}),
        lambda at: f"{name} line {lines[at]}",
        weights="ignored" if weight is None else "similarities",
        times=None
        if time is None
        else read_times(
            Rows(f"{name} line", np.asarray(lines), {0: pa.array(times, pa.large_string())}), 0, options.date_order
        ),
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
