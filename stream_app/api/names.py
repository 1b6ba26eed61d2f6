"""Between a caller's vertices or labels and the text by which the engine knows them."""

from collections.abc import Container, Hashable, Iterable
from typing import Any

import numpy as np

from stream_app.errors import InputError, brief
from stream_app.events.values import as_text


def shown(value: object) -> str:
    """A caller's value, for a message."""
    return brief(repr(value))


class Names:
    r"""Values that are equal in Python share one text, and unequal ones never do.

    A value's text is what a file would hold for it, so that a graph has the same spine here as in a replay.

    >>> names = Names("vertex")
    >>> names.keep_all([7, "7", (0, 1)])
    ['7\x001', '7', '(0, 1)']
    >>> names.values[names.text(np.int64(7))]
    7
    """

    def __init__(self, what: str, values: dict[str, Hashable] | None = None) -> None:
        self.what = what
        self.values = values or {}
        self._texts = {value: text for text, value in self.values.items()}

    def text(self, value: Hashable) -> str:
        """The text that a value has, or would have if it were kept now."""
        try:
            if (text := self._texts.get(value)) is not None:
                return text
        except TypeError:
            raise InputError(f"{self.what} {shown(value)} is not hashable; use text, a number or a tuple") from None
        if is_missing(value):
            advice = "None withdraws a label" if self.what == "label" else "leave it out"
            raise InputError(f"{shown(value)} marks a missing value and cannot be a {self.what}; {advice}")
        text = spelling = as_text(_spelling(value).encode(errors="backslashreplace").decode(), self.what)
        number = len(self.values)
        while text in self.values:
            text, number = f"{spelling[:1000]}\0{number}", number + 1
        return text

    def keep(self, value: Hashable) -> str:
        """The text of a value. Of equal values, the first one kept is the one given back."""
        text = self.text(value)
        if text not in self.values:
            self.values[text], self._texts[value] = value, text
        return text

    def keep_all(self, values: list[Hashable]) -> list[str]:
        """Keep many values. Strings choose first, so that the texts of 7 and "7" do not depend on their order."""
        for value in values:
            if isinstance(value, str):
                self.keep(value)
        return [self.keep(value) for value in values]

    def keep_only(self, texts: Container[str | None]) -> None:
        for text in [text for text in self.values if text not in texts]:
            self.forget(text)

    def forget(self, text: str) -> None:
        if text in self.values:
            self._texts.pop(self.values.pop(text), None)


def listed(values: Iterable[Any], what: str) -> list[Any]:
    """The items of an argument. A string would give its letters, so it is refused."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputError(f"{what} is {shown(values)}; give a list, as in [{shown(values)}]")
    return list(values)


def is_missing(value: Hashable) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA is neither true nor false
        return True


def _spelling(value: Hashable) -> str:
    """The same for numbers that are equal, and in every process."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int | np.integer | np.bool_) or (
        isinstance(value, float | np.floating) and value.is_integer()
    ):
        return str(int(value))
    if isinstance(value, tuple):
        return f"({', '.join(map(_spelling, value))})"
    if isinstance(value, frozenset):
        return f"{{{', '.join(sorted(map(_spelling, value)))}}}"
    return str(value)
