"""Word that compiling has begun.

This imports nothing heavy, so a command can listen before it loads numpy.
"""

from collections.abc import Callable

_listeners: list[Callable[[], object]] = []


def when_compiling_begins(listener: Callable[[], object]) -> None:
    """Call `listener` once, when a kernel is next needed that no cache holds."""
    _listeners.append(listener)


def announce() -> None:
    while _listeners:
        _listeners.pop()()
