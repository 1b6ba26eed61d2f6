"""The errors a user can cause, and how their text is shown."""

import re
import unicodedata

_NOT_PRINTABLE_ASCII = re.compile(r"[^ -~]")
# The zero-width non-joiner and joiner, and the tag characters inside some flag emoji.
_JOINERS = {"\u200c", "\u200d", *map(chr, range(0xE0020, 0xE0080))}


class SpinestreamError(Exception):
    """A failure whose message says where, which value and what to do.

    Commands print it and exit 2.
    """


class InputError(SpinestreamError, ValueError):
    """A file, flag or argument that cannot be used."""


class EventError(InputError):
    """An event that was refused. No part of it was applied."""


class ConflictError(EventError):
    """A label that was refused because its vertex does not have the label that it expects."""


class SnapshotError(SpinestreamError):
    """Stored state that is damaged, or was written by a newer release."""


def printable(text: str) -> str:
    r"""Escape the characters that a terminal would act on or hide.

    Spaces of every width are kept, and so are the joiners that some scripts and emoji need.

    >>> print(printable("a\x1b[2Jb"))
    a\x1b[2Jb
    """
    if text.isprintable():
        return text
    return _NOT_PRINTABLE_ASCII.sub(_escape_if_unsafe, text)


def _escape_if_unsafe(match: re.Match[str]) -> str:
    character = match[0]
    before = match.string[max(0, match.start() - 1) : match.start()]
    # In ASCII text, a joiner could only hide a difference.
    is_needed_joiner = character in _JOINERS and not before.isascii()
    is_space = unicodedata.category(character) == "Zs"
    if character.isprintable() or is_needed_joiner or is_space:
        return character
    return character.encode("unicode_escape").decode()


def brief(text: str, most: int = 60) -> str:
    """A user's value as a message shows it: cut to `most` characters, and made printable."""
    return printable(text if len(text) <= most else text[: most - 1] + "…")
