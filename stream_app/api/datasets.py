"""A caller's tables as one dataset. A frame or a list is read by the very rules of a Parquet file."""

import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

from stream_app.api import frames
from stream_app.api.names import shown
from stream_app.errors import InputError
from stream_app.events import Settings
from stream_app.formats.datasets import read_dataset
from stream_app.graph.edges import Dataset

Table = Any  # a path, a data frame, a mapping by vertex, or rows

_COLUMNS = {"edges": ("source", "target", "weight", "time"), "labels": ("vertex", "label", "time")}


def dataset_of(edges: Table, labels: Table, features: Table, settings: Settings, timed: bool) -> Dataset:
    """Ids and labels become text. What the readers warn of is a Python warning."""
    said: list[str] = []
    with TemporaryDirectory() as folder:
        files = [
            _file(*named, Path(folder)) for named in (("edges", edges), ("labels", labels), ("features", features))
        ]
        try:
            dataset = read_dataset(
                *files,
                timed=timed or (None if settings.edge_lifetime else False),
                label_times=settings.reads_time,
                summed=settings.repeated_edges == "sum",
                say=said.append,
            )
        except InputError as error:
            raise InputError(_plain(str(error), folder)) from error
    for line in said:
        if line.startswith("warning: "):
            warnings.warn(_plain(line.removeprefix("warning: "), folder), stacklevel=3)
    return dataset


def _plain(message: str, folder: str) -> str:
    for what in ("edges", "labels", "features"):
        message = message.replace(str(Path(folder, f"{what}.parquet")), f"the {what}")
    return message


def _file(what: str, table: Table, folder: Path) -> str | os.PathLike[str] | None:
    from pyarrow.parquet import write_table

    if table is None or isinstance(table, str | os.PathLike):
        return table
    try:
        write_table(_arrow(what, table), path := folder / f"{what}.parquet")
    except (pa.ArrowException, TypeError, OverflowError) as error:
        raise InputError(f"the {what} do not make a table with one type to a column: {shown(str(error))}") from error
    return path


def _arrow(what: str, table: Table) -> pa.Table:
    if (frame := frames.frame_of(table, keyed=what != "edges")) is not None:
        return frame.to_arrow().select(frame.columns).replace_schema_metadata()
    if hasattr(table, "adj"):
        table = table.edges(data="weight", default=1.0)
    if isinstance(table, Mapping) and what == "features":
        held = dict.fromkeys(name for values in table.values() for name in values)
        return pa.table({"vertex": list(table)} | {str(n): [values.get(n) for values in table.values()] for n in held})
    rows = (
        [tuple(row) for row in (table.items() if isinstance(table, Mapping) else table)]
        if isinstance(table, Iterable)
        else []
    )
    widths, names = {len(row) for row in rows}, _COLUMNS.get(what, ())
    if len(widths) != 1 or not 2 <= min(widths) <= len(names):
        rows_of = f", or rows of one length with {', '.join(names)}" if names else ", or a mapping by vertex"
        raise InputError(f"{shown(table)} cannot be the {what}; give a path, a data frame{rows_of}")
    return pa.table(dict(zip(names, map(list, zip(*rows, strict=True)), strict=False)))
