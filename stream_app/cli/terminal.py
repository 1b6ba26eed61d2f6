"""What commands print. Users' text is shown as text: never as markup or as terminal escapes."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic

import msgspec

from stream_app.errors import brief, printable
from stream_app.inputs.reporting import Advance, Reporter


def say(message: str) -> None:
    """Write a line of progress or advice to standard error."""
    print(printable(message), file=sys.stderr, flush=True)


def say_what_scores_are(label: str, is_probability: bool) -> None:
    """Say how to read a class's scores. It goes to standard error, so CSV keeps its columns."""
    if is_probability:
        say(f"each score is the probability of {brief(label)}")
    else:
        say(f"each score ranks its vertex for {brief(label)}, and is not a probability")


def fail(message: str) -> int:
    """Write why a command cannot go on, and return its exit status."""
    lines = [printable(line) for line in message.split("\n")]
    print("spinestream:", "\n".join(lines), file=sys.stderr)
    return 2


def print_json(value: object) -> None:
    """Write one JSON document to standard output."""
    print(msgspec.json.format(msgspec.json.encode(value)).decode())


def print_table(
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    title: str | None = None,
    gap: bool = False,
) -> None:
    """Write a table to standard output.

    The first column is aligned left and the others right. None is shown as a dash. `gap` puts a
    blank line above the title.
    """
    from rich.cells import cell_len  # some characters are two cells wide

    lines = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    if title:
        if gap:
            print()
        print(printable(title))
    for line in lines:
        aligned = []
        for column, cell in enumerate(line):
            padding = " " * (widths[column] - cell_len(cell))
            aligned.append(cell + padding if column == 0 else padding + cell)
        print("  ".join(aligned))


def formatted(number: float | None, spec: str) -> str | None:
    """A number in a format such as ".3f", for a table or CSV. None stays None."""
    return None if number is None else format(number, spec)


def shown_bound(bound: float | None, trials: int) -> int | None:
    """A bound for a table. One that is not below the number of trials says nothing, so is None."""
    return None if bound is None or bound >= trials else int(bound)


@contextmanager
def progress(what: str, total: int | None) -> Iterator[Advance]:
    """Yield a function to call with the steps just done.

    A run that lasts shows how far it has come: on one line of a terminal, or else now and then.
    """
    is_terminal = sys.stderr.isatty()
    interval = 0.5 if is_terminal else 10.0
    done = 0
    shown = False
    due = monotonic() + 2 * interval

    def advance(steps: int) -> None:
        nonlocal done, shown, due
        done += steps
        if monotonic() >= due:
            shown = True
            due = monotonic() + interval
            share = f" of {total:,} ({done / total:.0%})" if total else ""
            print(
                f"{printable(what)}: {done:,}{share}",
                end="\r" if is_terminal else "\n",
                file=sys.stderr,
                flush=True,
            )

    try:
        yield advance
    finally:
        if shown and is_terminal:  # erase the line
            print("\x1b[K", end="", file=sys.stderr, flush=True)


TERMINAL = Reporter(say, progress)


def _cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return f"{value:,}" if type(value) is int else printable(str(value))
