"""Data to try the product on: real handwritten digits, and made-up payments and traffic."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from stream_app.errors import InputError
from stream_app.evaluation.sample_payments import ACCOUNTS, DAYS, PaymentHistory
from stream_app.graph.edges import Dataset
from stream_app.inputs.files.output import write_csv
from stream_app.inputs.orders import shuffled
from stream_app.points.cloud import Points
from stream_app.points.construction import Construction, build

CsvRows = list[tuple[object, ...]]  # a header, and then rows

_START = datetime(2026, 1, 1, tzinfo=UTC)
_SENSORS = 24
_HOURS = 240
_RUSH_HOURS = (7, 8, 9, 16, 17, 18)


def digits() -> Dataset:
    """scikit-learn's handwritten digits, each linked to its 10 nearest, in random order."""
    from sklearn.datasets import load_digits

    pixels, labels = load_digits(return_X_y=True)
    ids = [str(row) for row in range(len(labels))]
    points = Points(ids, pixels, [str(label) for label in labels])
    return Dataset(build(points, Construction(knn=10)), shuffled(points.labelled(), 0))


def payments() -> dict[str, CsvRows]:
    """The files of a `PaymentHistory`.

    They hold the payments, the logins, the cases that have been confirmed by the end, and a fair
    sample of reviewed accounts.
    """
    history = PaymentHistory()
    paid: CsvRows = [("source", "target", "time", "amount", "relation")]
    for day, payer, payee, amount in history.payments:
        paid.append((f"a{payer}", f"a{payee}", _time(day), round(amount, 2), "payment"))

    logins: CsvRows = [("source", "target", "time", "target_kind", "relation")]
    for day, account, device in history.logins:
        logins.append((f"a{account}", device, _time(day), "device", "login"))

    confirmed = sorted((day, account) for account, day in history.confirmed_on.items())
    chargebacks: CsvRows = [("vertex", "label", "time")]
    chargebacks += [(f"a{case}", "fraud", _time(day)) for day, case in confirmed if day < DAYS]

    reviewed: CsvRows = [("vertex", "label")]
    for account in range(0, ACCOUNTS, 3):
        reviewed.append((f"a{account}", "fraud" if account in history.confirmed_on else "ok"))
    return {
        "payments.csv": paid,
        "logins.csv": logins,
        "chargebacks.csv": chargebacks,
        "reviewed.csv": reviewed,
    }


def sensors() -> dict[str, CsvRows]:
    """Sensors along a ring road, of which a third report each hour.

    Jams come at rush hours, last a while and spread.
    """
    roads: CsvRows = [("source", "target")]
    roads += [(f"s{sensor}", f"s{(sensor + 1) % _SENSORS}") for sensor in range(_SENSORS)]

    random = np.random.default_rng(0)
    congestion = np.zeros(_SENSORS)
    readings: CsvRows = [("time", "vertex", "label")]
    for hour in range(_HOURS):
        neighbours = np.roll(congestion, 1) + np.roll(congestion, -1)
        congestion = 0.5 * congestion + 0.2 * neighbours + random.normal(0, 0.5, _SENSORS)
        rush = 1.5 if hour % 24 in _RUSH_HOURS else 0.0
        for sensor in np.flatnonzero(random.random(_SENSORS) < 1 / 3):
            label = "jam" if congestion[sensor] + rush > 0.7 else "free"
            readings.append((_time(hour / 24), f"s{sensor}", label))
    return {"roads.csv": roads, "readings.csv": readings}


def write_all(folder: Path) -> list[str]:
    """Write every sample as CSV, and return the files' names. No file is overwritten."""
    dataset = digits()
    edges = dataset.edges
    ends = zip(edges.sources, edges.targets, strict=True)
    edge_rows = [(edges.ids[source], edges.ids[target]) for source, target in ends]
    tables: dict[str, CsvRows] = {
        "digit-edges.csv": [("source", "target"), *edge_rows],
        "digit-labels.csv": [("vertex", "label"), *dataset.labels],
    }
    return write(folder, tables | payments() | sensors())


def write(folder: Path, tables: dict[str, CsvRows]) -> list[str]:
    """Write each table under its name, and return the names. No file is overwritten."""
    for name in tables:
        if (folder / name).exists():
            raise InputError(f"{folder / name} is there already; name an empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    for name, (header, *rows) in tables.items():
        write_csv(folder / name, list(map(str, header)), rows)
    return list(tables)


def _time(days: float) -> str:
    return (_START + timedelta(seconds=round(days * 86_400))).strftime("%Y-%m-%dT%H:%M:%SZ")
