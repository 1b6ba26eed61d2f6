"""The types of the API's replies, other than output events.

Their names and docstrings appear in the OpenAPI document.
"""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from stream_app.events import Alert, LabelRecord, Mistakes, Output, Rejected, Settings

Age = Annotated[float, Meta(description="Seconds since the event that `applied` counts up to.")]
Behind = Annotated[
    float, Meta(description="Seconds since a replica was last level with the journal; otherwise 0.")
]
Direction = Literal["out", "in"]


class GraphReply(NamedTuple):
    """An encoded JSON object about one graph, to which the route adds the `Freshness` fields.

    `changed_at` is the time of the graph's latest event.
    """

    body: bytes
    changed_at: float
    status: int = 200


class Freshness(Struct):
    """The fields that every reply about one graph has, beside `applied`."""

    age: Age
    behind: Behind


class Summary(Struct):
    """A graph's size."""

    graph: str
    vertices: int
    edges: int
    applied: int
    age: Age


class GraphList(Struct):
    """The graphs that this server holds, by name."""

    graphs: list[Summary]
    behind: Behind


class Details(Struct):
    """A graph's settings, how many vertices each class has, and each learner's totals."""

    graph: str
    settings: Settings
    classes: dict[str, int]
    counts: list[Mistakes]
    applied: int


class Neighbour(Struct):
    """An adjacent vertex, its label if it has one, and the weight of the edge.

    `sent` and `received` have the relations of the interactions to it and from it, with null for
    no relation. `direction` sums them up, and is null for an edge that has had none.
    """

    vertex: str
    label: str | None
    weight: float
    direction: Literal["out", "in", "both"] | None
    sent: list[str | None]
    received: list[str | None]


class Neighbourhood(Struct):
    """A vertex's label and features, some of its neighbours, and the edges among those.

    Labelled neighbours come first. `arrows` has a source, a target and their relations for each
    direction in which one of `edges` has had interactions.
    """

    graph: str
    vertex: str
    label: str | None
    features: dict[str, float | str]
    degree: int
    neighbours: list[Neighbour]
    edges: list[tuple[str, str]]
    arrows: list[tuple[str, str, list[str | None]]]
    applied: int


class History(Struct):
    """A vertex's latest labels and withdrawals, oldest first."""

    graph: str
    vertex: str
    labels: list[LabelRecord]
    applied: int


class AlertList(Struct):
    """The alerts that this server has kept, oldest first.

    `swept` says that every vertex has been checked since the graph last changed.
    """

    graph: str
    alerts: list[Alert]
    swept: bool
    applied: int


class PastInteraction(Struct):
    """An interaction as one of its ends saw it. `partner` is the other end."""

    direction: Direction
    partner: str
    partner_label: str | None
    relation: str | None
    features: dict[str, float]
    time: float | None


class FeatureTotal(Struct):
    """How many values a number such as `amount` has had, their sum, and their extremes."""

    count: int
    total: float
    least: float
    greatest: float


class ChannelTotal(Struct):
    """A vertex's interactions in one relation and direction, with the first and the last time."""

    direction: Direction
    relation: str | None
    count: int
    first: float | None
    last: float | None
    features: dict[str, FeatureTotal]


class VertexActivity(Struct):
    """A vertex's latest interactions, newest first, and the totals of all that it has had.

    `interactions` has only those that this server has read since it started, at the time `since`.
    """

    graph: str
    vertex: str
    interactions: list[PastInteraction]
    totals: list[ChannelTotal]
    since: float
    applied: int


class Omitted(Struct):
    """How many outputs and rejections were cut from the end of the reply, to keep it small."""

    outputs: int
    rejected: int


class Receipt(Struct, omit_defaults=True):
    """What became of some events. Under 202 they are only queued, and have no outputs yet."""

    graph: str
    accepted: int
    rejected: list[Rejected]
    outputs: list[Output]
    applied: int
    error: str | None = None
    status: int | None = None
    omitted: Omitted | None = None


class Health(Struct):
    """Whether the answers are current. `trouble` says why they may not be."""

    status: Literal["ok", "loading", "stale"]
    behind: Behind
    trouble: str | None
