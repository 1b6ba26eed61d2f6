"""Compiling or loading the kernels ahead, by applying a small stream that needs them.

`auto`'s kernels are compiled for each labelling, with and without features and interactions.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from stream_app.engine import runs, snapshot
from stream_app.engine.engine import Engine
from stream_app.events import (
    DEFAULT_GRAPH,
    Configure,
    Edge,
    Event,
    Features,
    GraphUpdate,
    Interaction,
    Label,
    Query,
    Rank,
    Rebuild,
    Suggest,
)
from stream_app.learners import BUILT_IN
from stream_app.learners.auto.reading import fill_caches

_ACCOUNTS = 160  # enough for trees to be fitted and kept
_RING = [Edge("a", "b"), Edge("b", "c"), Edge("c", "d"), Edge("d", "a")]


def warm_up(
    learners: Iterable[str] = tuple(BUILT_IN),
    asking: bool = False,
    *,
    features: bool = False,
    interactions: bool = False,
    **settings: Any,
) -> None:
    """Compile or load the loops that some learners need, so that no event waits.

    `asking` adds those of rankings and reasons. The graph has `features` and `interactions` if
    asked, and the other keywords are its settings.
    """
    engine = Engine()
    learners = list(learners)
    events: list[Event] = [Configure(learners, **settings), GraphUpdate(add_edges=_RING)]
    if features:
        events += [Features(name, {"x": float(ord(name))}) for name in "abcd"]
    if interactions:
        events += [Interaction("a", "b", features={"amount": 1.0}, time=0)]
    questions: list[Event] = [Query("b", explain=asking)]
    if asking:
        questions += [Rank(label="x"), Suggest()]
    events += [Label("a", "x"), Label("c", "y"), *questions]
    if interactions or (features and "auto" in learners):
        events += [*_accounts(features, interactions), *questions]
    for event in events:
        engine.apply(event)
    if interactions:
        _run_interactions(engine)
    engine.apply_run([Query("b")] * runs.SHORTEST)  # while there are still two classes
    engine.apply(GraphUpdate(add_edges=[Edge("d", "e")], remove_edges=_RING[:1]))
    engine.apply(Label("c", None))
    if interactions:
        for event in _ageing():
            engine.apply(event)
    if "auto" in learners:
        fill_caches(engine.graphs[DEFAULT_GRAPH].graph)  # as only a large batch does
    if interactions:
        snapshot.load(snapshot.dump(engine))
    if interactions and learners != ["spine"]:
        warm_up(["spine"], interactions=True)  # for the runs that have no ranker


def warm_up_auto(mode: str, asking: bool, *, features: bool, interactions: bool) -> None:
    """As `warm_up`, for `auto` on a graph whose settings have this `mode`."""
    labelling = None if mode == "cases" else mode
    warm_up(
        ["auto"],
        asking,
        features=features,
        interactions=interactions,
        labelling=labelling,
        positive="x",
        alert_above=0.5 if asking else None,
    )


def _run_interactions(engine: Engine) -> None:
    """Go on with interactions until `auto` rests, and a compiled run takes some."""
    for _ in range(_ACCOUNTS):
        engine.apply(Rebuild())
        taken, _ = engine.apply_run([Interaction("a", "b", time=0)])
        if taken:
            return
        engine.apply(Interaction("a", "b", time=0))


def _accounts(features: bool, interactions: bool) -> Iterator[Event]:
    """Vertices whose class shows in a middling amount, which trees find and a line does not."""
    amounts = [float(number * 37 % _ACCOUNTS) for number in range(_ACCOUNTS)]
    for number, amount in enumerate(amounts):
        if features:
            yield Features(f"v{number}", {"x": amount})
        if interactions:
            payee = f"v{(number + 1) % _ACCOUNTS}"
            yield Interaction(f"v{number}", payee, features={"amount": amount}, time=0)
    for number, amount in enumerate(amounts):
        yield Label(f"v{number}", "x" if 0.35 < amount / _ACCOUNTS < 0.65 else "y")


def _ageing() -> Iterator[Event]:
    """Interactions that go on until the first have expired."""
    yield Configure(edge_lifetime=4)
    for time in range(1, 8):
        yield Interaction("a", "b", time=time)
    yield Interaction("a", "c", time=1e6)  # whose date the clock never confirms
    yield GraphUpdate(remove_edges=[Edge("a", "b")], time=8)
