"""Check spinestream against real Debezium, PostgreSQL, Apicurio Registry and Kafka, on loopback.

Debezium writes one table to three topics: as JSON, as Avro in Confluent's framing, and as Avro in
Apicurio's own. Each must give the same events, from the broker and from a dump by kcat.
"""

import argparse
import json
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from urllib.request import urlopen

from confluent_kafka import Producer

from local_kafka import Broker, program
from local_services import Apicurio, Postgres, debezium
from local_worker import Worker, until
from stream_app.inputs.records.framing import unframed

SAVED = Path(__file__).parents[1] / "tests" / "inputs" / "records" / "debezium"
_FORMS = ("json", "framed", "apicurio")
_RECORDS = 4  # two rows, a deletion and its tombstone
_TABLE = """
drop table if exists payments;
create table payments (
    id numeric(20) primary key, amount numeric(12, 2), rate numeric,
    day date, micros timestamp, millis timestamp(3), expires timestamp
);
insert into payments values
    (1, 123.45, 0.125, '2024-03-01', '2024-03-01 10:00:00.25', '2024-03-01 10:00:00.5', 'infinity');
"""
_CHANGES = """
insert into payments values (2, -0.01, 1000, '2024-03-02', '2024-03-02 10:00', null, null);
delete from payments where id = 1;
"""
_EVENTS_MAPPING = """
[[source]]
topic = "events"
format = "avro"
where = "record_name() == 'bank.Paid'"
query = { vertex = "account", id = "key()" }
"""


class Checks:
    """Each check raises `SystemExit` if it fails."""

    def __init__(self, folder: Path, broker: Broker, registry: Apicurio) -> None:
        self._folder = folder
        self._broker = broker
        self._registry = registry
        self._flags = "--sources", SAVED / "sources.toml", "--schema-registry", registry.url

    def dump(self, topic: str) -> bytes:
        kcat = program("kcat", "it dumps the topics")
        command = [kcat, "-C", "-J", "-e", "-q", "-b", self._broker.address, "-t", topic]
        return subprocess.run(command, capture_output=True).stdout

    def wait_for_records(self, form: str, count: int) -> None:
        until(lambda: len(self._rows(_topic(form))) >= count, 300)

    def same_events_in_every_form(self) -> None:
        expected = _objects((SAVED / "expected.jsonl").read_text())
        from_broker = _events(*self._flags, "--broker", self._broker.address)
        for form in _FORMS:
            path = self._folder / f"{form}.kcat"
            path.write_bytes(self.dump(_topic(form)))
            from_dump = _events(*self._flags, "--records", f"{_topic(form)}={path}")
            of_form = [event | {"graph": form} for event in expected]
            _expect(f"{form}, from a dump", from_dump, of_form)
            of_graph = [event for event in from_broker if event["graph"] == form]
            _expect(f"{form}, from the broker", of_graph, of_form)

    def worker_waits_for_the_registry(self, registry: subprocess.Popen[bytes]) -> None:
        def answers() -> set[tuple[str, str]]:
            rows = [json.loads(row["payload"]) for row in self._rows("spinestream.predictions")]
            return {(row["graph"], row["vertex"]) for row in rows if row["type"] == "prediction"}

        registry.send_signal(signal.SIGSTOP)
        flags = *self._flags, "--broker", self._broker.address, "--learner", "spine"
        with Worker(self._folder / "worker", *flags) as worker:
            until(lambda: "schema registry" in worker.get("/healthz")[1], 300)
            until(lambda: len(answers()) >= 2)
            _expect("answers while the registry is away", answers(), {("json", "1"), ("json", "2")})
            registry.send_signal(signal.SIGCONT)
            until(lambda: len(answers()) == 2 * len(_FORMS))
            until(
                lambda: worker.metric("spinestream_source_records_total") == _RECORDS * len(_FORMS)
            )
            _expect("records rejected by the worker", self._rows("spinestream.rejected"), [])

    def union_with_a_long_key_and_an_odd_default(self) -> None:
        def record(name: str, default: str | None) -> dict:
            fields = [{"name": "account", "type": "string", "default": default}]
            return {"type": "record", "name": name, "fields": fields}

        union = [record("bank.Closed", ""), record("bank.Paid", "")]
        number = self._registry.register("events-value", union)["contentId"]
        # Only by its global id does this registry give a schema with such a default.
        odd = self._registry.register("odd", record("bank.Paid", None))["globalId"]
        values = (
            b"\0" + number.to_bytes(4) + b"\0\2a",
            b"\0" + number.to_bytes(4) + b"\2\2b",
            b"\0" + odd.to_bytes(8) + b"\2c",
            b"\0" + (number + 100_000).to_bytes(4),
        )
        producer = Producer({"bootstrap.servers": self._broker.address})
        for value in values:
            producer.produce("events", value, key=(42).to_bytes(8))
        producer.flush()
        producer.close()
        mapping = self._folder / "events.toml"
        mapping.write_text(_EVENTS_MAPPING)
        flags = "--schema-registry", self._registry.url, "--broker", self._broker.address
        output = _sources("--sources", mapping, *flags)
        expected = [{"type": "query", "vertex": vertex, "id": "42"} for vertex in "bc"]
        _expect("a union, an odd default and a Long key", _objects(output), expected)
        _expect("an id that was never given out", "has no such schema" in output, True)

    def save(self) -> None:
        """Keep the dumps, and the registry's answer for each of their schemas, for the tests."""
        answers = {}
        for form in _FORMS:
            (SAVED / f"{form}.kcat").write_bytes(self.dump(_topic(form)))
        for form in ("framed", "apicurio"):
            row = self._rows(_topic(form))[0]
            for part, data in (("key", row["key"]), ("value", row["payload"])):
                schema_id, _ = unframed(_bytes(data), part, ())
                url = f"{self._registry.url}/schemas/ids/{schema_id.value}"
                if schema_id.is_global:
                    url = f"{self._registry.own_url}/ids/globalIds/{schema_id.value}"
                with urlopen(url) as response:
                    answers[url[url.index("/apis") :]] = json.load(response)
        (SAVED / "registry.json").write_text(json.dumps(answers) + "\n")

    def _rows(self, topic: str) -> list[dict]:
        return _objects(self.dump(topic).decode(errors="surrogateescape"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", action="store_true", help="keep the records for the quick tests")
    args = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="spinestream-services-"))
    print(f"The logs are in {folder}", flush=True)
    registry = Apicurio(folder)
    database = Postgres()
    with ExitStack() as stack:
        broker = stack.enter_context(Broker(folder / "kafka"))
        registry_process = stack.enter_context(registry.running())
        stack.enter_context(database.running())
        checks = Checks(folder, broker, registry)
        # One at a time, since this registry fails if two schemas are registered at once.
        for form, settings in _connectors(registry).items():
            database.execute(_TABLE)
            with debezium(folder, broker.address, database, form, settings):
                checks.wait_for_records(form, 1)
                database.execute(_CHANGES)
                checks.wait_for_records(form, _RECORDS)
        if args.save:
            checks.save()
        checks.same_events_in_every_form()
        checks.union_with_a_long_key_and_an_odd_default()
        checks.worker_waits_for_the_registry(registry_process)
    print("All checks passed.")


