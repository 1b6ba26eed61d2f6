"""Array types, and the way loops over them are compiled."""

import ctypes
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.registry import CPUDispatcher
from numpy.typing import NDArray

from stream_app.graph.kernel_cache import KernelCache

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]
Singles = NDArray[np.float32]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_NARROW = numba.int8, numba.int16, numba.int32
_Array = TypeVar("_Array", bound=NDArray[Any])


class _Kernel(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """numba would compile a callee again for each constant that it is given, and for each width
        of integer.
        """
        plain = (numba.types.unliteral(kind) for kind in args)
        widened = tuple(numba.int64 if kind in _NARROW else kind for kind in plain)
        return super().get_call_template(widened, kws)


def kernel(function: _Function, **options: bool | str) -> _Function:
    """Compile a loop on first use and keep it on disk.

    It releases the GIL, and divides by zero as numpy does.
    """
    usual = {
        "nopython": True,
        "nogil": True,
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
        "_nrt": True,
    }
    compiled: Any = _Kernel(function, targetoptions=usual | options)
    compiled._cache = KernelCache(compiled)
    return cast(_Function, compiled)


def tight(function: _Function) -> _Function:
    """A kernel that makes no array and is handed none back.

    It counts no references, so it is cheap to call.
    """
    return kernel(function, _nrt=False)


def inlined(function: _Function) -> _Function:
    """A tight kernel that is a step of another's inner loop, and is compiled into it.

    Python cannot call it.
    """
    return kernel(function, _nrt=False, forceinline=True, no_cpython_wrapper=True)


def spliced(function: _Function) -> _Function:
    """A kernel that only passes work on to a large one, and becomes part of its caller's code.

    Each kernel that is compiled by itself has all that it calls optimised over again.
    """
    return kernel(function, inline="always")


def grown(array: _Array, rows: int, fill: float = 0) -> _Array:
    """Return the array if it has that many rows, or else a copy with room to spare."""
    if len(array) >= rows:
        return array
    larger = np.zeros((max(rows, len(array) * 3 // 2 + 16), *array.shape[1:]), array.dtype)
    if fill:  # zeros take no memory until they are written
        larger[len(array) :] = fill
    larger[: len(array)] = array
    return cast(_Array, larger)


def release_freed_memory() -> None:
    """Give the system back the gaps that temporary arrays have left in glibc's heap, which no
    larger array can use.
    """
    if sys.platform == "linux":
        libc = ctypes.CDLL(None)
        if hasattr(libc, "malloc_trim"):
            libc.malloc_trim(0)
