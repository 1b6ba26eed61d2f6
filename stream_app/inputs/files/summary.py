"""Wording for the load report."""

from collections.abc import Sequence

from stream_app.errors import brief


def count(n: int, noun: str) -> str:
    """A number with its noun.

    >>> count(1, "vertex"), count(1200, "vertex"), count(2, "class")
    ('1 vertex', '1,200 vertices', '2 classes')
    """
    plural = {"vertex": "vertices", "class": "classes"}.get(noun, noun + "s")
    return f"{n:,} {noun if n == 1 else plural}"


def examples(texts: Sequence[str]) -> str:
    """The first few of some ids or labels."""
    return ", ".join(brief(text, 30) for text in texts[:3]) + (", …" if len(texts) > 3 else "")
