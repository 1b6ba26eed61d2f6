"""Compile the numerical loops ahead of their use. numba keeps them on disk."""

from itertools import product

from stream_app.engine import warm_up, warm_up_auto
from stream_app.events import Defaults, Link
from stream_app.events.labellings import RULES


def precompile(everything: bool = False) -> None:
    """Compile the default learners' loops, or with `everything` those of any learner or setting."""
    warm_up(Defaults().learners)
    if not everything:
        return
    warm_up(asking=True)
    for mode, features, interactions in product(RULES, (False, True), (False, True)):
        warm_up_auto(mode, asking=True, features=features, interactions=interactions)
    warm_up(["auto"], features=True, link=Link(knn=2))
