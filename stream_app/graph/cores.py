"""Sharing work that only reads among the cores. Kernels release the GIL, so threads will do."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numba

STRETCH = 1024  # items that a thread takes at a time
FEWEST_SHARED = 4 * STRETCH  # items; fewer are not worth starting threads for


def usable() -> int:
    """How many cores the process may run on, unless `NUMBA_NUM_THREADS` names another number."""
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def is_shared(count: int) -> bool:
    """Whether `in_stretches` gives so many items to several threads."""
    return count >= FEWEST_SHARED and usable() > 1


def in_stretches(count: int, work: Callable[[slice], object]) -> None:
    """Call `work` on each stretch of so many items, in any order and perhaps at the same time.

    It may write only to its own stretch of the results. The stretches are the same on any number
    of cores. No thread outlives the call, so the process is free to fork afterwards.
    """
    stretches = [slice(start, start + STRETCH) for start in range(0, count, STRETCH)]
    if is_shared(count):
        with ThreadPoolExecutor(usable()) as pool:
            list(pool.map(work, stretches))  # raises what any call raised
    else:
        for stretch in stretches:
            work(stretch)
