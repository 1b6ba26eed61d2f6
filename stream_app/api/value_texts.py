"""Between a caller's vertices or labels and the texts by which the engine knows them."""

from collections.abc import Container, Hashable, Iterable
from typing import Any

import numpy as np

from stream_app.api.arguments import is_missing, shown
from stream_app.errors import InputError
from stream_app.events.values import as_text, vertex_id

_LONGEST_STEM = 1000  # characters, which leaves room in an id for a suffix


class ValueTexts:
    r"""A two-way table. Values that are equal in Python share a text, and unequal ones never do.

    A value's text is what a file would hold for it, so that a graph has the same spine here as in
    a replay. If another value has that text already, it gets a suffix.

    `what` is "vertex" or "label", for messages. `values` maps each text to its value.

    >>> vertices = ValueTexts("vertex")
    >>> vertices.keep_all([7, "7", (0, 1)])
    ['7\x001', '7', '(0, 1)']
    >>> vertices.values[vertices.text(np.int64(7))]
    7
    >>> vertices.texts_of([(0, 1), "new"]), vertices.values_of(["(0, 1)", None])
    (['(0, 1)', 'new'], [(0, 1), None])
    """

    def __init__(self, what: str, values: dict[str, Hashable] | None = None) -> None:
        self.what = what
        self.values = values or {}
        self._texts = {value: text for text, value in self.values.items()}

    def text(self, value: Hashable) -> str:
        """The text that a value has, or would have if it were kept now."""
        try:
            text = self._texts.get(value)
        except TypeError:
            raise InputError(
                f"{self.what} {shown(value)} is not hashable; use text, a number or a tuple"
            ) from None
        return self._unused_text(value) if text is None else text

    def value(self, text: str | None) -> Hashable | None:
        """The value that has a text. None stays None."""
        return None if text is None else self.values[text]

    def texts_of(self, values: list[Hashable]) -> list[str]:
        """What `text` gives each of many values. This is quick if all have been kept."""
        try:
            return list(map(self._texts.__getitem__, values))
        except (KeyError, TypeError):
            return [self.text(value) for value in values]

    def values_of(self, texts: Iterable[Any]) -> list[Hashable]:
        """The value of each of many texts that have been kept. None stays None."""
        return list(map(self.values.get, texts))

    def keep(self, value: Hashable) -> str:
        """Remember a value, and return its text. Of equal values, the first kept is given back."""
        text = self.text(value)
        if text not in self.values:
            self.values[text] = value
            self._texts[value] = text
        return text

    def keep_all(self, values: list[Hashable]) -> list[str]:
        """Keep many values.

        Strings choose first, so that the texts of 7 and "7" do not depend on their order.
        """
        for value in values:
            if isinstance(value, str):
                self.keep(value)
        return [self.keep(value) for value in values]

    def keep_only(self, texts: Container[str | None]) -> None:
        """Forget every value whose text is not among these."""
        unused = [text for text in self.values if text not in texts]
        for text in unused:
            self.forget(text)

    def forget(self, text: str) -> None:
        if text in self.values:
            value = self.values.pop(text)
            self._texts.pop(value, None)

    def _unused_text(self, value: Hashable) -> str:
        if is_missing(value):
            advice = "None withdraws a label" if self.what == "label" else "leave it out"
            raise InputError(
                f"{shown(value)} marks a missing value and cannot be a {self.what}; {advice}"
            )
        without_surrogates = spelling(value).encode(errors="backslashreplace").decode()
        stem = as_text(without_surrogates, self.what)
        text = stem
        suffix = len(self.values)
        while text in self.values:
            text = f"{stem[:_LONGEST_STEM]}\0{suffix}"
            suffix += 1
        return text


def with_kind(vertex: Hashable, kind: str) -> str:
    """The text `KIND:ID`, by which the caller too knows a vertex that has a kind."""
    return vertex_id(kind, spelling(vertex))


def spelling(value: Hashable) -> str:
    """A text that is the same for equal numbers, and the same in every process."""
    if isinstance(value, str):
        return str.__str__(value)  # a subclass, such as an enum, may print as something else
    if isinstance(value, int | np.integer | np.bool_):
        return str(int(value))
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    if isinstance(value, tuple):
        return "(" + ", ".join(map(spelling, value)) + ")"
    if isinstance(value, frozenset):
        return "{" + ", ".join(sorted(map(spelling, value))) + "}"
    return str(value)
