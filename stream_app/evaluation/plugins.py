"""Find learner classes, ours or a user's, from the names that a command is given."""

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
        location, _, name = spec.rpartition(":")
        if not location:
            learners[spec] = _built_in(spec)
            continue
        learner_class = _plugin(location, name)
        if name in learners or name in BUILT_IN:
            raise InputError(
                f"two learners are named {brief(name)}; rename the class in {location}"
            )
        learners[name] = learner_class
    return learners


def _built_in(name: str) -> type[Learner]:
    learner_class = (BUILT_IN | ALIASES).get(name)
    if learner_class is None:
        raise InputError(
            f"there is no learner named {brief(name)}; choose from {', '.join(BUILT_IN)}, "
            "or give FILE.py:CLASS"
        )
    return learner_class


def _plugin(location: str, name: str) -> type[Learner]:
    try:
        module = _import(location)
    except Exception as error:  # a user's module may raise anything
        raise InputError(f"cannot import {location}: {type(error).__name__}: {error}") from error
    learner_class = getattr(module, name, None)
    if not (isinstance(learner_class, type) and issubclass(learner_class, Learner)):
        raise InputError(
            f"{location} has no class {brief(name)} that derives from stream_app.Learner"
        )
    return learner_class


def _import(location: str) -> ModuleType:
    module_name = f"spinestream_plugin_{Path(location).stem}"
    spec = importlib.util.spec_from_file_location(module_name, location)
    if spec is None or spec.loader is None:  # not the name of a Python file
        return importlib.import_module(location)
    module = importlib.util.module_from_spec(spec)
    sys.modules[module_name] = module
    spec.loader.exec_module(module)
    return module
