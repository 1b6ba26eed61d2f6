"""Input events. Making one validates it, so the engine sees only well-formed text and weights.

Programs written before a field existed may send it in any form. So `time`, `scored` on a query, `explain` and
`nth_piece` take any value, and keep only one that can be used.
"""

from math import inf
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType, field

from stream_app.errors import EventError, brief
from stream_app.events.settings import REVISION, SHARED_LIMITS, Labelling, Limits, Link, RepeatedEdges, Settings
from stream_app.events.values import Count, Text, Time, as_text, duration, kept_time

DEFAULT_GRAPH = "default"
MAX_WINDOW = 1_000_000
MAX_LEARNERS = 32
MAX_K = 10_000
MAX_FEATURE_NAME = 256

_Switch = Annotated[Any, Meta(description="Read only if it is true or false.")]
_Ordinal = Annotated[Any, Meta(description="Counts an update's pieces from 1. Read only if it is such a number.")]


def _check_learners(learners: list[str] | None, window: int | None) -> None:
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
    """Choose a graph's learners (the first is served), window, settings and limits. What is left out stays as it is."""

    learners: list[str] | None = None
    window: int | None = None
    labelling: Labelling | UnsetType = UNSET
    positive: Text | UnsetType | None = UNSET
    repeated_edges: RepeatedEdges | UnsetType = UNSET
    edge_lifetime: float | str | UnsetType | None = UNSET
    link: Link | UnsetType | None = UNSET
    alert_above: float | UnsetType | None = UNSET
    limits: dict[str, Count] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_learners(self.learners, self.window)
        if self.positive is not None and self.positive is not UNSET:
            self.positive = as_text(self.positive, "positive")
        if self.edge_lifetime is not None and self.edge_lifetime is not UNSET:
            self.edge_lifetime = duration(self.edge_lifetime, "edge_lifetime")
        own = [name for name in Limits.__struct_fields__ if name not in SHARED_LIMITS]
        for name in self.limits or ():
            if name not in own:
                raise EventError(f"a graph has no limit named {brief(name)}; choose from {', '.join(own)}")

    def over(self, settings: Settings) -> Settings:
        """The settings that result when this event meets those. Raises `EventError` if they do not go together."""
        given = {name: value for name in Settings.__struct_fields__ if (value := getattr(self, name)) is not UNSET}
        return Settings(**msgspec.structs.asdict(settings) | given)


class GraphUpdate(_ForGraph, tag="graph_update"):
    """Change a graph, removals first. With `more`, it is held and applied with the last piece as one event."""

    add_edges: list[Edge] = field(default_factory=list)
    add_vertices: list[Text] = field(default_factory=list)
    remove_edges: list[Edge] = field(default_factory=list)
    remove_vertices: list[Text] = field(default_factory=list)
    more: bool = False
    time: Time = None
    nth_piece: _Ordinal = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.add_vertices = [as_text(vertex, "vertex") for vertex in self.add_vertices]
        self.remove_vertices = [as_text(vertex, "vertex") for vertex in self.remove_vertices]
        if self.time is not None:
            self.time = kept_time(self.time)
        if not (type(self.nth_piece) is int and 0 < self.nth_piece < 2**62):
            self.nth_piece = None


class AbortUpdate(_ForGraph, tag="abort_update"):
    """Drop the held pieces of a graph update; with `more`, also those still to come, up to its last piece."""

    more: bool = False


class Features(_ForGraph, tag="features"):
    """Set some of a vertex's features. A number is a quantity, a text or a boolean a category, and null removes one."""

    vertex: Text
    features: dict[str, float | str | bool | None]
    time: Time = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.vertex = as_text(self.vertex, "vertex")
        if self.time is not None:
            self.time = kept_time(self.time)
        for name, value in self.features.items():
            if len(name) > MAX_FEATURE_NAME:
                raise EventError(f"the name of feature {brief(name)} is over {MAX_FEATURE_NAME} characters long")
            if type(value) is float:
                if not -inf < value < inf:
                    raise EventError(f"feature {brief(name)} of vertex {brief(self.vertex)} is {value}; send null")
            elif isinstance(value, str | bool):
                self.features[name] = as_text(value, f"feature {brief(name)}:")


class Query(_ForGraph, tag="query"):
    """Ask for a vertex's label. With `scored` false, the answer is not kept for scoring; `explain` adds its reasons."""

    vertex: Text
    id: Text | None = None
    scored: _Switch = True
    explain: _Switch = False
    time: Time = None

    def __post_init__(self) -> None:
        self.graph = as_text(self.graph, "graph")
        self.vertex = as_text(self.vertex, "vertex")
        self.scored, self.explain = self.scored is not False, self.explain is True
        if self.id is not None:
            self.id = as_text(self.id, "id")
        if self.time is not None:
            self.time = kept_time(self.time)


class Label(_ForGraph, tag="label"):
    """Reveal, correct or (with null) withdraw a vertex's label. With `scored` false it is history, not a trial."""

    vertex: Text
    label: Text | None
    scored: bool = True
    time: Time = None

    def __post_init__(self) -> None:
        self.graph = as_text(self.graph, "graph")
        self.vertex = as_text(self.vertex, "vertex")
        if self.label is not None:
            self.label = as_text(self.label, "label")
        if self.time is not None:
            self.time = kept_time(self.time)


class _Request(_ForGraph, kw_only=True):
    id: Text | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.id is not None:
            self.id = as_text(self.id, "id")
        if not 1 <= (k := getattr(self, "k", 1)) <= MAX_K:
            raise EventError(f"k {brief(str(k))} is not between 1 and {MAX_K:,}")


class Report(_Request, tag="report"):
    """Ask for every learner's totals now. They echo `id`."""

    id: Text | None = None


class Rank(_Request, tag="rank"):
    """Ask for the `k` unlabelled vertices that score highest for a class; by default, the graph's `positive`."""

    k: int = 50
    label: Text | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.label is not None:
            self.label = as_text(self.label, "label")


class Suggest(_Request, tag="suggest"):
    """Ask for the `k` unlabelled vertices whose labels would teach the most."""

    k: int = 10


class Rebuild(_ForGraph, tag="rebuild"):
    """Recompute the spine in full."""


class DeleteGraph(_ForGraph, tag="delete_graph"):
    """Forget a graph: its vertices, labels, learners and counts."""


class Restore(_ForGraph, tag="restore"):
    """Take the one graph of a state file under this name. Only `state import` puts this in a journal."""

    state: bytes
    replace: bool = False


class Defaults(Struct, tag_field="type", tag="defaults", kw_only=True):
    """The settings of graphs that begin from here on. A shell sends this in place of flags.

    A worker's `scope` is the journal partition, so that an exported journal meets the same shared limits. A graph of an
    earlier `revision` takes on this one at its next event.
    """

    learners: list[str] = field(default_factory=lambda: ["auto", "spine"])
    window: int = 1000
    limits: Limits = Limits()
    scope: Count = 0
    settings: Settings = Settings()
    revision: Annotated[int, Meta(ge=1)] = REVISION

    def __post_init__(self) -> None:
        _check_learners(self.learners, self.window)


ClientEvent = (
    Configure | GraphUpdate | AbortUpdate | Features | Query | Label | Report | Rank | Suggest | Rebuild | DeleteGraph
)
GraphEvent = ClientEvent | Restore
Event = GraphEvent | Defaults
