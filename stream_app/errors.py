"""The errors a user can cause, and how their text is shown."""


class SpinestreamError(Exception):
    """A failure whose message says where, which value and what to do. Commands print it and exit 2."""


class InputError(SpinestreamError, ValueError):
    """A file, flag or argument that cannot be used."""


class EventError(InputError):
    """An event that was refused. No part of it was applied."""


class SnapshotError(SpinestreamError):
    """Stored state that is damaged, or was written by a newer release."""


def printable(text: str) -> str:
    r"""Spell out the characters that a terminal would act on or hide.

    >>> print(printable("a\x1b[2Jb"))
    a\x1b[2Jb
    """
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def brief(text: str, most: int = 60) -> str:
    """Shorten a user's value for use in a message."""
    return printable(text if len(text) <= most else text[: most - 1] + "…")
