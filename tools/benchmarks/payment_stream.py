"""A seeded stream of payments between accounts, with hubs, rings of fraud and late cases.

It is written as a team's own topics would hold it, beside a mapping. Each payment gives an
interaction, three features of the payer and a query about the payee.
"""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

DAY = 86_400
FLAGS = "--positive", "fraud", "--labelling", "positive-only", "--edge-lifetime", "14d"

_START = datetime(2026, 1, 1, tzinfo=UTC).timestamp()
_DAYS = 60
_PAYMENTS_PER_ACCOUNT = 5
_MERCHANTS = 200
_TO_MERCHANTS = 0.4  # of the payments
_FRAUDS = 0.02  # of the accounts
_RING_SIZE = 8
_WITHIN_RINGS = 0.03  # of the payments
_REPORTED = 0.6  # of the frauds
_COUNTRIES = "de", "fr", "es", "it", "nl", "pl", "se", "ie"

_MAPPING = """
[[source]]
topic = "{prefix}payments"
graph = "accounts"
time = "created_at"
edge = {{ source = "payer.id", target = "payee.id", {amount} }}
query = {{ vertex = "payee.id", id = "payment_id" }}

[source.features]
vertex = "payer.id"
features = "{{country: payer.country, age_days: payer.age_days, balance: payer.balance}}"

[[source]]
topic = "{prefix}chargebacks"
graph = "accounts"
time = "at"
label = {{ vertex = "account", label = "'fraud'" }}
"""


class PaymentStream(NamedTuple):
    """The records of two topics, each in time order."""

    payments: list[dict[str, Any]]
    chargebacks: list[dict[str, Any]]


def mapping(for_release: bool = False, prefix: str = "") -> str:
    """Version 0.2.0 has no numbers on edges but their weights."""
    amount = 'weight = "amount"' if for_release else 'features = "{amount: amount}"'
    return _MAPPING.format(amount=amount, prefix=prefix)


def generate(count: int, seed: int = 0) -> PaymentStream:
    """So many payments over 60 days. A reported fraud is confirmed 5 to 20 days after it begins."""
    draw = np.random.default_rng(seed)
    accounts = max(count // _PAYMENTS_PER_ACCOUNT, 4 * _MERCHANTS)
    times = _START + np.sort(draw.uniform(0, _DAYS * DAY, count))
    payers = draw.integers(_MERCHANTS, accounts, count)
    payees = draw.integers(_MERCHANTS, accounts, count)

    # The largest merchant is paid twice as often as the second, and so on.
    popularity = 1 / np.arange(1, _MERCHANTS + 1)
    to_merchant = draw.random(count) < _TO_MERCHANTS
    payees[to_merchant] = draw.choice(
        _MERCHANTS, to_merchant.sum(), p=popularity / popularity.sum()
    )

    # Each ring is active for about a week, one after another.
    ring_count = int(_FRAUDS * accounts) // _RING_SIZE
    rings = draw.choice(np.arange(_MERCHANTS, accounts), (ring_count, _RING_SIZE), replace=False)
    in_ring = np.flatnonzero(draw.random(count) < _WITHIN_RINGS)
    progress = in_ring / count + draw.uniform(-0.06, 0.06, len(in_ring))
    ring_of = np.clip(progress * ring_count, 0, ring_count - 1).astype(int)
    members = draw.integers(0, _RING_SIZE, len(in_ring))
    others = (members + draw.integers(1, _RING_SIZE, len(in_ring))) % _RING_SIZE
    payers[in_ring] = rings[ring_of, members]
    payees[in_ring] = rings[ring_of, others]

    countries = draw.choice(_COUNTRIES, accounts)
    opened = _START - draw.exponential(700 * DAY, accounts)
    opened[rings] = _START - draw.exponential(200 * DAY, rings.shape)
    amounts = draw.lognormal(3.5, 1.2, count).round(2) + 0.01
    balances = draw.lognormal(6.5, 1.5, count).round(2)
    payments = [
        {
            "payment_id": f"p{k}",
            "created_at": _iso(times[k]),
            "payer": {
                "id": f"a{payer}",
                "country": str(countries[payer]),
                "age_days": int((times[k] - opened[payer]) // DAY),
                "balance": float(balances[k]),
            },
            "payee": {"id": f"a{payee}"},
            "amount": round(float(amounts[k]), 2),
        }
        for k, (payer, payee) in enumerate(zip(payers, payees, strict=True))
    ]

    frauds, first_payments = np.unique(payees[in_ring], return_index=True)
    confirmed = times[in_ring[first_payments]] + draw.uniform(5 * DAY, 20 * DAY, len(frauds))
    is_reported = (draw.random(len(frauds)) < _REPORTED) & (confirmed < times[-1])
    cases = sorted(zip(confirmed[is_reported], frauds[is_reported], strict=True))
    chargebacks = [{"at": _iso(time), "account": f"a{fraud}"} for time, fraud in cases]
    return PaymentStream(payments, chargebacks)


def write(stream: PaymentStream, folder: Path, for_release: bool = False) -> list[str]:
    """Write the records and a mapping, and return the flags with which `replay` reads them."""
    folder.mkdir(parents=True, exist_ok=True)
    sources = folder / "sources.toml"
    sources.write_text(mapping(for_release))
    flags = ["--sources", str(sources)]
    for topic, records in stream._asdict().items():
        path = folder / f"{topic}.jsonl"
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        flags += ["--records", f"{topic}={path}"]
    return flags


def _iso(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds")
