"""Input events. Making one validates it, so the engine sees only well-formed text and weights."""

from math import inf
from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType, field

from stream_app.errors import EventError, brief
from stream_app.events.settings import (
    REVISION,
    SHARED_LIMITS,
    Labelling,
    Limits,
    Link,
    RepeatedEdges,
    Settings,
)
from stream_app.events.values import (
    MAX_NAME,
    Count,
    Text,
    Time,
    as_kind,
    as_name,
    as_text,
    check_time,
    duration,
    vertex_id,
)

DEFAULT_GRAPH = "default"
MAX_WINDOW = 1_000_000
MAX_LEARNERS = 32
MAX_K = 10_000
MAX_OFFSET = 100_000
MAX_FEATURE_NAME = MAX_NAME
MAX_BY = MAX_NAME

_Ordinal = Annotated[int, Meta(ge=1, le=2**62, description="Counts an update's pieces from 1.")]


def _check_learners(learners: list[str] | None, window: int | None) -> None:
    if learners is not None and not 1 <= len(learners) <= MAX_LEARNERS:
        raise EventError(f"learners lists {len(learners)} names; give between 1 and {MAX_LEARNERS}")
    if window is not None and not 1 <= window <= MAX_WINDOW:
        raise EventError(f"window {brief(str(window))} is not between 1 and {MAX_WINDOW:,}")


def _check_k(k: int) -> None:
    if not 1 <= k <= MAX_K:
        raise EventError(f"k {brief(str(k))} is not between 1 and {MAX_K:,}")


def _check_members(kind: str, vertices: list[Text]) -> None:
    for vertex in vertices:
        name = as_text(vertex, "vertex")
        if not name.startswith(f"{kind}:"):
            raise EventError(
                f"vertex {brief(name)} is listed under kind {brief(kind)}; "
                f"give its whole id, {brief(vertex_id(kind, name))}"
            )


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
            raise EventError(
                f"weight {self.weight:g} on edge {brief(self.source)}-{brief(self.target)} {fault}"
            )


class Once(Struct, array_like=True, frozen=True, gc=False):
    """Has an event applied only once, however often it is sent.

    The event is at `index` in the request that `key` names. `digest` stands for all that request's
    events, so that a key which is used again for others can be refused.
    """

    key: Annotated[str, Meta(max_length=MAX_NAME)]
    digest: Annotated[str, Meta(max_length=MAX_NAME)]
    index: Annotated[int, Meta(ge=0, le=100_000)]


class _ForGraph(Struct, tag_field="type", kw_only=True, omit_defaults=True, gc=False):
    graph: Text = DEFAULT_GRAPH
    once: Once | None = None

    def __post_init__(self) -> None:
        self.graph = as_text(self.graph, "graph")


class _Timed(_ForGraph, kw_only=True):
    """An event that may have a `time`.

    `same_record` says that the event before it came from the same record, and `record_continues`
    that the event after it does.
    """

    same_record: bool = False
    record_continues: bool = False


class Configure(_ForGraph, tag="configure"):
    """Choose a graph's learners (the first is served), window, settings and limits.

    What is left out stays as it is.
    """

    learners: list[str] | None = None
    window: int | None = None
    labelling: Labelling | UnsetType | None = UNSET
    positive: Text | UnsetType | None = UNSET
    repeated_edges: RepeatedEdges | UnsetType = UNSET
    edge_lifetime: float | str | UnsetType | None = UNSET
    link: Link | UnsetType | None = UNSET
    alert_above: float | UnsetType | None = UNSET
    limits: dict[str, Count] | None = None
    alert_kind: str | UnsetType | None = UNSET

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
                raise EventError(
                    f"a graph has no limit named {brief(name)}; choose from {', '.join(own)}"
                )

    def over(self, settings: Settings) -> Settings:
        """The settings that result when this event meets those.

        Raises `EventError` if they do not go together.
        """
        fields = {name: getattr(self, name) for name in Settings.__struct_fields__}
        given = {name: value for name, value in fields.items() if value is not UNSET}
        return Settings(**msgspec.structs.asdict(settings) | given)


