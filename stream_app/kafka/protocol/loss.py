"""Input that retention deleted before it was read."""

from typing import NamedTuple

from stream_app.events import Rejected


class Loss(NamedTuple):
    """The records of a partition from offset `start` up to, but not including, `end`."""

    topic: str
    partition: int
    start: int
    end: int

    @property
    def records(self) -> int:
        return self.end - self.start

    def rejection(self, graph: str | None = None) -> Rejected:
        """The output that reports the loss. The graph is known only for a mapped topic."""
        reason = (
            f"lost {self.records} records, which were deleted before a worker read them; "
            "send them again"
        )
        where = f"{self.topic} partition {self.partition} offsets {self.start} to {self.end - 1}"
        return Rejected(reason, where, graph)
