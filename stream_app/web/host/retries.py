"""The outputs for an event that is sent again, which the engine passes over."""

from collections import OrderedDict

import msgspec

from stream_app.engine import Engine
from stream_app.errors import EventError
from stream_app.events import GraphEvent, Once, Output, Query, Rank, Suggest, encode

MAX_BYTES = 64 << 20
_ENTRY_BYTES = 400  # beside its text
_DECODER = msgspec.json.Decoder(list[Output])

_EventKey = tuple[str, str, int]  # a graph, a request's key, and an index in that request


class FirstOutputs:
    """What the latest events that have a `once` gave when they were applied."""

    def __init__(self) -> None:
        self._outputs: OrderedDict[_EventKey, bytes] = OrderedDict()
        self._bytes = 0

    def keep(self, graph: str, once: Once, outputs: list[Output]) -> None:
        key = (graph, once.key, once.index)
        if key in self._outputs:
            self._drop(key)
        self._outputs[key] = encode(outputs)
        self._bytes += self._size(key)
        while self._bytes > MAX_BYTES:
            self._drop(next(iter(self._outputs)))

    def recall(self, engine: Engine, event: GraphEvent, once: Once) -> list[Output]:
        """A repeated event's first outputs. If they are gone, a question gets today's answer."""
        if getattr(event, "more", False):  # an update's outputs come with its last piece
            return []
        kept = self._outputs.get((event.graph, once.key, once.index))
        if kept is not None:
            return _DECODER.decode(kept)
        try:
            return [engine.look_up(event)] if isinstance(event, Query | Rank | Suggest) else []
        except EventError:  # the graph's settings no longer allow the question
            return []

    def _drop(self, key: _EventKey) -> None:
        self._bytes -= self._size(key)
        del self._outputs[key]

    def _size(self, key: _EventKey) -> int:
        graph, request, _ = key
        return _ENTRY_BYTES + len(graph) + len(request) + len(self._outputs[key])