class GraphUpdate(_Timed, tag="graph_update"):
    """Change a graph, removals first.

    With `more`, it is held and applied with the last piece as one event. `kinds` lists vertices of
    each kind by their whole ids, `KIND:ID`, and adds any that is absent. `repeated_edges` takes the
    place of the graph's setting for this update, unless that is `sum`.
    """

    add_edges: list[Edge] = field(default_factory=list)
    add_vertices: list[Text] = field(default_factory=list)
    remove_edges: list[Edge] = field(default_factory=list)
    remove_vertices: list[Text] = field(default_factory=list)
    more: bool = False
    time: Time = None
    nth_piece: _Ordinal | None = None
    kinds: dict[str, list[Text]] = field(default_factory=dict)
    repeated_edges: RepeatedEdges | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.add_vertices = [as_text(vertex, "vertex") for vertex in self.add_vertices]
        self.remove_vertices = [as_text(vertex, "vertex") for vertex in self.remove_vertices]
        for kind, vertices in self.kinds.items():
            _check_members(as_kind(kind), vertices)
        if self.time is not None:
            check_time(self.time)


class Interaction(_Timed, tag="interaction"):
    """Something happened from one vertex to another, such as a payment.

    It makes their edge if need be, and counts towards the activity of both. `features` are numbers
    that describe it. A weight never lowers the edge's, and one of zero or less adds none. An end
    that has a kind is the vertex `KIND:ID`.
    """

    source: Text
    target: Text
    relation: Text | None = None
    features: dict[str, float | bool | None] = field(default_factory=dict)
    weight: float = 1.0
    time: Time = None
    source_kind: Text | None = None
    target_kind: Text | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.source = as_text(self.source, "vertex")
        self.target = as_text(self.target, "vertex")
        if self.relation is not None:
            self.relation = as_name(self.relation, "relation")
        if self.source_kind is not None:
            self.source_kind = as_kind(self.source_kind, "source_kind")
            as_text(self.source_id, "vertex")
        if self.target_kind is not None:
            self.target_kind = as_kind(self.target_kind, "target_kind")
            as_text(self.target_id, "vertex")
        if not -inf < self.weight < inf:
            raise EventError(f"weight {self.weight:g} on {self._description()} is not finite")
        for name, value in self.features.items():
            as_name(name, "edge feature")
            if value is not None and not -inf < value < inf:
                raise EventError(
                    f"feature {brief(name)} of {self._description()} is {value}; send null"
                )
        if self.time is not None:
            check_time(self.time)

    @property
    def source_id(self) -> str:
        """The source's id in the graph, which begins with its kind if it has one."""
        return vertex_id(self.source_kind, self.source)

    @property
    def target_id(self) -> str:
        return vertex_id(self.target_kind, self.target)

    def _description(self) -> str:
        return f"the interaction from {brief(self.source_id)} to {brief(self.target_id)}"


class AbortUpdate(_ForGraph, tag="abort_update"):
    """Drop the held pieces of a graph update; with `more`, also those still to come, up to its last
    piece.
    """

    more: bool = False


class Features(_Timed, tag="features"):
    """Set some of a vertex's features.

    A number is a quantity, a text or a boolean a category, and null removes one.
    """

    vertex: Text
    features: dict[str, float | str | bool | None]
    time: Time = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.vertex = as_text(self.vertex, "vertex")
        if self.time is not None:
            check_time(self.time)
        for name, value in self.features.items():
            if len(name) > MAX_FEATURE_NAME:
                raise EventError(
                    f"the name of feature {brief(name)} is over {MAX_FEATURE_NAME} characters long"
                )
            if type(value) is float:
                if not -inf < value < inf:
                    raise EventError(
                        f"feature {brief(name)} of vertex {brief(self.vertex)} is {value}; "
                        "send null"
                    )
            elif isinstance(value, str | bool):
                self.features[name] = as_text(value, f"feature {brief(name)}:")


class Query(_Timed, tag="query"):
    """Ask for a vertex's label.

    With `scored` false, the answer is not kept for scoring; `explain` adds its reasons.
    """

    vertex: Text
    id: Text | None = None
    scored: bool = True
    explain: bool = False
    time: Time = None

    def __post_init__(self) -> None:
        self.graph = as_text(self.graph, "graph")
        self.vertex = as_text(self.vertex, "vertex")
        if self.id is not None:
            self.id = as_text(self.id, "id")
        if self.time is not None:
            check_time(self.time)


