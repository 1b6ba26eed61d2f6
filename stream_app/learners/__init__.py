"""The learners, one a file."""

from stream_app.learners.auto import Auto
from stream_app.learners.base import Guess, Learner
from stream_app.learners.harmonic import Harmonic
from stream_app.learners.majority import Majority
from stream_app.learners.neighbours import Neighbours
from stream_app.learners.pounce import ExactPounce, Pounce, PounceWithoutTree
from stream_app.learners.specialists import Specialists
from stream_app.learners.spine import NearestOnSpine

BUILT_IN: dict[str, type[Learner]] = {
    "auto": Auto,
    "spine": NearestOnSpine,
    "pounce": Pounce,
    "pounce-exact": ExactPounce,
    "pounce-no-tree": PounceWithoutTree,
    "specialists": Specialists,
    "harmonic": Harmonic,
    "neighbours": Neighbours,
    "majority": Majority,
}
NAMES = tuple(BUILT_IN)
ALIASES: dict[str, type[Learner]] = {"label-propagation": Harmonic}

__all__ = ["ALIASES", "BUILT_IN", "NAMES", "Guess", "Learner"]
