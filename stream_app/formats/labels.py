"""Read a label file: one vertex and its label a row."""

from collections.abc import Sequence

from stream_app.formats.columns import LABEL, VERTEX
from stream_app.formats.layout import Layout
from stream_app.formats.source import File, Say
from stream_app.formats.summary import count, examples
from stream_app.formats.table import Table
from stream_app.graph.edges import Dataset, EdgeList


def read_labels(
    path: File,
    edges: EdgeList | None,
    say: Say,
    layout: Layout | None = None,
    vertex_column: str | None = None,
    label_column: str | None = None,
) -> Dataset:
    """Pair a graph with its label rows, in their order and with their repeats.

    An empty label leaves its vertex unlabelled. A vertex that the graph lacks is added to it. With no graph, as for
    labels that follow one sent earlier, the dataset's is empty.
    """
    table = Table(path, layout or Layout(), [VERTEX.choose(vertex_column), LABEL.choose(label_column)])
    vertex, label = table.find_keys()
    vertices: list[str] = []
    labels: list[tuple[str, str]] = []
    classes: dict[str, str] = {}
    for number, row in table.rows(vertex, label):
        vertices.append(table.text(number, row[vertex], "vertex"))
        if row[label]:
            labels.append((row[vertex], classes.setdefault(row[label], table.text(number, row[label], "label"))))
    first = [*table.first_row, *[""] * table.width]
    below = labels[0 if table.header else 1 :]
    table.confirm_start(
        (edges is not None and first[vertex] in edges.ids) or any(name == first[label] for _, name in below)
    )

    say(f"{table.name}: {table.describe({'vertex': vertex, 'label': label})}")
    parts = [f"{count(len(labels), 'label')} in {count(len(classes), 'class')}"]
    if repeats := len(labels) - len(dict(labels)):
        parts.append(f"{count(repeats, 'row')} for a vertex already labelled")
    if empty := len(vertices) - len(labels):
        parts.append(f"{count(empty, 'row')} without a label")
    say(f"{table.name}: {'; '.join(parts)}")
    _warn_of_lookalikes(table.name, list(classes), say)
    if edges is None:
        return Dataset(EdgeList.of(()), labels)
    whole = edges.with_vertices(vertices)
    _warn_of_strangers(table.name, whole.ids[len(edges.ids) :], len(set(vertices)), edges.ids, say)
    return Dataset(whole, labels)


def _warn_of_lookalikes(name: str, classes: Sequence[str], say: Say) -> None:
    """Point out labels that are probably one class spelled two ways, or a way to say that there is no label."""
    spellings: dict[str, list[str]] = {}
    for label in classes:
        spellings.setdefault(label.casefold().strip().removesuffix(".0"), []).append(label)
    if alike := next((group for group in spellings.values() if len(group) > 1), None):
        say(f"warning: {name}: labels are kept as written, so these are different classes: {examples(alike)}")
    if blanks := [label for key in ("na", "n/a", "#n/a", "nan", "null") for label in spellings.get(key, [])]:
        say(f"warning: {name}: {examples(blanks)} counts as a class; leave the cell empty for an unlabelled vertex")


def _warn_of_strangers(name: str, strangers: list[str], listed: int, ids: list[str], say: Say) -> None:
    if strangers and len(strangers) == listed:
        say(
            f"warning: {name}: none of its ids ({examples(strangers)}) matches a vertex of the graph "
            f"({examples(ids)}); ids are compared as text, so check their spelling and --vertex-column"
        )
    elif strangers:
        added = f"added {count(len(strangers), 'vertex')} without edges"
        say(f"warning: {name}: {added}, for ids that match no vertex of the graph: {examples(strangers)}")
