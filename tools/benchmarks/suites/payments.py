"""What a mapped payment costs: an interaction, three features and a query, with late cases.

Each figure is the processor time of a whole process, less that of its start-up.
SPINESTREAM_PAYMENTS sets the length of the stream.
"""

import json
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import local_release
from benchmarks import payment_stream
from benchmarks.deployment import Deployment, own_broker
from benchmarks.measure import Usage, cpu_seconds_so_far, print_ratio, run_python
from benchmarks.payment_stream import FLAGS, PaymentStream
from local_kafka import Broker

PARTS = ("replay", "worker", "alerts", "snapml", "growth")
PAYMENTS = int(os.environ.get("SPINESTREAM_PAYMENTS", "100000"))
RELEASE = "0.2.0"
DEFAULT_LABELLING = "--positive", "fraud"
ALERTS = "--alert-above", "0.8"

_WARM_UP = 3000  # payments, which are enough to have every loop compiled
_HANDFUL = 200
_SOURCE_PARTITIONS = 4
_BATCH = 128


class Finished(NamedTuple):
    usage: Usage
    alerts: int = 0


Program = Callable[[PaymentStream], Finished]


class Cost(NamedTuple):
    """The processor time for each payment, the process's peak memory, and the alerts raised."""

    microseconds: float
    megabytes: float
    alerts: int


class WorkerSpeed(NamedTuple):
    payments_a_second: float
    microseconds: float


def cost_of(program: Program, count: int = PAYMENTS) -> Cost:
    program(payment_stream.generate(_WARM_UP))
    start_up, _ = program(payment_stream.generate(_HANDFUL))
    whole, alerts = program(payment_stream.generate(count))
    seconds = whole.cpu_seconds - start_up.cpu_seconds
    return Cost(seconds / (count - _HANDFUL) * 1e6, whole.megabytes, alerts)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def environment(released: bool) -> Mapping[str, str]:
    return local_release.environment(RELEASE) if released else os.environ


def replay(flags: Sequence[str], released: bool = False) -> Program:
    """`replay --sources`, with the predictions written to a file."""

    def program(stream: PaymentStream) -> Finished:
        with scratch_folder() as folder:
            inputs = payment_stream.write(stream, folder, released)
            out = folder / "out.jsonl"
            command = "-m", "stream_app", "replay", *inputs, *flags, "--out", out
            usage = run_python(*command, env=environment(released))
            with out.open("rb") as lines:
                outputs = Counter(json.loads(line)["type"] for line in lines)
        answers = outputs["prediction"]
        assert answers == len(stream.payments), f"only {answers:,} payments were answered"
        return Finished(usage, outputs["alert"])

    return program


def worker_speed(broker: Broker, stream: PaymentStream, released: bool = False) -> WorkerSpeed:
    """Over a backlog in topics of several partitions, leaving out its first tenth."""
    with Deployment(broker) as deployment, scratch_folder() as folder:
        prefix = f"{deployment.prefix}-"
        fill = partial(deployment.fill_source, partitions=_SOURCE_PARTITIONS)
        fill(f"{prefix}payments", [(paid["payer"]["id"], paid) for paid in stream.payments])
        fill(f"{prefix}chargebacks", [(case["account"], case) for case in stream.chargebacks])
        sources = folder / "sources.toml"
        sources.write_text(payment_stream.mapping(released, prefix))
        worker = deployment.worker("--sources", sources, *FLAGS, env=dict(environment(released)))
        first, start = deployment.wait_for(len(stream.payments) // 10)
        cpu_at_start = cpu_seconds_so_far(worker.pid)
        last, end = deployment.wait_for(len(stream.payments))
        cpu_seconds = cpu_seconds_so_far(worker.pid) - cpu_at_start
    return WorkerSpeed((last - first) / (end - start), cpu_seconds / (last - first) * 1e6)


def compare_replay() -> None:
    for name, flags in ("positive-only, with ageing", FLAGS), ("by default", DEFAULT_LABELLING):
        today = cost_of(replay(flags))
        released = cost_of(replay(flags, released=True))
        what = f"a payment in a replay, {name}, to release {RELEASE}"
        print_ratio(what, today.microseconds, released.microseconds, "µs", at_most=1 / 4)


def compare_worker() -> None:
    for is_released in (False, True):
        replay(FLAGS, is_released)(payment_stream.generate(_WARM_UP))
    stream = payment_stream.generate(PAYMENTS)
    with own_broker() as broker:
        today = worker_speed(broker, stream)
        released = worker_speed(broker, stream, released=True)
    rates = today.payments_a_second, released.payments_a_second
    print_ratio(f"a worker, to release {RELEASE}", *rates, "payments/s", at_least=4)
    costs = today.microseconds, released.microseconds
    print_ratio("its processor time for a payment", *costs, "µs", at_most=1 / 4)


def compare_alerts() -> None:
    with_alerts = cost_of(replay((*FLAGS, *ALERTS)))
    without = cost_of(replay(FLAGS))
    what = f"a payment with alerts ({with_alerts.alerts:,} were raised), to one without"
    print_ratio(what, with_alerts.microseconds, without.microseconds, "µs", at_most=1.5)


def feature_pipeline(step: str, *arguments: object) -> Program:
    def program(stream: PaymentStream) -> Finished:
        with scratch_folder() as folder:
            payment_stream.write(stream, folder)
            command = "-m", "benchmarks.feature_pipeline", step, folder, *arguments
            return Finished(run_python(*command))

    return program


def compare_snapml() -> None:
    if find_spec("snapml") is None:
        print("skipped: this baseline needs IBM's snapml, which is proprietary and not installed")
        return
    with scratch_folder() as folder:
        model = folder / "model.txt"
        feature_pipeline("train", model)(payment_stream.generate(PAYMENTS, seed=1))
        singly = cost_of(feature_pipeline("predict", model, 1))
        batched = cost_of(feature_pipeline("predict", model, _BATCH))
    ours = cost_of(replay(FLAGS))
    what = "a payment, to snapml and a LightGBM prediction for each"
    print_ratio(what, ours.microseconds, singly.microseconds, "µs", at_most=1)
    what = f"to the same in batches of {_BATCH}, where a payment waits for its batch"
    print_ratio(what, ours.microseconds, batched.microseconds, "µs")


def compare_growth() -> None:
    """The stream has an account for every five payments, so both grow."""
    count = PAYMENTS // 2
    small = cost_of(replay((*FLAGS, *ALERTS)), count)
    large = cost_of(replay((*FLAGS, *ALERTS)), 10 * count)
    what = f"a payment with alerts, among {10 * count:,} to among {count:,}"
    print_ratio(what, large.microseconds, small.microseconds, "µs")
    print_ratio("peak memory", large.megabytes, small.megabytes, "MB")


def run(parts: Sequence[str] = PARTS) -> None:
    comparisons = {
        "replay": compare_replay,
        "worker": compare_worker,
        "alerts": compare_alerts,
        "snapml": compare_snapml,
        "growth": compare_growth,
    }
    print(f"{PAYMENTS:,} payments", flush=True)
    for part in parts:
        comparisons[part]()
