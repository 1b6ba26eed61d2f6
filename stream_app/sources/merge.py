"""Take several partitions' records in the order of their times, each partition's in its own order."""

import heapq
from collections import deque
from collections.abc import Container, Iterator, Sequence
from typing import Protocol, TypeVar


class Timed(Protocol):
    @property
    def time(self) -> float: ...


T = TypeVar("T", bound=Timed)


def merged(queues: Sequence[deque[T]], behind: Container[int]) -> Iterator[tuple[int, T]]:
    """Take the earliest of the queues' first items, again and again, with its queue's number. Ties go to the lowest.

    The queues in `behind` have more to come, so this stops when one of them is empty. No other is waited for.
    """
    if any(number in behind for number, queue in enumerate(queues) if not queue):
        return
    heads = sorted((queue[0].time, number) for number, queue in enumerate(queues) if queue)
    while heads:
        number = heads[0][1]
        yield number, queues[number].popleft()
        if queues[number]:
            heapq.heapreplace(heads, (queues[number][0].time, number))
        elif number in behind:
            return
        else:
            heapq.heappop(heads)
