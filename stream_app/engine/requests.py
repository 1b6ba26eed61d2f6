"""Which events of a graph's latest requests have been applied, so that a retry repeats none."""

from collections import OrderedDict
from hashlib import blake2b

import msgspec

from stream_app.errors import EventError, brief
from stream_app.events import Limits, Once

MOST_BYTES = 20_000_000
_SHARE_OF_MEMORY = 1 / 16
_REQUEST_BYTES = 200  # with up to 8 events
_HASH_BYTES = 12


class AppliedRequests:
    """The oldest request is forgotten first. A rejected event is not noted: it changed nothing."""

    def __init__(self) -> None:
        # By the hash of a key: the hash of its request's digest, then a bit for each applied event.
        self._requests: OrderedDict[bytes, bytes] = OrderedDict()
        self._bytes = 0

    def has(self, once: Once) -> bool:
        """Whether this event of this request has been applied."""
        noted = self._requests.get(_hash(once.key), b"")
        return noted.startswith(_hash(once.digest)) and bool(_bits(noted) >> once.index & 1)

    def check(self, once: Once) -> None:
        """Raise `EventError` if the key belongs to another request."""
        noted = self._requests.get(_hash(once.key))
        if noted is not None and not noted.startswith(_hash(once.digest)):
            raise EventError(
                f"the idempotency key {brief(once.key)} was used for other events; "
                "give each request a key of its own"
            )

    def add(self, once: Once, limits: Limits) -> None:
        key = _hash(once.key)
        earlier = self._requests.pop(key, b"")
        if earlier:
            self._bytes -= _price(earlier)
        bits = _bits(earlier) | 1 << once.index
        noted = _hash(once.digest) + bits.to_bytes((bits.bit_length() + 7) // 8)
        self._requests[key] = noted
        self._bytes += _price(noted)
        room = min(MOST_BYTES, (limits.memory_mb << 20) * _SHARE_OF_MEMORY)
        while self._bytes > room:
            _, oldest = self._requests.popitem(last=False)
            self._bytes -= _price(oldest)

    def state(self) -> list[list[bytes]]:
        return [list(self._requests), list(self._requests.values())]

    @classmethod
    def restored(cls, state: object) -> "AppliedRequests":
        self = cls()
        keys, noted = msgspec.convert(state, tuple[list[bytes], list[bytes]])
        self._requests = OrderedDict(zip(keys, noted, strict=True))
        self._bytes = sum(map(_price, noted))
        return self


def _hash(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=_HASH_BYTES).digest()


def _bits(noted: bytes) -> int:
    return int.from_bytes(noted[_HASH_BYTES:])


def _price(noted: bytes) -> int:
    return _REQUEST_BYTES + len(noted) - _HASH_BYTES - 1
