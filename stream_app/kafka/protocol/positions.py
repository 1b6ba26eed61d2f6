"""How far each graph has read the user's own topics.

A position is written to the journal in the same record as the events that it covers.
"""

from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

_Entry = TypeVar("_Entry", bound=tuple[int, Any, Any, Any])


class Position(msgspec.Struct, frozen=True, array_like=True):
    """How far `graph` has read one partition: it has taken the records before offset `until`.

    Positions are ordered by `epoch` and then by `until`. The epoch rises by one when the
    partition's offsets start again. An import also raises it, by much more; see `resumption`.
    `topic_id` is Kafka's id of the topic, if known.

    The other fields detect offsets that are used again under the same id, as in a truncated log or
    on a broker without ids. `stamp` is the timestamp of the record just before `until`, if that was
    read. `latest` is the highest timestamp in this epoch. `former` holds the highest `until` and
    the highest `latest` of the earlier epochs under this id.
    """

    graph: str
    until: int
    stamp: int | None = None
    latest: int = -1
    epoch: int = 0
    former: tuple[int, int] = (0, -1)
    topic_id: str | None = None

    def past(self, offset: int, stamp: int) -> "Position":
        """The position after taking the record with this offset and timestamp."""
        return replace(self, until=offset + 1, stamp=stamp, latest=max(stamp, self.latest))

    def in_new_topic(self, topic_id: str | None) -> "Position":
        """The start of another topic of the same name, all of whose records are new."""
        return Position(self.graph, 0, epoch=self.epoch + 1, topic_id=topic_id)

    def afresh(self, first: int) -> "Position":
        """The start of a log that reuses offsets, and may still hold records that were taken."""
        former_until, former_latest = self.former
        former = (max(self.until, former_until), max(self.latest, former_latest))
        return Position(
            self.graph, first, epoch=self.epoch + 1, former=former, topic_id=self.topic_id
        )

    def had(self, offset: int, stamp: int) -> bool:
        """Whether a record counts as taken: an earlier epoch covers its offset and timestamp."""
        former_until, former_latest = self.former
        return offset < former_until and stamp <= former_latest


class Positions(msgspec.Struct):
    """The positions of one journal partition's graphs, keyed by TOPIC/PARTITION/GRAPH."""

    reached: dict[str, Position] = msgspec.field(default_factory=dict)

    def of(self, graph: str) -> dict[tuple[str, int], Position]:
        """A graph's position in each topic and partition."""
        positions = {}
        for key, position in list(self.reached.items()):
            topic, partition, name = key.split("/", 2)
            if name == graph:
                positions[topic, int(partition)] = position
        return positions

    def read(self) -> set[tuple[str, str]]:
        """Each graph that has read a topic, with that topic."""
        return {(position.graph, key.partition("/")[0]) for key, position in self.reached.items()}

    def fresh(
        self, topic: str, partition: int, position: Position, entries: list[_Entry]
    ) -> list[_Entry]:
        """Move on to `position`, and return the entries that the graph has not taken before.

        A source record is taken or dropped whole. So if it comes again under another mapping, with
        more events, it adds nothing.
        """
        key = f"{topic}/{partition}/{position.graph}"
        known = self.reached.get(key)
        reached = (known.epoch, known.until) if known else (-1, 0)
        offered = (position.epoch, position.until)
        gains_id = known is not None and known.topic_id is None and position.topic_id is not None
        if offered > reached or (gains_id and offered == reached):
            self.reached[key] = position
        return [entry for entry in entries if (position.epoch, entry[0]) >= reached]
