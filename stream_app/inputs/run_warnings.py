"""The warnings that are given before and after a dataset is run through learners."""

from collections.abc import Collection, Iterable

from stream_app.inputs.files.source import Say

SLOW_FROM_VERTICES = 5000
_HARMONIC_NAMES = {"harmonic", "label-propagation"}


def warn_if_slow(learners: Collection[str], vertices: int, say: Say) -> bool:
    """Warn if these learners will be slow on a graph of this size. Return whether they will."""
    is_slow = vertices >= SLOW_FROM_VERTICES and not _HARMONIC_NAMES.isdisjoint(learners)
    if is_slow:
        say(
            "harmonic solves a linear system for each trial, "
            f"which is slow on {vertices:,} vertices; auto is about as accurate and far faster"
        )
    return is_slow


def say_engine_warnings(warnings: Iterable[str], say: Say, *, leaks_reported: bool) -> None:
    """Say each of an engine's warnings once.

    A file of features is checked for leaks as it is read. With `leaks_reported`, the engine's own
    warnings of leaks are left out.
    """
    from stream_app.scoring.leaks import ADVICE  # loads numpy, which --help does not need

    for warning in dict.fromkeys(warnings):
        if not (leaks_reported and warning.endswith(ADVICE)):
            say(f"warning: {warning}")
