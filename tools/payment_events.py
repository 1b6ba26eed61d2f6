"""Seeded random interactions, to mix into another stream of events."""

import random
from collections.abc import Iterable, Iterator

from stream_app.events import GraphEvent, Interaction, Label, Query

_SHARE = 0.3  # of the queries and labels, which an interaction follows
_ACCOUNTS = 20
_DEVICES = 6


def with_payments(events: Iterable[GraphEvent], seed: int) -> Iterator[GraphEvent]:
    """The same events, with payments, refunds, card checks and uses of devices between them.

    Each starts from the vertex of the event before it, and has that event's graph and time.
    """
    draw = random.Random(seed)
    for event in events:
        yield event
        if isinstance(event, Query | Label) and draw.random() < _SHARE:
            yield _interaction_after(event, draw)


def _interaction_after(event: Query | Label, draw: random.Random) -> Interaction:
    common = {"time": event.time, "graph": event.graph}
    if draw.random() < 0.25:
        device = str(draw.randrange(_DEVICES))
        return Interaction(event.vertex, device, "uses", target_kind="device", **common)
    payee = f"v{draw.randrange(_ACCOUNTS)}"
    amount = draw.choice((-20.0, 0.0, 0.5, 20.0, 9000.0))
    relation = "refund" if amount < 0 else draw.choice(("pays", None))
    features = {"amount": amount, "abroad": draw.choice((True, False, None))}
    return Interaction(event.vertex, payee, relation, features, amount, **common)
