"""Tell which library a data frame is of, and make one for a result."""

from importlib.util import find_spec
from typing import Any

import numpy as np

from stream_app.api.arguments import shown
from stream_app.errors import InputError

LIBRARIES = ("pandas", "polars", "pyarrow")


def library_of(value: object) -> str | None:
    """The library whose frame or series this is; None for any other value."""
    package = type(value).__module__.partition(".")[0]
    return package if package in LIBRARIES else None


def make_frame(columns: dict[str, Any], library: str | None) -> Any:
    """A frame of that library, or else of the first that is installed."""
    import narwhals as nw

    if library is None:
        library = next(name for name in LIBRARIES if find_spec(name))
    elif library not in LIBRARIES or not find_spec(library):
        raise InputError(
            f"frame is {shown(library)}; name an installed library among {', '.join(LIBRARIES)}"
        )
    if library != "pandas":  # the others mark a missing number with null
        columns = {name: _nan_as_none(column) for name, column in columns.items()}
    return nw.from_dict(columns, backend=library).to_native()  # type: ignore[arg-type]


def _nan_as_none(column: Any) -> Any:
    if not isinstance(column, np.ndarray):
        return column
    numbers = column.astype(object)
    numbers[np.isnan(column)] = None
    return numbers.tolist()
