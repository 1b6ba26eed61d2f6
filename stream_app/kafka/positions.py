"""How far each graph has read the user's own topics. The journal says so, in the same record as the events."""

from typing import Any, TypeVar

import msgspec

_Entry = TypeVar("_Entry", bound=tuple[int, Any, Any, Any])


class Position(msgspec.Struct, frozen=True, array_like=True):
    """`graph` has taken a partition's records before the offset `until`.

    `stamp` is the timestamp of the record just before that, if it was read, and `latest` the highest of all. `epoch`
    counts the times that the topic was found created again, and `former` is the highest `until` and `latest` before.
    """

    graph: str
    until: int
    stamp: int | None = None
    latest: int = -1
    epoch: int = 0
    former: tuple[int, int] = (0, -1)

    def past(self, offset: int, stamp: int) -> "Position":
        return Position(self.graph, offset + 1, stamp, max(stamp, self.latest), self.epoch, self.former)

    def afresh(self, first: int) -> "Position":
        """The start of a topic that was created again."""
        former = max(self.until, self.former[0]), max(self.latest, self.former[1])
        return Position(self.graph, first, epoch=self.epoch + 1, former=former)

    def had(self, offset: int, stamp: int) -> bool:
        """Whether a record has both an offset and a timestamp of an earlier epoch, and so counts as taken."""
        return offset < self.former[0] and stamp <= self.former[1]


class Positions(msgspec.Struct):
    """The positions of one journal partition's graphs."""

    reached: dict[str, Position] = msgspec.field(default_factory=dict)

    def of(self, graph: str) -> dict[tuple[str, int], Position]:
        """A graph's position in each topic and partition."""
        keys = {tuple(key.split("/", 2)): position for key, position in self.reached.items()}
        return {
            (topic, int(partition)): position for (topic, partition, name), position in keys.items() if name == graph
        }

    def read(self) -> set[tuple[str, str]]:
        """Each graph that has read a topic, with that topic."""
        return {(position.graph, key.partition("/")[0]) for key, position in self.reached.items()}

    def fresh(self, topic: str, partition: int, position: Position, entries: list[_Entry]) -> list[_Entry]:
        """Move on to `position`, and return the entries of the records that the graph had not taken.

        A record is taken or dropped whole, so one that comes again under another mapping adds nothing.
        """
        known = self.reached.get(key := f"{topic}/{partition}/{position.graph}")
        reached = (known.epoch, known.until) if known else (-1, 0)
        if (position.epoch, position.until) > reached:
            self.reached[key] = position
        return [entry for entry in entries if (position.epoch, entry[0]) >= reached]
