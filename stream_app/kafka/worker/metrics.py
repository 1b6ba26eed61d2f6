"""What a worker tells Prometheus."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from aiokafka import TopicPartition
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, disable_created_metrics
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from stream_app.errors import printable
from stream_app.kafka.partition import PartitionState
from stream_app.scoring.tally import Tally

_SECONDS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100)
_TOTALS: dict[str, tuple[str, Callable[[Tally], int]]] = {
    "trials": ("Labels scored", lambda tally: tally.trials),
    "mistakes": ("Wrong answers and abstentions", lambda tally: tally.mistakes),
    "window_trials": ("Trials in the rolling window", lambda tally: len(tally.window)),
    "window_mistakes": ("Mistakes in the rolling window", lambda tally: tally.window_mistakes),
}


class Metrics(Collector):
    """The counters start from zero with the process. The totals of a graph are its own, and move with it."""

    def __init__(self, states: Callable[[], Iterable[PartitionState]]) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        self.events = Counter("spinestream_events", "Events read from the journal", registry=registry)
        self.repeats = Counter("spinestream_repeats", "Events dropped as journalled twice", registry=registry)
        self.rejected = Counter("spinestream_rejected", "Events rejected", registry=registry)
        self.lost = Counter(
            "spinestream_lost_records", "Input deleted before it was read", ["topic", "partition"], registry=registry
        )
        self.diverted = Counter("spinestream_alerts_diverted", "Alerts sent to the rejected topic", registry=registry)
        self.healthy = Gauge("spinestream_healthy", "Whether /healthz answers ok", registry=registry)
        self.write_wait = Gauge(
            "spinestream_write_wait_seconds", "Age of the oldest unacknowledged write", registry=registry
        )
        self.rebuild_seconds = Histogram(
            "spinestream_rebuild_seconds", "Time to recompute a spine", buckets=_SECONDS, registry=registry
        )
        self.checkpoint_seconds = Histogram(
            "spinestream_checkpoint_seconds", "Time to store a checkpoint", buckets=_SECONDS, registry=registry
        )
        self.lag: Mapping[TopicPartition, int] = {}
        self.waits: Mapping[int, float] = {}  # by journal partition
        self._states = states
        ProcessCollector(registry=registry)
        registry.register(self)

    def collect(self) -> Iterator[Metric]:
        lag = GaugeMetricFamily("spinestream_lag_records", "Records not yet dealt with", labels=["topic", "partition"])
        for (topic, partition), records in self.lag.items():
            lag.add_metric([topic, str(partition)], records)
        yield lag
        waits = GaugeMetricFamily(
            "spinestream_oldest_wait_seconds",
            "Age of the oldest event journalled and not applied",
            labels=["partition"],
        )
        for partition, seconds in self.waits.items():
            waits.add_metric([str(partition)], seconds)
        yield waits
        yield from self._of_graphs(list(self._states()))

    def _of_graphs(self, states: list[PartitionState]) -> Iterator[Metric]:
        spent = CounterMetricFamily("spinestream_graph_seconds", "Time spent on a graph's events", labels=["graph"])
        families = {
            total: GaugeMetricFamily(f"spinestream_{total}", about, labels=["graph", "learner"])
            for total, (about, _) in _TOTALS.items()
        }
        for state in states:
            for graph, held in list(state.engine.graphs.items()):
                name = printable(graph.replace("\\", "\\\\"))  # so that two names never print alike
                spent.add_metric([name], state.seconds.get(graph, 0))
                for learner, tally in list(held.trials.tallies.items()):
                    for total, (_, value) in _TOTALS.items():
                        families[total].add_metric([name, learner], value(tally))
        yield spent
        yield from families.values()
