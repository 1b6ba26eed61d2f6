"""Write a plot."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from stream_app.errors import InputError
from stream_app.inputs.files.output import atomic

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def check_plot(path: str | None) -> None:
    """Refuse a name that no plot can be written under, before the work that it would show."""
    if path is None:
        return
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot {path}: end the name with .png, .svg or .pdf")
    if not Path(path).parent.is_dir():
        raise InputError(f"--plot {path}: there is no folder {Path(path).parent}")


@contextmanager
def figure(path: str, width: float, height: float) -> Iterator["Figure"]:
    """A figure of so many inches that is saved when the block ends.

    Its text is never read as mathematics.
    """
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    style = {
        "text.parse_math": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
    }
    with rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")
        drawn = Figure((width, height), dpi=110, layout="constrained")
        yield drawn
        with atomic(path) as stream:
            drawn.savefig(stream, format=Path(path).suffix[1:].lower())
