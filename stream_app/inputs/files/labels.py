"""Read a label file: one vertex and its label a row, and perhaps when the label became known."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from stream_app.errors import InputError, brief
from stream_app.events.times import NUMBER
from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.edges import Dataset, EdgeList
from stream_app.inputs.files.arrow import among, coded, from_texts, taken
from stream_app.inputs.files.columns import LABEL, LABELLED_AT, VERTEX, Column
from stream_app.inputs.files.columns_in_memory import Source, Sources
from stream_app.inputs.files.layout import Layout
from stream_app.inputs.files.rows import Rows
from stream_app.inputs.files.source import Files, Say, each, name_of
from stream_app.inputs.files.summary import count, examples
from stream_app.inputs.files.table import Table, open_table
from stream_app.inputs.files.time_columns import TimeSearch, find_time
from stream_app.inputs.files.times import read_given_times, read_times, time_order
from stream_app.inputs.files.vertex_columns import find_vertex, is_named_like_ids

_OF_CASES = -1  # the number of the column of labels that a list of cases is given
# Words that probably mean that a vertex has no label.
_NO_LABEL = [
    "na",
    "n/a",
    "#n/a",
    "<na>",
    "nan",
    "null",
    "none",
    "nil",
    "\\n",
    "?",
    "-",
    "missing",
    "undefined",
    "unknown",
    "unk",
    "unlabelled",
    "unlabeled",
    "unclassified",
    "unassigned",
    "not labelled",
    "tbd",
]


@dataclass(frozen=True)
class LabelOptions:
    """How to read a label file.

    If `timed`, its rows are merged by time with others, and none may lack one
    unless it `may_lack_times`.

    With `positive`, a new class must differ from it, from the `known_classes` and from the others
    by more than letter case or surrounding space.
    """

    layout: Layout = Layout(prefix="labels-")  # noqa: RUF009 - it is frozen
    vertex_column: str | None = None
    label_column: str | None = None
    time_column: str | None = None
    timed: bool = False
    may_lack_times: bool = False
    date_order: str | None = None
    unlabelled: Sequence[str] = ()
    positive: str | None = None
    known_classes: Sequence[str] = ()


def read_labels(
    files: Files, edges: EdgeList | None, say: Say, options: LabelOptions | None = None
) -> Dataset:
    """Pair a graph with its label rows."""
    return labelled(
        None if edges is None else Dataset(edges), files, say, options or LabelOptions()
    )


def labelled(graph: Dataset | None, files: Sources, say: Say, options: LabelOptions) -> Dataset:
    """Give a graph the label rows of some files, repeats included, in file order or in time order.

    An empty label leaves its vertex unlabelled. A vertex that the graph lacks is added to it. With
    no graph, as when the graph was sent earlier, the dataset has no vertices.
    """
    name = name_of(files)
    ids = [] if graph is None else graph.edges.ids
    read: list[_LabelFile] = []
    for path in each(files):
        file = _read(path, ids, say, options)
        read.append(file)
        options = replace(options, known_classes=[*options.known_classes, *file.classes])
    labels = [row for file in read for row in file.labels]
    headers = [header for file in read for header in file.headers]
    times = None
    if any(file.is_dated for file in read):
        if options.timed and not all(file.is_dated for file in read):
            raise InputError(
                f"{name}: some of the files have times and some have none; give each a time column"
            )
        times = np.concatenate([file.times for file in read])
        order = time_order(times)
        labels = [labels[at] for at in order.tolist()]
        times = times[order]
    dataset = replace(
        graph or Dataset(EdgeList.of(())),
        labels=labels,
        label_times=times,
        features_first=not options.timed,
        label_headers=headers,
    )
    if graph is None:
        return dataset
    vertices = [vertex for file in read for vertex in file.vertices]
    whole = graph.edges.with_vertices(vertices)
    unknown = whole.ids[len(ids) :]
    if unknown:
        warn_of_unknown_vertices(name, unknown, len(set(vertices)), ids, "--vertex-column", say)
    return replace(dataset, edges=whole)


class _LabelFile(NamedTuple):
    vertices: list[str]
    labels: list[tuple[str, str]]
    times: Floats  # NaN for a row without one
    is_dated: bool
    classes: list[str]
    headers: list[str]


class LabelRows(NamedTuple):
    """A table's rows that have a label, with the places of its columns.

    `vertices` are those of all rows, and `given` marks the labelled ones. Without a `label` column,
    every row is of the positive class.
    """

    table: Table
    vertex: int
    label: int | None
    time: int | None
    vertices: list[str]
    given: np.ndarray
    labels: list[tuple[str, str]]
    classes: list[str]
    times: Floats  # NaN for a row without one


def read_label_rows(source: Source, ids: Collection[str], options: LabelOptions) -> LabelRows:
    """Read and check one table of labels, for a graph that has these `ids`."""
    vertex_key = VERTEX.choose(options.vertex_column)
    label_key = LABEL.choose(options.label_column)
    # The header of a list of cases may name only their vertices and their times.
    beside_vertex = (*LABEL.usual, *LABELLED_AT.usual, *LABELLED_AT.likely)
    table = open_table(
        source, options.layout, [vertex_key, replace(label_key, usual=beside_vertex)]
    )
    time_key = LABELLED_AT.choose(options.time_column)
    vertex, label, search = _find_columns(table, vertex_key, label_key, time_key, ids)
    if label is None and options.positive is None:
        raise InputError(
            f"{table.name} has no column of labels; name it with --label-column, "
            "or pass --positive CLASS if every vertex listed is of that class"
        )
    rows = table.read(vertex, label, *search.places)
    if label is None:
        rows = _as_cases(table, rows, vertex, ids, options.positive or "")
    vertices = rows.texts(vertex, "vertex").to_pylist()
    if options.timed or len(set(vertices)) < len(vertices):
        search.refuse_to_guess(table, time_key)
    label_at = _OF_CASES if label is None else label
    cells = rows.texts(label_at, "label", may_be_empty=True)

    if label is not None:
        # The first row is data if its label comes again, or if it names a vertex of the graph.
        first_row = table.first_row + [""] * table.width
        later_labels = cells if table.header else cells[1:]
        label_recurs = bool(first_row[label]) and among(later_labels, [first_row[label]]).any()
        table.confirm_start(bool(label_recurs) or first_row[vertex] in ids)

    given = ~among(cells, ["", *options.unlabelled])
    rows = rows.where(given)
    codes, classes = coded(rows.cells[label_at])
    labelled_vertices = compress(vertices, given.tolist())
    row_labels = [classes[code] for code in codes.tolist()]
    labels = list(zip(labelled_vertices, row_labels, strict=True))
    refuse_measurements(table.name, classes, len(labels), "--label-column")
    _refuse_near_misses(rows, codes, classes, options)
    time = search.found
    times = (
        np.full(len(rows), np.nan) if time is None else _times(time.joined(rows), time.at, options)
    )
    time_at = None if time is None else time.at
    return LabelRows(table, vertex, label, time_at, vertices, given, labels, classes, times)


def _find_columns(
    table: Table, vertex_key: Column, label_key: Column, time_key: Column, ids: Collection[str]
) -> tuple[int, int | None, TimeSearch]:
    """The vertex, the label if any column is left for it, and the time."""
    if table.header is None and len(table.first_row) == 1:
        return 0, None, TimeSearch(None, [], [])
    cells = table.sample(range(table.width))
    label = table.find(label_key)
    named_time = table.find(time_key)
    named = [table.find(vertex_key), label]
    if table.header is None and None in named:
        named += [0, 1] if table.width > 2 else [0]
    search = find_time(table, cells, time_key, None if named_time in named else named_time, named)
    of_times = [*search.places, *search.dates, *LABELLED_AT.matches(table.header or [])]
    if table.width == 2 and not search.dates:  # two columns are the vertex and the label
        search = TimeSearch(None, [], [])
        of_times = []
    vertex = find_vertex(table, cells, vertex_key, ids, taken=[label, *of_times])
    if vertex is not None and vertex == label:
        raise InputError(f"{table.name}: --vertex-column and --label-column name the same column")
    free = [at for at in range(table.width) if at not in (vertex, *of_times)]
    free = [at for at in free if not table.is_unnamed(at) and at >= table.index_width]
    if vertex is None or (label is None and table.header and len(free) > 1):
        flags = "--label-column"
        if table.find(vertex_key) is None:
            flags = f"--vertex-column and {flags}"
        raise table.unclear_columns(flags)
    if label is None and free:
        label = free[0]
    candidates = [at for at in search.candidates if at not in (vertex, label)]
    return vertex, label, search._replace(candidates=candidates)


def _as_cases(table: Table, rows: Rows, vertex: int, ids: Collection[str], positive: str) -> Rows:
    """The rows of a list of vertices, each with the positive class, and without any header."""
    first = table.first_row[vertex] if table.header is None and table.first_row else ""
    if first not in ids and is_named_like_ids(first):
        rows = rows.where(np.arange(1, len(rows)))
    labels = taken(from_texts([positive]), np.zeros(len(rows), np.int64))
    return replace(rows, cells=rows.cells | {_OF_CASES: labels})


def refuse_measurements(name: str, classes: Sequence[str], labels: int, flag: str) -> None:
    """Refuse labels that are numbers, with fractions among them, and mostly distinct."""
    if len(classes) < 2 or 2 * len(classes) <= labels:
        return
    texts = [text.replace(",", ".") for text in classes if text.casefold() not in _NO_LABEL]
    are_numbers = all(re.fullmatch(NUMBER, text) for text in texts)
    if are_numbers and not all(float(text).is_integer() for text in texts):
        raise InputError(
            f"{name}: the labels ({examples(classes)}) are measurements, and each value would be "
            "a class of its own; group them into classes such as low and high, "
            f"or choose others with {flag}"
        )


def _read(source: Source, ids: list[str], say: Say, options: LabelOptions) -> _LabelFile:
    table, vertex, label, time, vertices, _, labels, classes, times = read_label_rows(
        source, ids, options
    )
    say(f"{table.name}: {table.describe({'vertex': vertex, 'label': label, 'time': time})}")
    parts = [f"{count(len(labels), 'label')} in {count(len(classes), 'class')}"]
    repeats = len(labels) - len(dict(labels))
    if repeats:
        parts.append(f"{count(repeats, 'row')} for a vertex already labelled")
    empty = len(vertices) - len(labels)
    if empty:
        parts.append(f"{count(empty, 'row')} without a label")
    say(f"{table.name}: {'; '.join(parts)}")
    columns_used = 2 if time is None else 3
    spare = table.width > columns_used and options.label_column is None
    warn_of_classes(table.name, classes, len(labels), "--label-column", say, spare)
    headers = [
        table.header[at] if table.header else str(at + 1) for at in (label, time) if at is not None
    ]
    return _LabelFile(vertices, labels, times, time is not None, classes, headers)


def _times(rows: Rows, column: int, options: LabelOptions) -> Floats:
    read = read_times if options.timed and not options.may_lack_times else read_given_times
    try:
        return read(rows, column, options.date_order)
    except InputError as error:
        raise InputError(f"{error}; to ignore the column, pass --labels-time-column none") from None


def _refuse_near_misses(rows: Rows, codes: Ints, classes: list[str], options: LabelOptions) -> None:
    """With a positive class, refuse a class that differs from another only by case or spaces.

    Any class but the positive one clears its vertex, so a slip in spelling it would do harm.
    """
    if options.positive is None:
        return
    known = dict.fromkeys([options.positive, *options.known_classes])
    spellings = {label.strip().casefold(): label for label in reversed(known)}
    for code, label in enumerate(classes):
        usual = spellings.setdefault(label.strip().casefold(), label)
        if usual != label and label not in known:
            which = "the positive class" if usual == options.positive else "the class"
            raise rows.error(
                int((codes == code).argmax()),
                f"label '{brief(label)}' differs from {which} '{brief(usual)}' "
                "only by letter case or surrounding space; spell them alike",
            )


def warn_of_classes(
    name: str, classes: Sequence[str], labels: int, flag: str, say: Say, spare: bool
) -> None:
    """Point out one class spelled two ways, a word for no label, and names taken for classes.

    `spare` says that another column could have been meant.
    """
    spellings: dict[str, list[str]] = {}
    for label in classes:
        spellings.setdefault(label.casefold().strip().removesuffix(".0"), []).append(label)
    alike = next((group for group in spellings.values() if len(group) > 1), None)
    if alike:
        say(
            f"warning: {name}: labels are kept as written, so these are different classes: "
            f"{examples(alike)}"
        )
    blanks = [label for key in _NO_LABEL for label in spellings.get(key, [])]
    if blanks:
        say(
            f"warning: {name}: {examples(blanks)} counts as a class; if it means no label, "
            f"pass --unlabelled {examples(blanks[:1])} or leave the cell empty"
        )
    if labels >= (3 if spare else 10) and len(classes) > 0.9 * labels:
        shared = (
            "no two vertices share a label"
            if len(classes) == labels
            else "few vertices share a label"
        )
        say(
            f"warning: {name}: {shared} ({examples(classes)}), so these may be names; "
            f"{flag} picks another"
        )


def warn_of_unknown_vertices(
    name: str, unknown: list[str], listed: int, ids: list[str], flag: str, say: Say
) -> None:
    """Point out a file's ids that are not among the graph's `ids`. It `listed` so many in all."""
    if unknown and len(unknown) == listed:
        say(
            f"warning: {name}: "
            f"none of its ids ({examples(unknown)}) matches a vertex of the graph "
            f"({examples(ids)}); ids are compared as text, so check their spelling and {flag}"
        )
    elif unknown:
        added = f"added {count(len(unknown), 'vertex')} without edges"
        say(
            f"warning: {name}: {added}, for ids that match no vertex of the graph: "
            f"{examples(unknown)}"
        )
