"""The demonstration: the usual learners on real data, and on a graph that defeats one of them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from stream_app.engine import Engine
from stream_app.engine.applying import replay
from stream_app.evaluation.sample_data import digits
from stream_app.events import Defaults, Mistakes
from stream_app.graph.edges import Dataset
from stream_app.graph.generators import octopus
from stream_app.graph.labelled import LabelledGraph
from stream_app.inputs.steps import dataset_steps
from stream_app.scoring.bounds import mistake_bounds

if TYPE_CHECKING:
    from stream_app.kafka.client.connection import Connection

_LEARNERS = ["auto", "spine", "pounce", "harmonic", "neighbours", "majority"]


class DemoResult(NamedTuple):
    """One graph's description, and its counts and bounds by learner."""

    title: str
    counts: list[Mistakes]
    bounds: dict[str, float]


def run_demo(cluster: "Connection | None" = None) -> Iterator[DemoResult]:
    """Replay each graph in turn, here or on a cluster. A cluster keeps the graphs afterwards."""
    title = "Handwritten digits (scikit-learn), each linked to its 10 nearest, in random order"
    yield _replay_one("digits", title, digits(), cluster)
    title = "An octopus of 30 arms, of which only the head differs: the head, then the tips"
    yield _replay_one("octopus", title, octopus(30), cluster)


def _replay_one(
    graph: str, title: str, dataset: Dataset, cluster: "Connection | None"
) -> DemoResult:
    defaults = Defaults(learners=_LEARNERS)
    steps = dataset_steps(dataset, graph)
    if cluster is None:
        engine = Engine()
        engine.apply(defaults)
        replay(engine, steps, lambda _: None)
        counts = engine.counts(graph)
    else:
        from stream_app.kafka.client import remote_replay  # aiokafka is slow to load

        counts = remote_replay.replay(cluster, defaults, steps, lambda _: None, keep=True)
    return DemoResult(title, counts, mistake_bounds(LabelledGraph.of(dataset)))
