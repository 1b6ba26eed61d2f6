"""What the routes need of the place that the graphs come from."""

from typing import Protocol

from stream_app.events import ClientEvent
from stream_app.serving.replies import Health


class Source(Protocol):
    """`name` says where the graphs come from, and `ready` whether they can be asked yet."""

    name: str
    writable: bool

    @property
    def ready(self) -> bool: ...

    async def open(self) -> None:
        """Do all that can fail for good, such as reading files."""

    async def settled(self) -> None:
        """Wait until it is ready, or knows why it cannot be yet."""

    async def run(self) -> None:
        """Keep the graphs up to date, until cancelled."""

    async def close(self) -> None:
        """Leave things tidy."""

    def behind(self) -> float:
        """Seconds since the graphs were last known to be up to date."""

    def health(self) -> Health:
        """Whether the answers are current."""

    async def write(self, graph: str, events: list[ClientEvent]) -> tuple[int, bytes, float]:
        """Take events for good. Return a status, a `Receipt` as JSON, and the time of the graph's latest event."""
