"""What every reader of graph files is told, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass, field

from stream_app.errors import InputError
from stream_app.events import Limits
from stream_app.formats.layout import Layout
from stream_app.formats.weights import Weights
from stream_app.graph.arrays import Floats
from stream_app.graph.edges import EdgeList

MAX_UNMENTIONED = 1_000_000  # vertices that a file may declare and never name


@dataclass(frozen=True)
class GraphOptions:
    """How to read a graph file. None leaves a choice to the file. A column is a name, or a number from 1.

    With `timed`, repeated edges stay and all are in order of time. `summed` adds up a repeated edge's weights.
    `limits` are those that the user has set, by name; one below its default is left for the engine to enforce.
    """

    format: str | None = None
    weights: Weights | None = None
    layout: Layout = field(default_factory=Layout)
    source_column: str | None = None
    target_column: str | None = None
    weight_column: str | None = None
    time_column: str | None = None
    label_attribute: str | None = None
    id_attribute: str | None = None
    timed: bool | None = False
    summed: bool = False
    date_order: str | None = None
    limits: dict[str, int] = field(default_factory=dict)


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
    warnings: list[str] = field(default_factory=list)


def check_size(where: str, vertices: int, edges: int, options: GraphOptions, verb: str = "declares") -> None:
    """Refuse a size before anything larger is made."""
    for size, what in ((vertices, "vertices"), (edges, "edges")):
        if size > (limit := max(getattr(Limits(), what), options.limits.get(what, 0))):
            raise InputError(f"{where}: {verb} {size:,} {what}; the limit is {limit:,}, and --limit {what}=N raises it")


def numbered_vertices(where: str, declared: int, mentions: int, options: GraphOptions) -> list[str]:
    """The ids from 1 up to a declared number, unless a few bytes would ask for millions."""
    if declared > max(mentions + MAX_UNMENTIONED, options.limits.get("vertices", 0)):
        raise InputError(
            f"{where}: declares {declared:,} vertices but names at most {mentions:,}; the limit is {MAX_UNMENTIONED:,} "
            f"without an edge, unless you pass --limit vertices={declared}"
        )
    return list(map(str, range(1, declared + 1)))
