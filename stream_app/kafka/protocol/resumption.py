"""Where an imported graph resumes its source topics, and the fence against earlier readers.

An import may move a graph's positions backwards, while a reader that is further on still writes to
the journal. Its next record would skip all that lies between. So the import starts a new epoch, far
above any that such a reader can reach. Records of a lower epoch are dropped, and the worker reads
again from the import's positions.
"""

from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from stream_app.kafka.protocol.positions import Position, Positions

Start = Literal["beginning", "end"]

_EPOCHS_PER_OFFSET = 1 << 16  # a reader adds one each time that it finds a topic created again


class SourcePosition(msgspec.Struct, frozen=True):
    """A graph's position in one partition of a source topic."""

    topic: Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9._-]{1,249}\Z")]
    partition: Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
    position: Position


class Resumption(msgspec.Struct, frozen=True):
    """The positions that replace all of a graph's own. A `start` overrides the mapping's."""

    positions: list[SourcePosition] = []
    start: Start | None = None


class Fence(msgspec.Struct, frozen=True):
    """The lowest epoch that a graph accepts since its last import.

    `start` is that import's choice. It is cleared once the graph takes an event.
    """

    epoch: int = 0
    start: Start | None = None

    def admits(self, position: Position) -> bool:
        return position.epoch >= self.epoch

    def lifted(self, position: Position) -> Position:
        """Raise a position above the fence, for a reader that started after the import.

        Such a reader counts epochs from 0 in a partition for which the import had no position.
        """
        if self.admits(position):
            return position
        return replace(position, epoch=self.epoch + position.epoch)


NO_FENCE = Fence()


def resume(positions: Positions, graph: str, resumption: Resumption, offset: int) -> Fence:
    """Give a graph the positions of the import that ends at a journal offset, and a new fence."""
    fence = Fence((offset + 1) * _EPOCHS_PER_OFFSET, resumption.start)
    positions.reached = {
        key: position for key, position in positions.reached.items() if position.graph != graph
    }
    for source in resumption.positions:
        imported = replace(source.position, graph=graph, epoch=fence.epoch)
        positions.fresh(source.topic, source.partition, imported, entries=[])
    return fence
