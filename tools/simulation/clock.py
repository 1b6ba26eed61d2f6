"""An event loop whose time jumps to whatever is due next, and that has no threads."""

import asyncio
import selectors
from collections.abc import Callable


class _Jumping(selectors.SelectSelector):
    """Adds a timeout to the clock instead of waiting for it."""

    now = 0.0

    def select(self, timeout: float | None = None) -> list:
        if timeout is None:
            raise RuntimeError("every task waits for another")
        self.now += timeout
        return []


class VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self._jumping = _Jumping()
        super().__init__(self._jumping)

    def time(self) -> float:
        return self._jumping.now

    def run_in_executor(self, executor: object, work: Callable, *arguments: object) -> asyncio.Task:
        async def inline() -> object:
            return work(*arguments)

        return self.create_task(inline())
