"""Data to try the product on: real handwritten digits, and made-up payments and sensor readings."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from stream_app.errors import InputError
from stream_app.formats.output import write_csv
from stream_app.graph.edges import Dataset
from stream_app.points.cloud import Points
from stream_app.points.construction import Construction, build
from stream_app.replay.orders import shuffled

Table = list[tuple[object, ...]]  # a header, and then rows

_START = datetime(2026, 1, 1, tzinfo=UTC)
_ACCOUNTS, _RINGS, _RING, _DAYS = 1500, 12, 10, 120
_SENSORS, _HOURS = 24, 240


def digits() -> Dataset:
    """scikit-learn's handwritten digits, each linked to its 10 nearest, in random order."""
    from sklearn.datasets import load_digits

    pixels, labels = load_digits(return_X_y=True)
    points = Points(list(map(str, range(len(labels)))), pixels, list(map(str, labels)))
    return Dataset(build(points, Construction(knn=10)), shuffled(points.labelled(), 0))


def payments() -> dict[str, Table]:
    """Accounts that mostly pay their own circle, and rings of fraud that hide among them and are found out late."""
    random = np.random.default_rng(0)
    opened, rings = random.uniform(0, _DAYS * 0.7, _ACCOUNTS), random.permutation(_ACCOUNTS)[: _RINGS * _RING]
    payers = random.integers(_ACCOUNTS, size=6 * _ACCOUNTS)
    near = (payers + random.integers(1, 25, len(payers))) % _ACCOUNTS
    payees = np.where(random.random(len(payers)) < 0.85, near, random.integers(_ACCOUNTS, size=len(payers)))
    members = random.integers(len(rings), size=3 * len(rings))
    fellows = members // _RING * _RING + random.integers(_RING, size=len(members))
    payers, payees = np.r_[payers, rings[members]], np.r_[payees, rings[fellows]]
    since = np.maximum(opened[payers], opened[payees])
    days = since + random.random(len(since)) * np.minimum(30, _DAYS - since)
    paid: Table = [
        (f"a{payers[k]}", f"a{payees[k]}", _time(days[k]), round(float(random.lognormal(3.5, 1)), 2))
        for k in np.argsort(days)
        if payers[k] != payees[k]
    ]
    found = sorted((opened[account] + random.uniform(20, 70), account) for account in rings)
    charged: Table = [(f"a{account}", "fraud", _time(day)) for day, account in found if day < _DAYS]
    reviewed: Table = [(f"a{k}", "fraud" if k in rings else "ok") for k in range(0, _ACCOUNTS, 3)]
    return {
        "payments.csv": [("source", "target", "time", "amount"), *paid],
        "chargebacks.csv": [("vertex", "label", "time"), *charged],
        "reviewed.csv": [("vertex", "label"), *reviewed],
    }


def sensors() -> dict[str, Table]:
    """Sensors along a ring road. Jams come at rush hours, last a while and spread; a third report each hour."""
    random, jam = np.random.default_rng(0), np.zeros(_SENSORS)

    def readings() -> Iterator[tuple[object, ...]]:
        for hour in range(_HOURS):
            jam[:] = 0.5 * jam + 0.2 * (np.roll(jam, 1) + np.roll(jam, -1)) + random.normal(0, 0.5, _SENSORS)
            level = jam + 1.5 * (hour % 24 in (7, 8, 9, 16, 17, 18))
            for sensor in np.flatnonzero(random.random(_SENSORS) < 1 / 3):
                yield _time(hour / 24), f"s{sensor}", "jam" if level[sensor] > 0.7 else "free"

    return {
        "roads.csv": [("source", "target"), *((f"s{k}", f"s{(k + 1) % _SENSORS}") for k in range(_SENSORS))],
        "readings.csv": [("time", "vertex", "label"), *readings()],
    }


def write_all(folder: Path) -> list[str]:
    """Write every sample as CSV, and return the files' names. No file is overwritten."""
    graph = digits()
    ends = (map(graph.edges.ids.__getitem__, end) for end in (graph.edges.sources, graph.edges.targets))
    tables: dict[str, Table] = {
        "digit-edges.csv": [("source", "target"), *zip(*ends, strict=True)],
        "digit-labels.csv": [("vertex", "label"), *graph.labels],
    }
    return write(folder, tables | payments() | sensors())


def write(folder: Path, tables: dict[str, Table]) -> list[str]:
    for name in tables:
        if (folder / name).exists():
            raise InputError(f"{folder / name} is there already; name an empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    for name, (header, *rows) in tables.items():
        write_csv(folder / name, list(map(str, header)), rows)
    return list(tables)


def _time(days: float) -> str:
    return (_START + timedelta(seconds=round(days * 86_400))).strftime("%Y-%m-%dT%H:%M:%SZ")
