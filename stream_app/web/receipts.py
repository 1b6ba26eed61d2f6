"""Building the reply to a write from its events' outputs, within a bounded size."""

from collections.abc import Iterable
from typing import Generic, TypeVar

from stream_app.events import Output, Rejected, encode
from stream_app.web.replies import GraphReply, Omitted, Receipt

OUTPUT_BYTES = 3 << 20
# Rejections have a budget of their own, so that a flood of outputs cannot hide one.
REJECTED_BYTES = 1 << 20

_Item = TypeVar("_Item", bound=Output)


class _CappedList(Generic[_Item]):
    """The first items that fit in some bytes of JSON, and a count of those that came after."""

    def __init__(self, max_bytes: int) -> None:
        self.items: list[_Item] = []
        self.omitted = 0
        self._bytes_left = max_bytes

    def add(self, item: _Item) -> None:
        if self._bytes_left >= 0:  # once it is full, items need not be encoded
            self._bytes_left -= len(encode(item)) + len(",")
        if self._bytes_left >= 0:
            self.items.append(item)
        else:
            self.omitted += 1


class ReceiptBuilder:
    """Gathers the outputs of one request's events. Each rejected event gives one `Rejected`."""

    def __init__(self, graph: str, event_count: int) -> None:
        self._graph = graph
        self._accepted = event_count
        self._outputs = _CappedList[Output](OUTPUT_BYTES)
        self._rejected = _CappedList[Rejected](REJECTED_BYTES)
        # The rejection that decides the status: the first conflict, or else the first of any kind.
        self._cause: Rejected | None = None

    def add(self, outputs: Iterable[Output]) -> None:
        for output in outputs:
            if isinstance(output, Rejected):
                self._add_rejection(output)
            else:
                self._outputs.add(output)

    def finish(self, applied: int, changed_at: float) -> GraphReply:
        """The encoded `Receipt`, for a graph that has reached `applied`."""
        outputs = self._outputs
        rejected = self._rejected
        receipt = Receipt(self._graph, self._accepted, rejected.items, outputs.items, applied)
        if outputs.omitted or rejected.omitted:
            receipt.omitted = Omitted(outputs.omitted, rejected.omitted)
        if self._cause is not None:
            receipt.status = 409 if self._cause.conflict else 422
            receipt.error = f"{self._cause.where}: {self._cause.reason}"
        return GraphReply(encode(receipt), changed_at, receipt.status or 200)

    def _add_rejection(self, rejected: Rejected) -> None:
        self._accepted -= 1
        self._rejected.add(rejected)
        if self._cause is None or (rejected.conflict and not self._cause.conflict):
            self._cause = rejected
