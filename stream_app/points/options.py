"""Messages that name a construction's options.

Python users write `knn=10`, and the command line has `--knn 10`. So a message is kept as a
template, which names an option as `{knn}` or, with a value, as `{knn:10}`.
"""

from collections.abc import Callable
from string import Formatter

from stream_app.errors import InputError

Spelling = Callable[[str, str], str]
"""Gives what a user would write, from an option's name and its value, which may be empty."""


def as_keyword(name: str, value: str) -> str:
    """Spell an option as a keyword argument."""
    return f"{name}={value}" if value else name


def worded(template: str, spell: Spelling = as_keyword) -> str:
    """Fill in a template.

    >>> worded("try {knn:10}, or a larger {radius}")
    'try knn=10, or a larger radius'
    """
    pieces = []
    for text, name, value, _ in Formatter().parse(template):
        pieces.append(text)
        if name:
            pieces.append(spell(name, value or ""))
    return "".join(pieces)


class OptionError(InputError):
    """Options that cannot be used. Never put a user's text in the template: it may hold braces."""

    def __init__(self, template: str) -> None:
        super().__init__(worded(template))
        self.template = template


def message(error: InputError, spell: Spelling) -> str:
    """An error's text, with any options in the given spelling."""
    return worded(error.template, spell) if isinstance(error, OptionError) else str(error)
