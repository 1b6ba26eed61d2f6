"""What a worker tells Prometheus."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from aiokafka import TopicPartition
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from stream_app.errors import printable
from stream_app.events import Confirmed
from stream_app.kafka.protocol.partition import PartitionState
from stream_app.scoring.mistake_counts import MistakeCounts

_SECONDS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100)
_TOTALS: dict[str, tuple[str, Callable[[MistakeCounts], int]]] = {
    "trials": ("Labels scored", lambda tally: tally.trials),
    "mistakes": ("Wrong answers and abstentions", lambda tally: tally.mistakes),
    "window_trials": ("Trials in the rolling window", lambda tally: len(tally.window)),
    "window_mistakes": ("Mistakes in the rolling window", lambda tally: tally.window_mistakes),
}
_CASES: dict[str, tuple[str, Callable[[Confirmed], float | None]]] = {
    "cases": ("Confirmed cases that were ranked just before", lambda confirmed: confirmed.cases),
    "cases_median_place": (
        "Median place of the latest cases, from 0 at the top to 1",
        lambda confirmed: confirmed.median_place,
    ),
    "cases_in_top_tenth": (
        "Share of the latest cases that were in the ranking's top tenth",
        lambda confirmed: confirmed.in_top_tenth,
    ),
}


class Metrics(Collector):
    """A worker's metrics. `states` returns the journal partitions that it has loaded.

    The counters start from zero with the process. A graph's trials and mistakes are part of its
    state, so they move with it to another worker.
    """

    def __init__(self, states: Callable[[], Iterable[PartitionState]]) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        registry = CollectorRegistry()
        self.registry = registry
        self.events = Counter(
            "spinestream_events", "Events read from the journal", registry=registry
        )
        self.repeats = Counter(
            "spinestream_repeats", "Events dropped as journalled twice", registry=registry
        )
        self.rejected = Counter("spinestream_rejected", "Events rejected", registry=registry)
        self.lost = Counter(
            "spinestream_lost_records",
            "Input deleted before it was read",
            ["topic", "partition"],
            registry=registry,
        )
        self.diverted = Counter(
            "spinestream_alerts_diverted", "Alerts sent to the rejected topic", registry=registry
        )
        self.healthy = Gauge(
            "spinestream_healthy", "Whether /healthz answers ok", registry=registry
        )
        self.write_wait = Gauge(
            "spinestream_write_wait_seconds",
            "Age of the oldest unacknowledged write",
            registry=registry,
        )
        self.rebuild_seconds = Histogram(
            "spinestream_rebuild_seconds",
            "Time to recompute a spine",
            buckets=_SECONDS,
            registry=registry,
        )
        self.checkpoint_seconds = Histogram(
            "spinestream_checkpoint_seconds",
            "Time to store a checkpoint",
            buckets=_SECONDS,
            registry=registry,
        )
        self.lag: Mapping[TopicPartition, int] = {}
        self.waits: Mapping[int, float] = {}  # by journal partition
        self._states = states
        ProcessCollector(registry=registry)
        registry.register(self)

    def collect(self) -> Iterator[Metric]:
        lag = GaugeMetricFamily(
            "spinestream_lag_records", "Records not yet dealt with", labels=["topic", "partition"]
        )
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
        spent = CounterMetricFamily(
            "spinestream_graph_seconds", "Time spent on a graph's events", labels=["graph"]
        )
        families = {
            total: GaugeMetricFamily(f"spinestream_{total}", about, labels=["graph", "learner"])
            for total, (about, _) in _TOTALS.items()
        }
        cases = {
            figure: GaugeMetricFamily(f"spinestream_{figure}", about, labels=["graph"])
            for figure, (about, _) in _CASES.items()
        }
        for state in states:
            # The lists are copies, since the applier's thread may add a graph meanwhile.
            for graph, graph_state in list(state.engine.graphs.items()):
                name = printable(graph.replace("\\", "\\\\"))  # so that two names never print alike
                spent.add_metric([name], state.seconds.get(graph, 0))
                for learner, tally in list(graph_state.trials.mistake_counts.items()):
                    for total, (_, value) in _TOTALS.items():
                        families[total].add_metric([name, learner], value(tally))
                percentiles = graph_state.trials.percentiles
                if percentiles is not None and not graph_state.score_is_probability:
                    _add_cases(cases, name, percentiles.summary())
        yield spent
        yield from families.values()
        yield from cases.values()


def _add_cases(families: dict[str, GaugeMetricFamily], graph: str, confirmed: Confirmed) -> None:
    """A figure that is not known yet has no sample, since 0 would read as a result."""
    for figure, (_, value_of) in _CASES.items():
        value = value_of(confirmed)
        if value is not None:
            families[figure].add_metric([graph], value)
