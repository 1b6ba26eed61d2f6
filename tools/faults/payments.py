"""A topic of payments and chargebacks, dense enough that workers take it through compiled runs.

Its graph has confirmed cases, ageing and alerts. The last release can read the topic too.
"""

import itertools
import json
import random
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from stream_app.events import (
    Configure,
    Edge,
    Features,
    GraphEvent,
    GraphUpdate,
    Interaction,
    Label,
    Query,
)

TOPIC = "transfers"
GRAPH = "accounts"
CASE = "fraud"
CONFIGURE = Configure(
    ["auto", "spine"],
    labelling="positive-only",
    positive=CASE,
    edge_lifetime="3h",
    alert_above=0.6,
    graph=GRAPH,
)

_MAPPING = """
[[source]]
topic = "{topic}"
graph = "{graph}"
time = "at"
where = "payee"
edge = {{ source = "payer", target = "payee", weight = "amount"{edge_features} }}
features = {{ vertex = "payer", features = "{{country: country, balance: balance}}" }}
query = {{ vertex = "payee", id = "id" }}

[[source]]
topic = "{topic}"
graph = "{graph}"
time = "at"
where = "account"
label = {{ vertex = "account", label = "'{case}'" }}
"""
_START = 1.7e9
_SECONDS_APART = 60  # so an edge lasts for 180 payments
_MERCHANTS = 8
_CUSTOMERS = 200  # at a time
_PAYMENTS_PER_NEW_CUSTOMER = 4
_TO_MERCHANTS = 0.3  # of the payments
_CHARGED_BACK = 0.02  # of the payments


class Payment(NamedTuple):
    id: str
    at: float
    payer: str
    payee: str
    amount: float
    country: str
    balance: float


class Chargeback(NamedTuple):
    at: float
    account: str


def mapping(for_release: bool) -> str:
    """The last release has no numbers on edges but their weights."""
    edge_features = "" if for_release else ', features = "{amount: amount}"'
    return _MAPPING.format(topic=TOPIC, graph=GRAPH, case=CASE, edge_features=edge_features)


def records(seed: int) -> Iterator[Payment | Chargeback]:
    """Payments without end, among a few merchants and customers that come and go."""
    draw = random.Random(seed)
    for number in itertools.count():
        at = _START + _SECONDS_APART * number
        first_customer = _MERCHANTS + number // _PAYMENTS_PER_NEW_CUSTOMER
        payer, payee = draw.sample(range(first_customer, first_customer + _CUSTOMERS), 2)
        if draw.random() < _TO_MERCHANTS:
            payee = draw.randrange(_MERCHANTS)
        yield Payment(
            id=f"transfer {number}",
            at=at,
            payer=f"v{payer}",
            payee=f"v{payee}",
            amount=round(draw.uniform(1, 900), 2),
            country=draw.choice(("de", "fr", "nl")),
            balance=round(draw.uniform(0, 5000), 2),
        )
        if draw.random() < _CHARGED_BACK:
            yield Chargeback(at, f"v{payer}")


def records_in(journal: Iterable[bytes]) -> int:
    """How many records a journal without verdicts has taken. Each gave one query or one label."""
    events = map(json.loads, journal)
    return sum(event["type"] in ("query", "label") and event["graph"] == GRAPH for event in events)


def events_of(record: Payment | Chargeback, by_release: bool = False) -> list[GraphEvent]:
    """What the mapping must make of a record. The last release's `edge` gave a graph update."""
    common = {"time": record.at, "graph": GRAPH}
    if isinstance(record, Chargeback):
        return [Label(record.account, CASE, **common)]
    described = {"country": record.country, "balance": record.balance}
    if by_release:
        return [
            GraphUpdate([Edge(record.payer, record.payee, record.amount)], **common),
            Features(record.payer, described, **common),
            Query(record.payee, record.id, **common),
        ]
    numbers = {"amount": record.amount}
    going_on = common | {"record_continues": True}
    return [
        Interaction(record.payer, record.payee, None, numbers, record.amount, **going_on),
        Features(record.payer, described, same_record=True, **going_on),
        Query(record.payee, record.id, same_record=True, **common),
    ]
