"""Publish outputs, each to its topic."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from math import inf
from time import monotonic

from aiokafka import errors
from prometheus_client import Counter

from stream_app.events import (
    Alert,
    Mistakes,
    Output,
    Prediction,
    Ranking,
    Rejected,
    SpineRecord,
    Suggestions,
    encode,
)
from stream_app.kafka.client.admin import survey
from stream_app.kafka.client.connection import BrokerError, Connection
from stream_app.kafka.client.topics import Topics
from stream_app.kafka.client.writer import Records, Writer
from stream_app.kafka.protocol.journal import partition_of
from stream_app.kafka.worker.truncation import encode_to_fit

RETRY_SECONDS = 30

log = logging.getLogger(__name__)


class Sender(Writer):
    """A writer that also publishes outputs.

    `partitions` gives the number of partitions of each topic that exists. `diverted` counts the
    alerts that had to go to the rejected topic.
    """

    def __init__(
        self, connection: Connection, partitions: Mapping[str, int], diverted: Counter
    ) -> None:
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
        self._alerts = _AlertsTopic(connection, partitions.get(topics.alerts), diverted)

    def longest_wait(self) -> tuple[float, str]:
        own = super().longest_wait()
        return max(own, self._alerts.writer.longest_wait()) if self._alerts.writer else own

    def check(self) -> None:
        super().check()
        if self._alerts.writer:
            self._alerts.writer.check()

    async def publish(self, outputs: Iterable[Output]) -> None:
        """Write output events, one a record, keyed by graph."""
        groups: defaultdict[tuple[str, str | None], list[Output]] = defaultdict(list)
        alerts: defaultdict[str, list[Alert]] = defaultdict(list)
        for output in outputs:
            if isinstance(output, Alert):
                alerts[output.graph].append(output)
            else:
                groups[self._topic_of[type(output)], output.graph].append(output)
        for name, own_alerts in alerts.items():
            diverted = await self._alerts.publish(own_alerts)
            if diverted:
                groups[self._topic_of[Rejected], name] += diverted
        records: defaultdict[tuple[str, int], Records] = defaultdict(list)
        for (topic, graph), group in groups.items():
            key = None if graph is None else graph.encode()
            partition = partition_of(graph or "", self._partitions[topic])
            records[topic, partition] += [(key, encode_to_fit(output)) for output in group]
        await self.write_all(records)


class _AlertsTopic:
    """Writes to the alerts topic, which may be missing or forbidden to this user.

    It has a producer of its own, so that a refusal does not break the one for other outputs.
    """

    def __init__(self, connection: Connection, partitions: int | None, diverted: Counter) -> None:
        self._connection = connection
        self._partitions = partitions
        self._diverted = diverted
        self._topic = Topics(connection.prefix).alerts
        self.writer: Writer | None = None
        self._lock = asyncio.Lock()
        self._failed_at = -inf
        self._why = ""

    async def publish(self, alerts: list[Alert]) -> list[Output]:
        """Write one graph's alerts. If that cannot be done, return rejections that hold them."""
        async with self._lock:
            if monotonic() - self._failed_at > RETRY_SECONDS:
                try:
                    await self._write(alerts)
                    return []
                except (
                    BrokerError,
                    errors.TopicAuthorizationFailedError,
                    errors.InvalidTopicError,
                ) as error:
                    await self._give_up(error)
        self._diverted.inc(len(alerts))
        reason = (
            f"an alert could not go to {self._topic}; `spinestream topics` shows what that needs"
        )
        return [Rejected(reason, encode(alert).decode(), alert.graph) for alert in alerts]

    async def _write(self, alerts: list[Alert]) -> None:
        if self._partitions is None:
            found = await survey(self._connection, [self._topic], create=True)
            if not found:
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
            log.warning(
                "alerts cannot go to %s: %s. They go to the rejected topic meanwhile",
                self._topic,
                why,
            )
        writer = self.writer
        self.writer = None
        self._partitions = None
        self._failed_at = monotonic()
        self._why = why
        if writer:
            await writer.close()
