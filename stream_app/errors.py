"""The errors a user can cause, and how their text is shown."""

import re
import unicodedata

_SUSPECT = re.compile(r"[^ -~]")
_JOINERS = {"\u200c", "\u200d", *map(chr, range(0xE0020, 0xE0080))}  # the last are the tags in some flags' emoji


class SpinestreamError(Exception):
    """A failure whose message says where, which value and what to do. Commands print it and exit 2."""


class InputError(SpinestreamError, ValueError):
    """A file, flag or argument that cannot be used."""


class EventError(InputError):
    """An event that was refused. No part of it was applied."""


class SnapshotError(SpinestreamError):
    """Stored state that is damaged, or was written by a newer release."""


def printable(text: str) -> str:
    r"""Spell out the characters that a terminal would act on or hide. Joiners and spaces that text needs are kept.

    >>> print(printable("a\x1b[2Jb"))
    a\x1b[2Jb
    """
    if text.isprintable():
        return text
    return _SUSPECT.sub(_spelled, text)


def _spelled(match: re.Match[str]) -> str:
    character, before = match[0], match.string[max(0, match.start() - 1) : match.start()]
    joins = character in _JOINERS and not before.isascii()  # in ASCII text, a joiner could only hide a difference
    if character.isprintable() or joins or unicodedata.category(character) == "Zs":
        return character
    return character.encode("unicode_escape").decode()


def brief(text: str, most: int = 60) -> str:
    """Shorten a user's value for use in a message."""
    return printable(text if len(text) <= most else text[: most - 1] + "…")
