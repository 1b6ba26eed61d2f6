"""A write through Kafka whose client waits for its outputs.

A replica applies the journal just as the worker does, so its own outputs are the worker's. It
recognises a write's events by the partitions and offsets of their records in `PREFIX.events`.
"""

import asyncio

from msgspec.structs import replace

from stream_app.events import Output, Rejected
from stream_app.web.host.replica import RecordPosition, RecordResult
from stream_app.web.receipts import ReceiptBuilder
from stream_app.web.replies import GraphReply

_ANY_OFFSET = range(2**63)


class PendingWrite:
    """One request's events, from before they are sent until the replica has applied them all.

    A large event is sent as several records. `event_indices` has the event of each record.
    `offsets` is a range that holds all the records' offsets, and `reply` is set after the last.
    """

    def __init__(self, graph: str, event_count: int, event_indices: list[int]) -> None:
        self.graph = graph
        self.offsets = _ANY_OFFSET
        self.reply: asyncio.Future[GraphReply] = asyncio.Future()
        self._event_indices = event_indices
        self._unseen: dict[RecordPosition, int] = {}  # each with the index of its event
        self._positions_known = asyncio.Event()
        self._receipt = ReceiptBuilder(graph, event_count)
        self._last_rejected_index: int | None = None

    def set_positions(self, positions: list[RecordPosition]) -> None:
        """Take note of where Kafka put the records."""
        self._unseen = dict(zip(positions, self._event_indices, strict=True))
        _, first_offset = positions[0]
        _, last_offset = positions[-1]
        self.offsets = range(first_offset, last_offset + 1)
        self._positions_known.set()

    def abandon(self) -> None:
        """Stop looking for results."""
        self._unseen = {}
        self._positions_known.set()

    async def collect(self, results: list[RecordResult]) -> None:
        """Keep the results that belong to this write."""
        candidates = [result for result in results if result.graph == self.graph]
        if candidates:
            # A record can reach the journal before Kafka's acknowledgement of it reaches us.
            await self._positions_known.wait()
        for result in candidates:
            index = self._unseen.pop(result.position, None)
            if index is None:
                continue
            self._add_to_receipt(index, result.outputs)
            if not self._unseen:
                self.reply.set_result(self._receipt.finish(result.applied, result.changed_at))

    def _add_to_receipt(self, index: int, outputs: list[Output]) -> None:
        first = outputs[0] if outputs else None
        if not isinstance(first, Rejected):
            self._receipt.add(outputs)
        elif index != self._last_rejected_index:  # an event in several records is rejected once
            self._last_rejected_index = index
            self._receipt.add([replace(first, where=f"index {index}")])
