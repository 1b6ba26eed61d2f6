"""One value for each of very many graphs, in bounded memory."""

from collections import OrderedDict
from typing import Generic, TypeVar

_CAPACITY = 100_000

_Value = TypeVar("_Value")


class ByName(Generic[_Value]):
    """The values that were set last, by the name of a graph.

    The keys are hashes, so that long names take no more room than short ones.
    """

    def __init__(self) -> None:
        self._values: OrderedDict[int, _Value] = OrderedDict()

    def __len__(self) -> int:
        return len(self._values)

    def __contains__(self, name: str | None) -> bool:
        return hash(name) in self._values

    def __setitem__(self, name: str | None, value: _Value) -> None:
        self._values[hash(name)] = value
        self._values.move_to_end(hash(name))
        if len(self._values) > _CAPACITY:
            self._values.popitem(last=False)

    def get(self, name: str | None, default: _Value) -> _Value:
        return self._values.get(hash(name), default)

    def pop(self, name: str | None, default: _Value) -> _Value:
        return self._values.pop(hash(name), default)
