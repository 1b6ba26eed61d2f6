"""What commands print. Users' text is shown as text: never as markup or as terminal escapes."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import msgspec

from stream_app.errors import printable


def say(message: str) -> None:
    """Write a line of progress or advice to standard error."""
    print(printable(message), file=sys.stderr, flush=True)


def fail(message: str) -> int:
    """Write why a command cannot go on, and return its exit status."""
    print("spinestream:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    return 2


def print_json(value: object) -> None:
    """Write one JSON document to standard output."""
    print(msgspec.json.format(msgspec.json.encode(value)).decode())


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None, gap: bool = False
) -> None:
    """Write a table to standard output. The first column is set left; None is a dash. `gap` puts a blank line above."""
    from rich.cells import cell_len

    lines = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    if title:
        print("\n" * gap + printable(title))
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        rest = (gap + cell for gap, cell in zip(gaps[1:], line[1:], strict=True))
        print(line[0] + gaps[0], *rest, sep="  ")


def shown_bound(bound: float | None, trials: int) -> int | None:
    """A bound for a table. One that is not below the number of trials says nothing, and is left out."""
    return None if bound is None or bound >= trials else int(bound)


@contextmanager
def progress(what: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with the steps just done. A run that lasts shows how far it has come."""
    from time import monotonic

    live = sys.stderr.isatty()
    interval = 0.5 if live else 10.0
    done, shown, due = 0, False, monotonic() + 2 * interval

    def advance(steps: int) -> None:
        nonlocal done, shown, due
        done += steps
        if monotonic() >= due:
            shown, due = True, monotonic() + interval
            share = f" of {total:,} ({done / total:.0%})" if total else ""
            print(f"{printable(what)}: {done:,}{share}", end="\r" if live else "\n", file=sys.stderr, flush=True)

    try:
        yield advance
    finally:
        if shown and live:
            print("\x1b[K", end="", file=sys.stderr, flush=True)


def _cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return f"{value:,}" if type(value) is int else printable(str(value))
