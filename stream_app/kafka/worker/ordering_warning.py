"""Warn when a graph's events arrive on several partitions of a topic, and so in no set order."""

import logging
from collections.abc import Iterable

from stream_app.errors import brief

_MOST_REMEMBERED = 50_000
_MOST_WARNINGS = 20

log = logging.getLogger(__name__)


class OrderingWarning:
    """Watches one journal partition, which gets all of a graph's events from every worker."""

    def __init__(self) -> None:
        # The first partition seen, by topic and the hash of a graph's name, which may be long.
        self._first: dict[tuple[str, int], int] = {}
        self._warned: set[tuple[str, int]] = set()

    def note(self, topic: str, partition: int, graphs: Iterable[str]) -> None:
        """Warn, once for each graph and topic, if a graph has come by another partition before."""
        if len(self._warned) >= _MOST_WARNINGS:
            return
        if len(self._first) >= _MOST_REMEMBERED:
            self._first.clear()
        for graph in graphs:
            key = topic, hash(graph)
            first = self._first.setdefault(key, partition)
            if first == partition or key in self._warned:
                continue
            if len(self._warned) < _MOST_WARNINGS:
                self._warned.add(key)
                log.warning(
                    "graph %s arrives on two partitions of %s, %d and %d, "
                    "so its events may be taken out of order. "
                    "Key them by the graph's name, "
                    "and give kcat and confluent-kafka partitioner=murmur2_random, "
                    "which is what `send` and Java use",
                    brief(graph),
                    topic,
                    first,
                    partition,
                )
