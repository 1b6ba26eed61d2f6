"""Merge the records of several partitions by time, keeping the order within each partition."""

import heapq
from collections import deque
from collections.abc import Container, Iterator, Sequence
from typing import Protocol, TypeVar


class Timed(Protocol):
    @property
    def time(self) -> float: ...


T = TypeVar("T", bound=Timed)


def merged(queues: Sequence[deque[T]], behind: Container[int]) -> Iterator[tuple[int, T]]:
    """Pop the earliest of the queues' first items, again and again, with its queue's number.

    Of items with equal times, the one from the lowest queue is first.

    `behind` holds the numbers of the queues that have more to come. The merge stops when one of
    those is empty, since its next item could be the earliest. It does not wait for any other.
    """
    if any(number in behind for number, queue in enumerate(queues) if not queue):
        return
    heads = sorted((queue[0].time, number) for number, queue in enumerate(queues) if queue)
    while heads:
        _, number = heads[0]
        yield number, queues[number].popleft()
        if queues[number]:
            heapq.heapreplace(heads, (queues[number][0].time, number))
        elif number in behind:
            return
        else:
            heapq.heappop(heads)