def _connectors(registry: Apicurio) -> dict[str, dict[str, object]]:
    def avro(settings: dict[str, str]) -> dict[str, object]:
        connector: dict[str, object] = {"schema.name.adjustment.mode": "avro"}
        for part in ("key", "value"):
            connector[f"{part}.converter"] = "io.apicurio.registry.utils.converter.AvroConverter"
            for name, value in {
                "url": registry.own_url,
                "auto-register": "true",
                **settings,
            }.items():
                connector[f"{part}.converter.apicurio.registry.{name}"] = value
        return connector

    as_confluent = {"headers.enabled": "false", "as-confluent": "true", "use-id": "contentId"}
    return {"json": {}, "framed": avro(as_confluent), "apicurio": avro({})}


def _topic(form: str) -> str:
    return f"{form}.public.payments"


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _objects(text: str) -> list[dict]:
    return [json.loads(line) for line in text.split("\n") if line.startswith("{")]


def _sources(*flags: object) -> str:
    command = [sys.executable, "-m", "stream_app", "sources", "--count", "10", *map(str, flags)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout


def _events(*flags: object) -> list[dict]:
    output = _sources(*flags)
    if "rejected" in output:
        sys.exit(f"FAILED: a record was rejected\n{output}")
    return _objects(output)


def _expect(what: str, found: object, expected: object) -> None:
    if found != expected:
        sys.exit(f"FAILED: {what}\n  found    {found}\n  expected {expected}")
    print(f"ok: {what}", flush=True)


if __name__ == "__main__":
    main()
