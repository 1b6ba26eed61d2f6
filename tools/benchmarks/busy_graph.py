"""A large graph of payments in a steady state, and the stream that keeps it so.

Its edges are spread evenly over their lifetime, so one expires for each payment that arrives.
"""

import itertools
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from benchmarks.graphs import hub_heavy_ends
from benchmarks.paced_client import Step
from stream_app.engine import Engine
from stream_app.engine.ageing import Ageing
from stream_app.engine.graph_state import GraphState
from stream_app.events import (
    DEFAULT_GRAPH,
    Configure,
    Defaults,
    GraphEvent,
    Interaction,
    Label,
    Limits,
    Query,
    Settings,
)
from stream_app.graph.edges import EdgeList, Interactions, Load, unit_weights

SETTINGS = Settings(labelling="positive-only", positive="fraud")
_LIMITS = Limits(memory_mb=2**20)  # it is the real memory that is measured
_ALERT_ABOVE = 0.99
_DAYS = 14
_LIFETIME = _DAYS * 86_400
_NOW = 1_800_000_000
# `auto` is fitted again when the cases have grown by a sixth: first after about 2,200 payments.
_CASES = 120
_PAYMENTS_PER_CASE = 100
_PATCHES_UNTIL_REBUILD = 5000


def build(vertices: int, scope: int) -> Engine:
    """An engine with so many vertices, and about ten times as many edges."""
    engine = Engine()
    engine.apply(Defaults(learners=["auto"], settings=SETTINGS, limits=_LIMITS, scope=scope))
    draw = np.random.default_rng(0)
    for case in draw.choice(vertices, _CASES, replace=False):
        engine.apply(Label(str(case), "fraud"))

    # A graph that ages takes a load row by row, so ageing is added to this one afterwards.
    state = engine.graphs[DEFAULT_GRAPH]
    state.graph.settings = replace(SETTINGS, edge_lifetime=_LIFETIME)
    edges = _history(vertices, draw)
    engine.apply(Load(DEFAULT_GRAPH, edges))
    _start_ageing(state, edges)

    engine.apply(Configure(alert_above=_ALERT_ABOVE))
    # A rebuild falls due when the spine's patches reach a quarter of the vertices and edges.
    state.patches = (state.graph.vertices + state.graph.edges) // 4 - _PATCHES_UNTIL_REBUILD
    return engine


def payments(vertices: int) -> Iterator[Step]:
    """Each payment's interaction, with a new case now and then, and the query about its payee."""
    draw = np.random.default_rng(1)
    seconds_apart = _LIFETIME / (10 * vertices)
    for number in itertools.count(1):
        payer = str(draw.integers(vertices))
        payee = str(int(vertices * draw.random() ** 4))
        amount = {"amount": draw.lognormal(3.5, 1.2)}
        time = _NOW + number * seconds_apart
        events: list[GraphEvent] = [Interaction(payer, payee, features=amount, time=time)]
        if number % _PAYMENTS_PER_CASE == 0:
            events.append(Label(payer, "fraud"))
        yield events, Query(payee)


def _history(vertices: int, draw: np.random.Generator) -> EdgeList:
    """A lifetime of payments in time order, each between another pair."""
    ends = hub_heavy_ends(vertices, draw)
    pairs = np.sort(np.maximum(*ends) * vertices + np.minimum(*ends))
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    # Each day's payments are in the order of their payers, which makes them quicker to load.
    days = draw.integers(_DAYS, size=len(pairs))
    pairs = np.sort(days * vertices**2 + pairs) % vertices**2
    payers, payees = np.divmod(pairs, vertices)
    is_edge = payers != payees
    count = int(is_edge.sum())
    interactions = Interactions(
        relations=[""],
        relation_of=np.zeros(count, np.int32),
        feature_names=["amount"],
        features=draw.lognormal(3.5, 1.2, (count, 1)),
        times=np.linspace(_NOW - _LIFETIME + 1, _NOW, count),
    )
    ids = list(map(str, range(vertices)))
    sources = payers[is_edge].astype(np.int32)
    targets = payees[is_edge].astype(np.int32)
    return EdgeList(ids, sources, targets, unit_weights(count), interactions)


def _start_ageing(state: GraphState, edges: EdgeList) -> None:
    """Give each edge the time of its payment, in the form that a snapshot has."""
    slots = np.array([state.graph.index[name] for name in edges.ids], np.int32)
    count = len(edges.sources)
    stored = {
        "ends": np.column_stack([slots[edges.sources], slots[edges.targets]]),
        "times": edges.interactions.times,
        "weights": np.ones(count),
        "undated": np.zeros(count, bool),
        "by_maximum": np.ones(count, bool),
    }
    state.ageing = Ageing(state.graph)
    state.ageing.restore(stored)
