"""Fixed splits of a graph's vertices into those to train on, to validate on and to test on."""

from collections.abc import Iterable
from dataclasses import dataclass

from stream_app.errors import InputError, brief
from stream_app.inputs.files.columns import VERTEX
from stream_app.inputs.files.layout import Layout
from stream_app.inputs.files.source import File
from stream_app.inputs.files.table import open_table

# The part that each word stands for.
_PARTS = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}


@dataclass(frozen=True)
class Split:
    """The part of each vertex that has one: "train", "val" or "test". `name` is for messages."""

    name: str
    parts: dict[str, str]

    @classmethod
    def of(cls, name: str, rows: Iterable[tuple[str, str]]) -> "Split":
        """From rows of a vertex and the word for its part. An empty word leaves the vertex out."""
        parts: dict[str, str] = {}
        for vertex, word in rows:
            if not word.strip():
                continue
            part = _PARTS.get(word.strip().casefold())
            if part is None:
                raise InputError(
                    f"{name}: vertex {brief(vertex)} is in '{brief(word)}'; "
                    "write train, val or test, or leave the cell empty"
                )
            if parts.setdefault(vertex, part) != part:
                raise InputError(
                    f"{name}: vertex {brief(vertex)} is in both {parts[vertex]} and {part}"
                )
        return cls(name, parts)


def read_splits(path: File) -> list[Split]:
    """Read a table with a header, a column of vertices, and a column for each split."""
    table = open_table(path, Layout(header=True), [VERTEX], numeric=True)
    vertex = table.find(VERTEX) or 0
    columns = [at for at in range(table.width) if at != vertex and not table.is_unnamed(at)]
    if not columns:
        raise InputError(f"{table.name} needs a column of train, val and test beside the vertices")
    rows = table.read(vertex, optional=columns)
    vertices = rows.texts(vertex, "vertex").to_pylist()
    splits = []
    for at in columns:
        words = rows.texts(at, "part", may_be_empty=True).to_pylist()
        name = f"{table.name} column {table.column_name(at)}"
        splits.append(Split.of(name, zip(vertices, words, strict=True)))
    return splits
