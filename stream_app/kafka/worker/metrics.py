"""What a worker tells Prometheus."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from aiokafka import TopicPartition
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, disable_created_metrics
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from stream_app.engine import Engine
from stream_app.errors import printable

_SECONDS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100)
_TOTALS = {
    "trials": "Labels scored",
    "mistakes": "Wrong answers and abstentions",
    "window_mistakes": "Mistakes in the rolling window",
}


class Metrics(Collector):
    """The counters start from zero with the process. The totals of a graph are its own, and move with it."""

    def __init__(self, engines: Callable[[], Iterable[Engine]]) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        self.events = Counter("spinestream_events", "Events read from the journal", registry=registry)
        self.repeats = Counter("spinestream_repeats", "Events dropped as journalled twice", registry=registry)
        self.rejected = Counter("spinestream_rejected", "Events rejected", registry=registry)
        self.rebuild_seconds = Histogram(
            "spinestream_rebuild_seconds", "Time to recompute a spine", buckets=_SECONDS, registry=registry
        )
        self.checkpoint_seconds = Histogram(
            "spinestream_checkpoint_seconds", "Time to store a checkpoint", buckets=_SECONDS, registry=registry
        )
        self.lag: Mapping[TopicPartition, int] = {}
        self._engines = engines
        ProcessCollector(registry=registry)
        registry.register(self)

    def collect(self) -> Iterator[Metric]:
        lag = GaugeMetricFamily("spinestream_lag_records", "Records not yet dealt with", labels=["topic", "partition"])
        for (topic, partition), records in self.lag.items():
            lag.add_metric([topic, str(partition)], records)
        yield lag
        graphs = [state for engine in self._engines() for state in list(engine.graphs.values())]
        for total, about in _TOTALS.items():
            family = GaugeMetricFamily(f"spinestream_{total}", about, labels=["graph", "learner"])
            for state in graphs:
                name = printable(state.name.replace("\\", "\\\\"))  # so that two names never print alike
                for learner, tally in state.trials.tallies.items():
                    family.add_metric([name, learner], getattr(tally, total))
            yield family
