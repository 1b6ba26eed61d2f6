"""Online prediction of a graph's vertex labels.

The names in `__all__` are the public interface; everything else in the package may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from stream_app.errors import EventError, InputError, SnapshotError, SpinestreamError

__all__ = [
    "EventError",
    "Guess",
    "InputError",
    "Learner",
    "Predictor",
    "SnapshotError",
    "SpinestreamError",
    "backtest",
    "check_learner",
    "compare",
]

if TYPE_CHECKING:
    from stream_app.api.predictor import Predictor
    from stream_app.learners import Guess, Learner
    from stream_app.studies.conformance import check_learner
    from stream_app.studies.public import backtest, compare
else:
    # These load numpy and numba, which the command line should not wait for until it needs them.
    _HOMES = {
        "Predictor": "api.predictor",
        "Guess": "learners",
        "Learner": "learners",
        "check_learner": "studies.conformance",
        "backtest": "studies.public",
        "compare": "studies.public",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
