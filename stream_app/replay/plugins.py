"""Learners that users write."""

import importlib
import importlib.util
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from stream_app.errors import InputError, brief
from stream_app.learners import ALIASES, BUILT_IN, Learner


def resolve(specs: Iterable[str]) -> dict[str, type[Learner]]:
    """Learners by name, in order. A spec is a built-in name, `file.py:Class` or `module:Class`."""
    learners: dict[str, type[Learner]] = {}
    for spec in dict.fromkeys(specs):
        place, _, name = spec.rpartition(":")
        if not place:
            if spec not in BUILT_IN | ALIASES:
                raise InputError(
                    f"there is no learner named {brief(spec)}; choose from {', '.join(BUILT_IN)}, or give FILE.py:CLASS"
                )
            learners[spec] = (BUILT_IN | ALIASES)[spec]
            continue
        kind = getattr(_import(place), name, None)
        if not (isinstance(kind, type) and issubclass(kind, Learner)):
            raise InputError(f"{place} has no class {brief(name)} that derives from stream_app.Learner")
        if name in learners or name in BUILT_IN:
            raise InputError(f"two learners are named {brief(name)}; rename the class in {place}")
        learners[name] = kind
    return learners


def _import(place: str) -> ModuleType:
    try:
        spec = importlib.util.spec_from_file_location(f"spinestream_plugin_{Path(place).stem}", place)
        if spec is None or spec.loader is None:  # not the name of a Python file
            return importlib.import_module(place)
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    except Exception as error:
        raise InputError(f"cannot import {place}: {type(error).__name__}: {error}") from error
    return module
