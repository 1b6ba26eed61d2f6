"""Publish outputs, each to its topic."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from math import inf
from time import monotonic

from aiokafka import errors
from prometheus_client import Counter

from stream_app.events import Alert, Mistakes, Output, Prediction, Ranking, Rejected, SpineRecord, Suggestions, encode
from stream_app.kafka.connection import BrokerError, Connection
from stream_app.kafka.journal import partition_of
from stream_app.kafka.topics import Topics, survey
from stream_app.kafka.worker.fitting import fitted
from stream_app.kafka.writer import Records, Writer

RETRY_SECONDS = 30

log = logging.getLogger(__name__)


class Sender(Writer):
    """`partitions` gives the count of each topic that exists. `diverted` counts the alerts that went elsewhere."""

    def __init__(self, connection: Connection, partitions: Mapping[str, int], diverted: Counter) -> None:
        super().__init__(connection)
        topics = Topics(connection.prefix)
        self._partitions = partitions
        self._topic_of: dict[type, str] = {
            Prediction: topics.predictions,
            Ranking: topics.predictions,
            Suggestions: topics.predictions,
            Mistakes: topics.mistakes,
            SpineRecord: topics.spines,
            Rejected: topics.rejected,
        }
        self._alerts = _Alerts(connection, partitions.get(topics.alerts), diverted)

    def longest_wait(self) -> tuple[float, str]:
        return max(super().longest_wait(), self._alerts.writer.longest_wait() if self._alerts.writer else (0, ""))

    def check(self) -> None:
        super().check()
        if self._alerts.writer:
            self._alerts.writer.check()

    async def publish(self, outputs: Iterable[Output]) -> None:
        """Write output events, one a record, keyed by graph."""
        groups: defaultdict[tuple[str | None, str | None], list[Output]] = defaultdict(list)
        for output in outputs:
            groups[self._topic_of.get(type(output)), output.graph].append(output)
        records: defaultdict[tuple[str, int], Records] = defaultdict(list)
        for (topic, graph), group in groups.items():
            if topic is None:
                topic, group = self._topic_of[Rejected], await self._alerts.publish(group)  # type: ignore[arg-type]
            key = None if graph is None else graph.encode()
            records[topic, partition_of(graph or "", self._partitions[topic])] += [(key, fitted(o)) for o in group]
        await self.write_all(records)


class _Alerts:
    """The alerts topic, which a cluster need not have, or allow. It has a producer that can be given up."""

    def __init__(self, connection: Connection, partitions: int | None, diverted: Counter) -> None:
        self._connection, self._partitions, self._diverted = connection, partitions, diverted
        self._topic = Topics(connection.prefix).alerts
        self.writer: Writer | None = None
        self._turn = asyncio.Lock()
        self._failed_at, self._why = -inf, ""

    async def publish(self, alerts: list[Alert]) -> list[Output]:
        """Write one graph's alerts. If that cannot be done, return rejections that hold them."""
        async with self._turn:
            if monotonic() - self._failed_at > RETRY_SECONDS:
                try:
                    await self._write(alerts)
                    return []
                except (BrokerError, errors.TopicAuthorizationFailedError, errors.InvalidTopicError) as error:
                    await self._give_up(error)
        self._diverted.inc(len(alerts))
        reason = f"an alert could not go to {self._topic}; `spinestream topics` shows what that needs"
        return [Rejected(reason, encode(alert).decode(), alert.graph) for alert in alerts]

    async def _write(self, alerts: list[Alert]) -> None:
        if self._partitions is None:
            if not (found := await survey(self._connection, [self._topic], create=True)):
                raise BrokerError("it is missing or hidden, and this user may not create it")
            self._partitions = found[self._topic].partitions
        if self.writer is None:
            self.writer = Writer(self._connection)
            await self.writer.start()
        graph = alerts[0].graph
        records: Records = [(graph.encode(), encode(alert)) for alert in alerts]
        await self.writer.write(self._topic, partition_of(graph, self._partitions), records)
        if self._why:
            self._why = ""
            log.warning("alerts go to %s again", self._topic)

    async def _give_up(self, error: Exception) -> None:
        why = str(error) if isinstance(error, BrokerError) else "this user may not write to it"
        if why != self._why:
            log.warning("alerts cannot go to %s: %s. They go to the rejected topic meanwhile", self._topic, why)
        writer, self.writer, self._partitions, self._failed_at, self._why = self.writer, None, None, monotonic(), why
        if writer:
            await writer.close()
