"""IBM's Graph Feature Preprocessor and then LightGBM, as a team would deploy them on payments.

It needs `snapml`, which is proprietary and so no dependency of the project. Run it as

    python -m benchmarks.feature_pipeline train FOLDER MODEL
    python -m benchmarks.feature_pipeline predict FOLDER MODEL BATCH

where FOLDER is one that `payment_stream.write` made. The model is trained once, beforehand.
"""

import sys
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

import lightgbm
import msgspec
import numpy as np
from snapml import GraphFeaturePreprocessor

WINDOW = 14 * 86_400
PATTERNS = "fan", "degree", "scatter-gather", "temp-cycle", "lc-cycle"
_AMOUNT = 4  # a column of the preprocessor's input, after the edge's id, its ends and its time

Payment = dict[str, Any]


class Featurizer:
    """Adds payments to the preprocessor's graph, and gives the model's row for each."""

    def __init__(self) -> None:
        settings = {
            "num_threads": 1,
            "time_window": WINDOW,
            "vertex_stats_tw": WINDOW,
            "vertex_stats_cols": [_AMOUNT],
        }
        for pattern in PATTERNS:
            settings |= {pattern: True, f"{pattern}_tw": WINDOW}
        self._preprocessor = GraphFeaturePreprocessor()
        self._preprocessor.set_params(settings)
        self._accounts: dict[str, int] = {}
        self._countries: dict[str, int] = {}
        self._edges = 0

    def rows(self, payments: list[Payment]) -> np.ndarray:
        edges = np.array([self._edge(payment) for payment in payments])
        return self._preprocessor.transform(edges)[:, _AMOUNT:]

    def _edge(self, payment: Payment) -> tuple[float, ...]:
        payer = payment["payer"]
        self._edges += 1
        return (
            self._edges,
            self._accounts.setdefault(payer["id"], len(self._accounts)),
            self._accounts.setdefault(payment["payee"]["id"], len(self._accounts)),
            int(datetime.fromisoformat(payment["created_at"]).timestamp()),
            payment["amount"],
            self._countries.setdefault(payer["country"], len(self._countries)),
            payer["age_days"],
            payer["balance"],
        )


def batches(path: Path, size: int) -> Iterator[list[dict[str, Any]]]:
    with path.open("rb") as lines:
        while batch := [msgspec.json.decode(line) for line in islice(lines, size)]:
            yield batch


def train(folder: str, model: str) -> None:
    """Fit LightGBM's default forest to whether a payment's payee was ever charged back."""
    cases = batches(Path(folder, "chargebacks.jsonl"), 1)
    frauds = {case["account"] for [case] in cases}
    featurizer = Featurizer()
    rows = []
    labels = []
    for payments in batches(Path(folder, "payments.jsonl"), 128):
        rows.append(featurizer.rows(payments))
        labels += [payment["payee"]["id"] in frauds for payment in payments]
    examples = lightgbm.Dataset(np.concatenate(rows), np.array(labels))
    settings = {"objective": "binary", "num_threads": 1, "verbose": -1}
    lightgbm.train(settings, examples).save_model(model)


def predict(folder: str, model: str, batch: str) -> None:
    """Score each payment, so many at a time, and write the scores as JSON Lines."""
    forest = lightgbm.Booster(model_file=model)
    featurizer = Featurizer()
    with Path(folder, "scores.jsonl").open("wb") as out:
        for payments in batches(Path(folder, "payments.jsonl"), int(batch)):
            scores = forest.predict(featurizer.rows(payments), num_threads=1)
            for payment, score in zip(payments, scores.tolist(), strict=True):
                answer = {"id": payment["payment_id"], "score": score}
                out.write(msgspec.json.encode(answer) + b"\n")


if __name__ == "__main__":
    step, *arguments = sys.argv[1:]
    {"train": train, "predict": predict}[step](*arguments)
