"""What the routes give, beside the output events."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from stream_app.events import Mistakes, Output, Rejected, Settings

Age = Annotated[float, Meta(description="Seconds since the event that `applied` counts up to.")]
Behind = Annotated[float, Meta(description="Seconds since a replica was last level with the journal; otherwise 0.")]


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
    """An adjacent vertex, its label if it has one, and the weight of the edge."""

    vertex: str
    label: str | None
    weight: float


class Neighbourhood(Struct):
    """A vertex's label and features, some of its neighbours (the labelled first), and the edges among those."""

    graph: str
    vertex: str
    label: str | None
    features: dict[str, float | str]
    degree: int
    neighbours: list[Neighbour]
    edges: list[tuple[str, str]]
    applied: int


class Receipt(Struct, omit_defaults=True):
    """What became of some events. Through Kafka they are only queued, so there are no outputs or rejections yet."""

    graph: str
    accepted: int
    rejected: list[Rejected]
    outputs: list[Output]
    applied: int
    error: str | None = None


class Health(Struct):
    """`trouble` says why the answers may be stale."""

    status: Literal["ok", "loading", "stale"]
    behind: Behind
    trouble: str | None
