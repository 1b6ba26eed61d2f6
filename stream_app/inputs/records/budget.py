"""A limit on the work that one record may cause.

The work is counted and not timed, so every worker and every replay rejects the same records.
"""

from stream_app.errors import EventError

MAX_STEPS = 500_000
CHARACTERS_PER_STEP = 64


class Budget:
    """The steps that one record has left.

    A step takes about a microsecond: one value is read, or one node of an expression is evaluated.
    """

    __slots__ = "_left", "_steps"

    def __init__(self, steps: int = MAX_STEPS) -> None:
        self._steps = steps
        self._left = steps

    def renew(self) -> None:
        self._left = self._steps

    def spend(self, steps: int) -> None:
        """Raises `EventError` once the budget is used up."""
        self._left -= steps
        if self._left < 0:
            raise EventError(
                f"it takes more than the limit of {self._steps:,} steps; send smaller records"
            )


def steps_for(value: object) -> int:
    """The cost of going once through a text, or through the top level of an array or an object."""
    if isinstance(value, str):
        return len(value) // CHARACTERS_PER_STEP
    return len(value) if isinstance(value, (list, dict)) else 0
