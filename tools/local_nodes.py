"""Apache Kafka on loopback as several nodes, any one of which may be lost.

Imports only the standard library.
"""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from local_kafka import Broker, free_ports

_REPLICATED = {
    "default.replication.factor": 3,
    "min.insync.replicas": 2,
    "offsets.topic.replication.factor": 3,
    "transaction.state.log.replication.factor": 3,
    "transaction.state.log.min.isr": 2,
    "leader.imbalance.check.interval.seconds": 10,
}


class Nodes:
    """Three brokers, each also a controller.

    Every partition is on all three, and a write needs two.

    `brokers` has them by their Kafka ids, from 1. `address` and `addresses` list all three, as for
    a client.
    """

    def __init__(
        self,
        directory: Path,
        *,
        port: int = 0,
        secure: bool = False,
        settings: Mapping[str, object] | None = None,
    ) -> None:
        self.directory = Path(directory).resolve()
        self.brokers: dict[int, Broker] = {}
        shared = _REPLICATED | dict(settings or {})
        spare = iter(free_ports(15))
        for node in (1, 2, 3):
            self.brokers[node] = Broker(
                self.directory / f"node-{node}",
                port=port if node == 1 else 0,
                secure=secure,
                settings=shared,
                spare=spare,
            )
            self.brokers[node].join(self.brokers, node)
        first = self.brokers[1]
        self.addresses = {
            name: ",".join(broker.addresses[name] for broker in self.brokers.values())
            for name in first.addresses
        }
        self.address = self.addresses["PLAINTEXT"]
        self.password = first.password

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> Self:
        """Start all three, and wait until each answers."""
        with ExitStack() as unless_started:
            unless_started.callback(self.kill)
            for broker in self.brokers.values():
                broker.prepare()
            for broker in self.brokers.values():
                broker.launch()
            for broker in self.brokers.values():
                broker.wait()
            unless_started.pop_all()
        return self

    def kill(self) -> None:
        for broker in self.brokers.values():
            broker.kill()
