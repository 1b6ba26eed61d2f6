"""What every reader of graph files is told, and what it hands back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from stream_app.errors import EventError, InputError
from stream_app.events import Limits
from stream_app.events.values import as_kind
from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.edges import EdgeList
from stream_app.inputs.files.layout import Layout
from stream_app.inputs.files.weights import Weights

MAX_UNMENTIONED = 1_000_000  # vertices that a file may declare and never name


@dataclass(frozen=True)
class GraphOptions:
    """How to read a graph file.

    None leaves a choice to the file. A column is a name, or a number from 1.

    With `timed`, repeated edges stay and all are in order of time; if it is None, that is so only
    where the file has times. `summed` adds up a repeated edge's weights. `limits` are those that
    the user has set, by name; one below its default is left for the engine to enforce.

    `directed` says whether the rows are interactions. `edge_features` are the columns that describe
    each, besides `amount`. A kind is that of every source, or of every target.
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
    directed: bool | None = None
    relation_column: str | None = None
    edge_features: Sequence[str] = ()
    source_kind: str | None = None
    target_kind: str | None = None
    skip_empty_ends: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.edge_features, str):
            raise InputError(f"give edge_features as a list, as in [{self.edge_features!r}]")
        if self.directed is False and self.describes_interactions:
            raise InputError(
                "--relation-column and --edge-feature describe interactions, "
                "which --undirected turns off"
            )
        for kind in (self.source_kind, self.target_kind):
            try:
                if kind is not None:
                    as_kind(kind)
            except EventError as error:
                raise InputError(str(error)) from None

    @property
    def describes_interactions(self) -> bool:
        """Whether a relation's column or an edge feature is named."""
        return self.relation_column not in (None, "none") or bool(self.edge_features)

    def is_directed(self, declared: bool | None) -> bool | None:
        """Whether the rows are interactions, by these options or else by what the graph declares.

        None leaves it to their columns.
        """
        if self.directed is not None:
            return bool(self.directed)
        return True if self.describes_interactions else declared


class RowKinds(NamedTuple):
    """The kind of one end of each row: `codes` index `names`, in which "" is no kind."""

    names: list[str]
    codes: Ints


@dataclass(frozen=True)
class Listing:
    """Edges as a file lists them, with loops, repeats and unchecked weights.

    `how` tells the user how the file was read, and `where` names the place of the edge at a
    position. There are `times` only if the rows are to come one by one. The kinds are those that
    the file gives, and are not yet part of the ids.
    """

    edges: EdgeList
    how: str
    where: Callable[[int], str]
    weights: Weights = "similarities"
    labels: list[tuple[str, str]] = field(default_factory=list)
    times: Floats | None = None
    warnings: list[str] = field(default_factory=list)
    source_kinds: RowKinds | None = None
    target_kinds: RowKinds | None = None


def check_size(
    where: str, vertices: int, edges: int, options: GraphOptions, verb: str = "declares"
) -> None:
    """Refuse a graph that is over the limits, before memory is taken for it."""
    for size, what in ((vertices, "vertices"), (edges, "edges")):
        limit = max(getattr(Limits(), what), options.limits.get(what, 0))
        if size > limit:
            raise InputError(
                f"{where}: {verb} {size:,} {what}; the limit is {limit:,}, "
                f"and --limit {what}=N raises it"
            )


def numbered_vertices(where: str, declared: int, mentions: int, options: GraphOptions) -> list[str]:
    """The ids from 1 up to a declared number, unless a few bytes would ask for millions."""
    if declared > max(mentions + MAX_UNMENTIONED, options.limits.get("vertices", 0)):
        raise InputError(
            f"{where}: declares {declared:,} vertices but names at most {mentions:,}; "
            f"the limit is {MAX_UNMENTIONED:,} "
            f"without an edge, unless you pass --limit vertices={declared}"
        )
    return list(map(str, range(1, declared + 1)))
