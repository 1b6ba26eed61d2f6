"""What every reader of graph files is told, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass, field

from stream_app.errors import InputError
from stream_app.events import Limits
from stream_app.formats.layout import Layout
from stream_app.formats.weights import Weights
from stream_app.graph.arrays import Floats
from stream_app.graph.edges import EdgeList


@dataclass(frozen=True)
class GraphOptions:
    """How to read a graph file. None leaves a choice to the file. A column is a name, or a number from 1."""

    format: str | None = None
    weights: Weights | None = None
    layout: Layout = field(default_factory=Layout)
    source_column: str | None = None
    target_column: str | None = None
    weight_column: str | None = None
    time_column: str | None = None
    label_attribute: str | None = None
    timed: bool | None = False  # None: if the file has times
    summed: bool = False
    date_order: str | None = None


@dataclass(frozen=True)
class Listing:
    """Edges as a file lists them, with loops, repeats and unchecked weights.

    `how` tells the user how the file was read, and `where` names the place of the edge at a position.
    """

    edges: EdgeList
    how: str
    where: Callable[[int], str]
    weights: Weights = "similarities"
    labels: list[tuple[str, str]] = field(default_factory=list)
    times: Floats | None = None


def check_size(where: str, vertices: int, edges: int) -> None:
    """Refuse a declared size before anything of that size is made."""
    limits = Limits()
    for size, limit, what in ((vertices, limits.vertices, "vertices"), (edges, limits.edges, "edges")):
        if size > limit:
            raise InputError(f"{where}: declares {size:,} {what}; the limit is {limit:,}")
