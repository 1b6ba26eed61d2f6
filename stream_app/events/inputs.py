"""Input events. Making one validates it, so the engine sees only well-formed text and weights."""

from math import inf
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct, field

from stream_app.errors import EventError, brief

DEFAULT_GRAPH = "default"
MAX_TEXT = 4096
MAX_WINDOW = 1_000_000
MAX_LEARNERS = 32

if TYPE_CHECKING:
    Text = str
else:
    # What the wire accepts. By the time an event exists, every such field holds a str.
    Text = str | int | bool

Count = Annotated[int, Meta(ge=0, le=2**62)]


def as_text(value: str | int | bool, what: str) -> str:
    """Return an id or a label as text: an integer or a boolean stands for its JSON spelling."""
    if not isinstance(value, str):
        value = str(value).lower()
    if len(value) > MAX_TEXT:
        raise EventError(f"{what} {brief(value)} has {len(value):,} characters; the limit is {MAX_TEXT:,}")
    return value


def _check_settings(learners: list[str] | None, window: int | None) -> None:
    if learners is not None and not 1 <= len(learners) <= MAX_LEARNERS:
        raise EventError(f"learners lists {len(learners)} names; give between 1 and {MAX_LEARNERS}")
    if window is not None and not 1 <= window <= MAX_WINDOW:
        raise EventError(f"window {brief(str(window))} is not between 1 and {MAX_WINDOW:,}")


class Edge(Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    """An undirected edge. Its weight is a similarity: finite and above zero."""

    source: Text
    target: Text
    weight: float = 1.0

    def __post_init__(self) -> None:
        self.source = as_text(self.source, "vertex")
        self.target = as_text(self.target, "vertex")
        if not 0 < self.weight < inf:
            fault = "is not above zero" if self.weight <= 0 else "is not finite"
            raise EventError(f"weight {self.weight:g} on edge {brief(self.source)}-{brief(self.target)} {fault}")


class _ForGraph(Struct, tag_field="type", kw_only=True, omit_defaults=True, gc=False):
    graph: Text = DEFAULT_GRAPH

    def __post_init__(self) -> None:
        self.graph = as_text(self.graph, "graph")


class Configure(_ForGraph, tag="configure"):
    """Choose a graph's learners (the first is served) and its rolling window. What is left out stays as it is."""

    learners: list[str] | None = None
    window: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_settings(self.learners, self.window)


class GraphUpdate(_ForGraph, tag="graph_update"):
    """Change a graph, removals first. With `more`, it is held and applied with the last piece as one event."""

    add_edges: list[Edge] = field(default_factory=list)
    add_vertices: list[Text] = field(default_factory=list)
    remove_edges: list[Edge] = field(default_factory=list)
    remove_vertices: list[Text] = field(default_factory=list)
    more: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.add_vertices = [as_text(vertex, "vertex") for vertex in self.add_vertices]
        self.remove_vertices = [as_text(vertex, "vertex") for vertex in self.remove_vertices]


class AbortUpdate(_ForGraph, tag="abort_update"):
    """Drop the held pieces of a graph update; with `more`, also those still to come, up to its last piece."""

    more: bool = False


class Query(_ForGraph, tag="query"):
    """Ask for a vertex's label. The prediction echoes `id`."""

    vertex: Text
    id: Text | None = None

    def __post_init__(self) -> None:
        self.graph = as_text(self.graph, "graph")
        self.vertex = as_text(self.vertex, "vertex")
        if self.id is not None:
            self.id = as_text(self.id, "id")


class Label(_ForGraph, tag="label"):
    """Reveal, correct or (with null) withdraw a vertex's label. With `scored` false it is history, not a trial."""

    vertex: Text
    label: Text | None
    scored: bool = True

    def __post_init__(self) -> None:
        self.graph = as_text(self.graph, "graph")
        self.vertex = as_text(self.vertex, "vertex")
        if self.label is not None:
            self.label = as_text(self.label, "label")


class Report(_ForGraph, tag="report"):
    """Ask for every learner's totals now. They echo `id`."""

    id: Text | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.id is not None:
            self.id = as_text(self.id, "id")


class Rebuild(_ForGraph, tag="rebuild"):
    """Recompute the spine in full."""


class DeleteGraph(_ForGraph, tag="delete_graph"):
    """Forget a graph: its vertices, labels, learners and counts."""


class Limits(Struct, frozen=True, kw_only=True):
    """How far one graph may grow. `graphs` counts the graphs of one scope."""

    graphs: Count = 10_000
    vertices: Count = 20_000_000
    edges: Count = 200_000_000
    classes: Count = 10_000
    unanswered: Count = 1_000_000
    memory_mb: Count = 8192


class Defaults(Struct, tag_field="type", tag="defaults", kw_only=True):
    """The settings of graphs that begin from here on. A shell sends this in place of flags.

    A worker's `scope` is the journal partition, so that an exported journal meets the same limit on graphs.
    """

    learners: list[str] = field(default_factory=lambda: ["auto", "spine"])
    window: int = 1000
    limits: Limits = Limits()
    scope: Count = 0

    def __post_init__(self) -> None:
        _check_settings(self.learners, self.window)


GraphEvent = Configure | GraphUpdate | AbortUpdate | Query | Label | Report | Rebuild | DeleteGraph
Event = GraphEvent | Defaults
