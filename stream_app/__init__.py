"""Online prediction of a graph's vertex labels.

The names in `__all__` are the public interface, with `RiverClassifier`, which is not listed because
it needs River. Everything else in the package may change.

The packages, from the top down. Each imports only from those below it.

- `cli`: the commands.
- `evaluation`: replays, comparisons and backtests.
- `api`, `web`: the `Predictor`; the HTTP server and its page.
- `kafka`: the commit protocol, the clients and the worker.
- `state`: state files, and setting an engine up.
- `engine`, `inputs`: what each event does; reading files and records.
- `learners`, `scoring`: the learners; counts of mistakes, and their bounds.
- `points`: graphs built from feature vectors.
- `graph`: the live graph, its spine and its numerical loops.
- `events`, `stored`, `errors`: the types, the envelope of stored formats, and the exceptions.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from stream_app.errors import ConflictError, EventError, InputError, SnapshotError, SpinestreamError

__all__ = [
    "ConflictError",
    "EventError",
    "GraphClassifier",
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
    from stream_app.api.graph_classifier import GraphClassifier
    from stream_app.api.predictor import Predictor
    from stream_app.api.river_classifier import RiverClassifier as RiverClassifier
    from stream_app.evaluation.conformance import check_learner
    from stream_app.evaluation.from_tables import backtest, compare
    from stream_app.learners import Guess, Learner
else:
    # These load numpy and numba, which the command line should not wait for until it needs them.
    _LAZY_MODULES = {
        "Predictor": "api.predictor",
        "GraphClassifier": "api.graph_classifier",
        "RiverClassifier": "api.river_classifier",
        "Guess": "learners",
        "Learner": "learners",
        "check_learner": "evaluation.conformance",
        "backtest": "evaluation.from_tables",
        "compare": "evaluation.from_tables",
    }

    def __getattr__(name: str) -> object:
        if name not in _LAZY_MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = import_module(f"{__name__}.{_LAZY_MODULES[name]}")
        return getattr(module, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
