"""Compiled kernels on disk, each under a digest of all that went into it.

numba's own cache watches a kernel's file alone, though the kernels that it calls and the constants
that it reads are compiled into it too. It also cannot read a folder that it cannot write to, or use
code that was compiled for a lesser CPU than the host's.
"""

import hashlib
import os
import pickle
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import caching, compiler, serialize
from numba.misc.appdirs import user_cache_dir

from stream_app.graph import baseline_cpus
from stream_app.graph.compiling import announce

SHIPPED = Path(__file__).parents[1] / "compiled"  # the build of a wheel fills it; see setup.py


class KernelCache(caching.NullCache):
    """Takes the place of a numba dispatcher's cache.

    A file is never changed, so processes can share a folder.
    """

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        triple, cpu, features = target_context.codegen().magic_tuple()
        cpus = [(cpu, features), *baseline_cpus.within(features)]
        names = self._file_names(sig, [(triple, *each) for each in cpus])
        for name, folder in product(names, [*self._folders(), SHIPPED]):
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                parts = pickle.loads((folder / name).read_bytes())
                return compiler.CompileResult._rebuild(target_context, *parts)
        announce()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # it holds addresses in this process
            return
        (name,) = self._file_names(sig, [cres.codegen.magic_tuple()])
        data = serialize.dumps(cres._reduce())
        for folder in self._folders():
            with suppress(OSError):
                _write(folder / name, data)
                return

    def _file_names(self, signature: Any, targets: list[tuple[str, str, str]]) -> Iterator[str]:
        """The kernel's file for each target: a platform's triple, a CPU and its features."""
        function = self._dispatcher.py_func
        inputs = _Inputs(function.__module__).of(self._dispatcher)
        types = _spelt(signature)
        for target in targets:
            tools = sys.implementation.cache_tag, numba.__version__, np.__version__, target
            whole = tools, numba.config.BOUNDSCHECK, types, inputs  # type: ignore[attr-defined]
            key = hashlib.sha256(repr(whole).encode()).hexdigest()[:32]
            yield f"{function.__module__}.{function.__name__}-{key}.nbc"

    def _folders(self) -> Iterator[Path]:
        """Where compiled code may be.

        Each is read, and the first that can be written to is written to.
        """
        chosen = os.environ.get("NUMBA_CACHE_DIR")
        if chosen:
            yield Path(chosen)
        yield Path(self._dispatcher.py_func.__code__.co_filename).parent / "__pycache__"
        yield Path(user_cache_dir("spinestream", appauthor=False))
        with suppress(OSError, AttributeError):  # for a user with no home, where users have numbers
            spare = Path(tempfile.gettempdir(), f"spinestream-{os.getuid()}")
            spare.mkdir(mode=0o700, exist_ok=True)
            status = spare.lstat()
            # Or another user could plant code there.
            if status.st_uid == os.getuid() and not status.st_mode & 0o077:
                yield spare


class _Inputs:
    """Spells out what numba reads to compile a kernel: its code, and every value and kernel that
    the code names.
    """

    def __init__(self, module: str) -> None:
        self._package = module.partition(".")[0]
        self._seen: set[FunctionType] = set()

    def of(self, value: Any, attributes: tuple[str, ...] = ()) -> Any:
        if isinstance(value, numba.core.dispatcher.Dispatcher):
            return sorted(map(repr, self.of(tuple(value.targetoptions.items())))), self._function(
                value.py_func
            )
        if isinstance(value, CodeType):
            return (
                value.co_code,
                value.co_exceptiontable,
                value.co_names,
                value.co_varnames,
                self.of(value.co_consts),
            )
        if isinstance(value, np.ndarray):
            return str(value.dtype), value.shape, value.tobytes()
        if isinstance(value, tuple):
            return getattr(value, "_fields", None), [self.of(item) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(map(repr, value))
        if isinstance(value, ModuleType):
            used = (
                [name for name in attributes if name in vars(value)]
                if self._is_ours(value.__name__)
                else []
            )
            rest = tuple(name for name in attributes if name not in used)
            return value.__name__, [self.of(vars(value)[name], rest) for name in used]
        if callable(value) and hasattr(value, "__name__"):
            return self._callable(getattr(value, "__wrapped__", value))
        return repr(value)

    def _callable(self, value: Any) -> Any:
        """A class, an intrinsic or an overloaded function.

        What one of ours compiles to may be anywhere in its file.
        """
        module = getattr(value, "__module__", None) or ""
        if not self._is_ours(module):
            return module, value.__name__
        source = Path(sys.modules[module].__file__ or "").read_bytes()
        return (
            value.__name__,
            source,
            self._function(value) if isinstance(value, FunctionType) else None,
        )

    def _function(self, function: FunctionType) -> Any:
        if function in self._seen:
            return function.__module__, function.__qualname__
        self._seen.add(function)
        names = tuple(_names(function.__code__))
        scope = function.__globals__
        values = [scope[name] for name in names if name in scope]
        values += [cell.cell_contents for cell in function.__closure__ or ()]
        return self.of((function.__code__, function.__defaults__)), [
            self.of(value, names) for value in values
        ]

    def _is_ours(self, module: str) -> bool:
        return module.partition(".")[0] in (self._package, "stream_app")


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _spelt(kind: Any) -> Any:
    """A signature or a numba type, with the fields of named tuples, which their types' names leave
    out.
    """
    parts = kind if isinstance(kind, tuple) else getattr(kind, "types", ())
    # A tuple's class may name kernels, which are then compiled into whatever takes the tuple.
    tuple_class = getattr(kind, "instance_class", None)
    kernels = getattr(tuple_class, "kernels", ())
    code = _Inputs("stream_app").of((kernels, getattr(tuple_class, "width", None)))
    return str(kind), getattr(kind, "fields", None), code, [_spelt(part) for part in parts]


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{uuid.uuid4().hex}")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
