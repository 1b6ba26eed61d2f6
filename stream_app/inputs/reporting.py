"""How a long job reaches its user. Commands pass the terminal, and others may pass `SILENT`."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

Advance = Callable[[int], None]
"""Takes the number of steps that were just done."""


@dataclass(frozen=True)
class Reporter:
    """Where messages and progress go.

    `say` takes one line of advice or warning. `progress` takes the name of the steps and their
    total, if it is known, and gives a context whose value is an `Advance`.
    """

    say: Callable[[str], None]
    progress: Callable[[str, int | None], AbstractContextManager[Advance]]


def _ignore(_: object) -> None:
    pass


def no_progress(what: str, total: int | None) -> AbstractContextManager[Advance]:
    return nullcontext(_ignore)


SILENT = Reporter(say=_ignore, progress=no_progress)