class Label(_Timed, tag="label"):
    """Reveal, correct or (with null) withdraw a vertex's label.

    With `scored` false it is history, not a trial. `by` says who gave it and `note` why; both are
    kept in the vertex's history. A withdrawal takes the label's trial out of the counts, unless
    `keep_trial`.

    With `expect`, it is accepted only if the vertex exists and has that label now, or for null has
    none. `new_class` allows a class that differs from a known one only by letter case or
    surrounding space.
    """

    vertex: Text
    label: Text | None
    scored: bool = True
    time: Time = None
    expect: Text | UnsetType | None = UNSET
    new_class: bool = False
    by: Text | None = None
    note: Text | None = None
    keep_trial: bool = False

    def __post_init__(self) -> None:
        self.graph = as_text(self.graph, "graph")
        self.vertex = as_text(self.vertex, "vertex")
        if self.label is not None:
            self.label = as_text(self.label, "label")
        if self.expect is not None and self.expect is not UNSET:
            self.expect = as_text(self.expect, "expect")
        if self.by is not None:
            self.by = as_text(self.by, "by")
            if len(self.by) > MAX_BY:
                raise EventError(f"by {brief(self.by)} is over {MAX_BY} characters long")
        if self.note is not None:
            self.note = as_text(self.note, "note")
        if self.time is not None:
            check_time(self.time)

    @property
    def is_signed(self) -> bool:
        return self.by is not None or self.note is not None


class _Request(_ForGraph, kw_only=True):
    id: Text | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.id is not None:
            self.id = as_text(self.id, "id")
        _check_k(getattr(self, "k", 1))


class Report(_Request, tag="report"):
    """Ask for every learner's totals now. They echo `id`."""

    id: Text | None = None


class Rank(_Request, tag="rank"):
    """Ask for the `k` unlabelled vertices that score highest for a class; by default, the graph's
    `positive`.

    The first `offset` are passed over. The vertices are those of a `kind`, or else those with none.
    """

    k: int = 50
    label: Text | None = None
    offset: int = 0
    kind: Text | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.label is not None:
            self.label = as_text(self.label, "label")
        if not 0 <= self.offset <= MAX_OFFSET:
            raise EventError(
                f"offset {brief(str(self.offset))} is not between 0 and {MAX_OFFSET:,}"
            )
        if self.kind is not None:
            self.kind = as_kind(self.kind)


class Suggest(_Request, tag="suggest"):
    """Ask for the `k` unlabelled vertices whose labels would teach the most.

    They are of a `kind`, or else have none.
    """

    k: int = 10
    kind: Text | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.kind is not None:
            self.kind = as_kind(self.kind)


class Sweep(_ForGraph, tag="sweep"):
    """Look for alerts at up to `k` of the vertices that have not been checked since the graph last
    changed.

    It moves no score, and does not add to `applied`.
    """

    k: int = 250

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_k(self.k)


class Rebuild(_ForGraph, tag="rebuild"):
    """Recompute the spine in full."""


class DeleteGraph(_ForGraph, tag="delete_graph"):
    """Forget a graph: its vertices, labels, learners and counts."""


class Restore(_ForGraph, tag="restore"):
    """Take the one graph of a state file under this name.

    Only `state import` puts this in a journal.
    """

    state: bytes
    replace: bool = False


class Defaults(Struct, tag_field="type", tag="defaults", kw_only=True):
    """The settings of graphs that begin from here on. A shell sends this in place of flags.

    A worker's `scope` is the journal partition, so that an exported journal meets the same shared
    limits. `revision` is that of the release that wrote the event; a graph is charged for memory as
    it was by the release that began it.
    """

    learners: list[str] = field(default_factory=lambda: ["auto", "spine"])
    window: int = 1000
    limits: Limits = Limits()
    scope: Count = 0
    settings: Settings = Settings()
    revision: Count = REVISION

    def __post_init__(self) -> None:
        _check_learners(self.learners, self.window)


ClientEvent = (
    Configure
    | GraphUpdate
    | Interaction
    | AbortUpdate
    | Features
    | Query
    | Label
    | Report
    | Rank
    | Suggest
    | Sweep
    | Rebuild
    | DeleteGraph
)
GraphEvent = ClientEvent | Restore
Event = GraphEvent | Defaults
