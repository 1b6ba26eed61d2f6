"""Messages that name a construction's options, which each caller spells in its own way.

A template names an option as `{knn}`, or with a value as `{knn:10}`.
"""

from collections.abc import Callable
from string import Formatter

from stream_app.errors import InputError

Spelling = Callable[[str, str], str]
"""From an option's name and its value, which may be empty, to what a user would write."""


def as_keyword(name: str, value: str) -> str:
    return f"{name}={value}" if value else name


def worded(template: str, spell: Spelling = as_keyword) -> str:
    """Fill a template in.

    >>> worded("try {knn:10}, or a larger {radius}")
    'try knn=10, or a larger radius'
    """
    parts = Formatter().parse(template)
    return "".join(text + (spell(name, value or "") if name else "") for text, name, value, _ in parts)


class OptionError(InputError):
    """Options that cannot be used. The template holds no text of a user's."""

    def __init__(self, template: str) -> None:
        super().__init__(worded(template))
        self.template = template


def message(error: InputError, spell: Spelling) -> str:
    return worded(error.template, spell) if isinstance(error, OptionError) else str(error)
