"""Records from confluent-kafka's serializer, with schemas from a stand-in for the registry."""

import json
import socket
import ssl
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from confluent_kafka.serialization import MessageField

from local_registry import LocalRegistry
from mappings import PAYMENT_SCHEMA, PAYMENTS, START, avro_writer, payment, record_type
from stream_app.errors import EventError
from stream_app.sources import registry as registry_module
from stream_app.sources.expressions import Record
from stream_app.sources.mapper import Mapper
from stream_app.sources.registry import Registry, RegistryDown, SchemaWanted


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(registry_module, "_DOUBT_SECONDS", 0)
    with LocalRegistry() as started:
        yield started


def patiently(registry, work, *args):
    while True:
        try:
            return work(*args)
        except SchemaWanted as wanted:
            registry.fetch(wanted.number)


def read(server, number, body=b""):
    registry = Registry(server.url)
    return patiently(registry, registry.decode, b"\0" + number.to_bytes(4) + body)


def test_each_version_of_a_schema_gives_the_events_of_the_same_json(server, mapping):
    evolved = record_type(
        "Payment",
        note=["null", "bytes"],
        amount=["null", {"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 2}],
        payer=record_type("Payer", id=["long", "string"], country={"type": "enum", "name": "C", "symbols": ["de"]}),
        payee=[record_type("Shop", name="string"), record_type("Payee", id="string")],
        created_at={"type": "long", "logicalType": "timestamp-micros"},
        payment_id="string",
    )
    old, new = (avro_writer({"url": server.url}, schema) for schema in (PAYMENT_SCHEMA, evolved))
    typed = payment(0, note=b"\xff", amount=Decimal("1.50"), created_at=datetime.fromtimestamp(START, UTC))
    sources, registry = mapping(PAYMENTS).sources, Registry(server.url)
    expected = Mapper(sources).map(Record(json.dumps(payment(0)).encode()))
    assert len(expected.events) == 3
    for data in (old(payment(0)), new(typed), old(payment(0))):
        assert patiently(registry, Mapper(sources, registry).map, Record(data)) == expected
    assert len(server.schemas) == 2


def test_a_key_may_be_avro_too(server, mapping):
    key = avro_writer({"url": server.url}, record_type("Key", id="long"), MessageField.KEY)({"id": 7})
    text = '[[source]]\ntopic = "t"\nwhere = "tombstone()"\nremove_vertex = { vertex = "key().id" }'
    registry = Registry(server.url)
    [event] = patiently(registry, Mapper(mapping(text).sources, registry).map, Record(None, key)).events
    assert event.remove_vertices == ["7"]


def test_a_schema_may_refer_to_other_subjects(server):
    server.register("shared/party", {"schema": json.dumps(record_type("bank.Party", id="string"))})
    references = [{"name": "bank.Party", "subject": "shared/party", "version": 1}]
    schema = record_type("Payment", payer="bank.Party", payee="bank.Party")
    number = server.register("payments-value", {"schema": json.dumps(schema), "references": references})
    assert read(server, number, b"\2a\2b") == {"payer": {"id": "a"}, "payee": {"id": "b"}}


@pytest.mark.parametrize(
    ("schema", "body", "fault"),
    [
        ("string", b"\x08ab", "does not fit"),
        ("string", b"\2ab", "1 bytes are left over"),
        ("string", b"\xfe" * 8 + b"\1", "does not fit"),
        ({"type": "array", "items": "long"}, b"\xfe" * 8 + b"\1", "does not fit"),
        ({"type": "array", "items": record_type("Empty", a="null")}, b"\xfe" * 8 + b"\1", "take no bytes"),
        (record_type("Link", next=["null", "Link"]), b"\2" * 500_000 + b"\0", "recursion"),
        ({"type": "wrong"}, b"", "schema cannot be used"),
    ],
    ids=range(7),
)
def test_damaged_or_endless_data_is_a_fault_of_the_record(server, schema, body, fault):
    with pytest.raises(EventError, match=fault):
        read(server, server.register("s", {"schema": json.dumps(schema)}), body)


def test_a_recursive_schema_is_read(server):
    number = server.register("s", {"schema": json.dumps(record_type("Link", next=["null", "Link"]))})
    assert read(server, number, b"\2\0") == {"next": {"next": None}}


def test_only_the_registrys_own_word_makes_a_schema_absent(server):
    with pytest.raises(EventError, match="schema 9: the registry has no such schema"):
        read(server, 9)
    with pytest.raises(EventError, match="PROTOBUF, not Avro"):
        read(server, server.register("s", {"schema": "syntax", "schemaType": "PROTOBUF"}))
    with pytest.raises(EventError, match="Confluent's framing"):
        Registry(server.url).decode(b'{"a": 1}')
    with pytest.raises(RegistryDown, match="HTTP 404"):
        Registry(server.url + "/elsewhere").fetch(1)
    for server.failing in (404, 429, 500, 503, 200):
        with pytest.raises(RegistryDown):
            read(server, 1)


@pytest.mark.parametrize("listening", [False, True])
def test_a_registry_that_is_gone_or_silent_is_down(monkeypatch, listening):
    monkeypatch.setattr(registry_module, "_TIMEOUT_SECONDS", 0.1)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if listening:
            held.listen()
        with pytest.raises(RegistryDown):
            Registry(f"http://127.0.0.1:{held.getsockname()[1]}").fetch(1)


def test_tls_and_the_login_are_checked(tmp_path):
    with LocalRegistry(tmp_path, "ann:open sesame") as server:
        number, trusted = (
            server.register("s", {"schema": '"long"'}),
            ssl.create_default_context(cafile=server.certificate),
        )
        with pytest.raises(RegistryDown, match="certificate is not trusted"):
            Registry(server.url, None, ("ann", "open sesame")).fetch(number)
        with pytest.raises(RegistryDown, match="refused access"):
            Registry(server.url, trusted, ("ann", "wrong")).fetch(number)
        registry = Registry(server.url, trusted, ("ann", "open sesame"))
        assert patiently(registry, registry.decode, b"\0\0\0\0\1\x0e") == 7
