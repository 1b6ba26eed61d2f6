"""Read a label file: one vertex and its label a row, and perhaps when the label became known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from stream_app.errors import InputError
from stream_app.formats.arrow import among, coded
from stream_app.formats.columns import LABEL, LABELLED_AT, VERTEX
from stream_app.formats.layout import Layout
from stream_app.formats.source import File, Files, Say, each, name_of
from stream_app.formats.summary import count, examples
from stream_app.formats.table import open_table
from stream_app.formats.times import read_times
from stream_app.graph.arrays import Floats
from stream_app.graph.edges import Dataset, EdgeList

_NO_LABEL = ["na", "n/a", "#n/a", "<na>", "nan", "null", "none", "nil", "\\n", "?", "-", "missing", "undefined"]
_NO_LABEL += ["unknown", "unk", "unlabelled", "unlabeled", "unclassified", "unassigned", "not labelled", "tbd"]


@dataclass(frozen=True)
class LabelOptions:
    """How to read a label file. Its times are read only if `timed`, or if their column is chosen."""

    layout: Layout = Layout(prefix="labels-")  # noqa: RUF009 - it is frozen
    vertex_column: str | None = None
    label_column: str | None = None
    time_column: str | None = None
    timed: bool = False
    date_order: str | None = None
    unlabelled: Sequence[str] = ()


def read_labels(files: Files, edges: EdgeList | None, say: Say, options: LabelOptions | None = None) -> Dataset:
    """Pair a graph with its label rows."""
    return labelled(None if edges is None else Dataset(edges), files, say, options or LabelOptions())


def labelled(graph: Dataset | None, files: Files, say: Say, options: LabelOptions) -> Dataset:
    """Give a graph the label rows of some files, with their repeats, in their order or in that of their times.

    An empty label leaves its vertex unlabelled. A vertex that the graph lacks is added to it. With no graph, as for
    labels that follow one sent earlier, the dataset's is empty.
    """
    name, ids = name_of(files), [] if graph is None else graph.edges.ids
    read = [_read(path, ids, say, options) for path in each(files)]
    labels, times = [row for file in read for row in file.labels], None
    if timed := [file.times for file in read if file.times is not None]:
        if len(timed) < len(read):
            raise InputError(f"{name}: some of the files have times and some have none; give each a time column")
        order = (times := np.concatenate(timed)).argsort(kind="stable")
        labels, times = [labels[at] for at in order.tolist()], times[order]
    if graph is None:
        return Dataset(EdgeList.of(()), labels, label_times=times)
    vertices = [vertex for file in read for vertex in file.vertices]
    whole = graph.edges.with_vertices(vertices)
    if strangers := whole.ids[len(ids) :]:
        warn_of_strangers(name, strangers, len(set(vertices)), ids, "--vertex-column", say)
    return replace(graph, edges=whole, labels=labels, label_times=times)


class _File(NamedTuple):
    vertices: list[str]
    labels: list[tuple[str, str]]
    times: Floats | None


def _read(path: File, ids: list[str], say: Say, options: LabelOptions) -> _File:
    keys = [VERTEX.choose(options.vertex_column), LABEL.choose(options.label_column)]
    table = open_table(path, options.layout, keys)
    time = table.find(LABELLED_AT.choose(options.time_column)) if options.timed or options.time_column else None
    vertex, label = table.find_keys([time, *LABELLED_AT.matches(table.header or [])] if table.width > 2 else ())
    time = None if time in (vertex, label) else time
    rows = table.read(vertex, label, time)
    vertices = rows.texts(vertex, "vertex").to_pylist()
    cells, first = rows.texts(label, "label", may_be_empty=True), [*table.first_row, *[""] * table.width]
    recurs = bool(first[label]) and among(cells[0 if table.header else 1 :], [first[label]]).any()
    table.confirm_start(bool(recurs) or first[vertex] in ids)

    given = ~among(cells, ["", *options.unlabelled])
    rows = rows.where(given)
    codes, classes = coded(rows.cells[label])
    labels = list(zip(compress(vertices, given.tolist()), map(classes.__getitem__, codes.tolist()), strict=True))
    try:
        times = None if time is None else read_times(rows, time, options.date_order)
    except InputError as error:
        raise InputError(f"{error}; to ignore the column, pass --labels-time-column none") from None

    say(f"{table.name}: {table.describe({'vertex': vertex, 'label': label, 'time': time})}")
    parts = [f"{count(len(labels), 'label')} in {count(len(classes), 'class')}"]
    if repeats := len(labels) - len(dict(labels)):
        parts.append(f"{count(repeats, 'row')} for a vertex already labelled")
    if empty := len(vertices) - len(labels):
        parts.append(f"{count(empty, 'row')} without a label")
    say(f"{table.name}: {'; '.join(parts)}")
    spare = table.width > 2 + (time is not None) and options.label_column is None
    warn_of_classes(table.name, classes, len(labels), "--label-column", say, spare)
    return _File(vertices, labels, times)


def warn_of_classes(name: str, classes: Sequence[str], labels: int, flag: str, say: Say, spare: bool) -> None:
    """Point out one class spelled two ways, a word for no label, and names taken for classes.

    `spare` says that another column could have been meant.
    """
    spellings: dict[str, list[str]] = {}
    for label in classes:
        spellings.setdefault(label.casefold().strip().removesuffix(".0"), []).append(label)
    if alike := next((group for group in spellings.values() if len(group) > 1), None):
        say(f"warning: {name}: labels are kept as written, so these are different classes: {examples(alike)}")
    if blanks := [label for key in _NO_LABEL for label in spellings.get(key, [])]:
        say(
            f"warning: {name}: {examples(blanks)} counts as a class; if it means no label, "
            f"pass --unlabelled {examples(blanks[:1])} or leave the cell empty"
        )
    if labels >= (3 if spare else 10) and len(classes) > 0.9 * labels:
        shared = "no two vertices share a label" if len(classes) == labels else "few vertices share a label"
        say(f"warning: {name}: {shared} ({examples(classes)}), so these may be names; {flag} picks another")


def warn_of_strangers(name: str, strangers: list[str], listed: int, ids: list[str], flag: str, say: Say) -> None:
    """Point out the ids, of so many that a file `listed`, that are not among the graph's."""
    if strangers and len(strangers) == listed:
        say(
            f"warning: {name}: none of its ids ({examples(strangers)}) matches a vertex of the graph "
            f"({examples(ids)}); ids are compared as text, so check their spelling and {flag}"
        )
    elif strangers:
        added = f"added {count(len(strangers), 'vertex')} without edges"
        say(f"warning: {name}: {added}, for ids that match no vertex of the graph: {examples(strangers)}")
