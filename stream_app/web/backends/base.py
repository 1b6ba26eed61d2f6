"""What the routes need from a backend, whether its graphs come from files or from a cluster."""

from typing import Any, Protocol, runtime_checkable

from stream_app.events import ClientEvent
from stream_app.web.replies import GraphReply, Health


class Backend(Protocol):
    """Fills the engine process with graphs, and takes writes.

    `name` tells the page where the graphs come from.
    """

    name: str
    writable: bool

    @property
    def ready(self) -> bool:
        """Whether the graphs are loaded."""

    async def open(self) -> None:
        """Before the server listens, do whatever can fail for good, such as reading files."""

    async def settled(self) -> None:
        """Wait until it is ready, or `health` can say why it is not."""

    async def run(self) -> None:
        """Do the background work, until cancelled."""

    async def close(self) -> None:
        """Save what should be saved, and release files and connections."""

    def behind(self) -> float:
        """Seconds since the graphs were last known to be up to date."""

    def page_fields(self) -> dict[str, Any]:
        """What the page should know of the gaps in its figures."""

    def health(self) -> Health:
        """Whether the answers are current."""

    async def write(self, graph: str, events: list[ClientEvent]) -> GraphReply:
        """Store events durably, and return their `Receipt`. Raises `HttpError`."""


@runtime_checkable
class QueueingBackend(Protocol):
    """A backend whose `write` returns when the events are queued, before they are applied."""

    async def write_and_wait(
        self, graph: str, events: list[ClientEvent], seconds: int
    ) -> GraphReply:
        """Like `write`, but return once they are applied. Raises `HttpError` after `seconds`."""
