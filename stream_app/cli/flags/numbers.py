"""The type of a flag that takes a whole number."""

import argparse
from collections.abc import Callable

from stream_app.errors import brief

_LARGEST = 2**62  # leaves room in a 64-bit integer


def at_least(least: int, most: int | None = None) -> Callable[[str], int]:
    """An argparse `type` for whole numbers from `least` up, and to `most` if it is given."""

    def whole_number(text: str) -> int:
        if not (text.isascii() and text.isdigit() and least <= int(text) <= (most or _LARGEST)):
            wanted = f"from {least} to {most:,}" if most else f"of at least {least}"
            raise argparse.ArgumentTypeError(f"'{brief(text)}' is not a whole number {wanted}")
        return int(text)

    return whole_number
