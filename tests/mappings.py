"""A mapping and its records, for the tests of sources."""

import json

from confluent_kafka.schema_registry import SchemaRegistryClient, topic_subject_name_strategy
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

PAYMENTS = """
[[source]]
topic = "payments"
graph = "accounts"
time = "created_at"
edge = { source = "payer.id", target = "payee.id", weight = "amount" }
features = { vertex = "payer.id", features = "{country: payer.country}" }
query = { vertex = "payee.id", id = "payment_id" }
"""
PAYMENTS_WITH_DEVICES = """
[[source]]
topic = "payments"
graph = "accounts"
time = "created_at"
query = { vertex = "payee.id", id = "payment_id" }
[[source.edge]]
source = "payer.id"
target = "payee.id"
relation = "type"
features = "{amount: amount, abroad: abroad}"
[[source.edge]]
source = "payer.id"
target = "device"
relation = "'uses'"
target_kind = "'device'"
"""
CHARGEBACKS = """
[[source]]
topic = "chargebacks"
graph = "accounts"
time = "at"
where = "status == 'confirmed'"
label = { vertex = "account", label = "verdict" }
"""
START = 1_772_352_300


def payment(number, **changes):
    return {
        "payment_id": f"p{number}",
        "created_at": START + 10 * number,
        "payer": {"id": f"a{number % 23}", "country": ("de", "fr")[number % 2]},
        "payee": {"id": f"a{23 + number * 7 % 40}"},
        "amount": 1.5 + number % 5,
    } | changes


def chargeback(number):
    """Between two payments."""
    status = ("confirmed", "confirmed", "open")[number % 3]
    verdict = ("fraud", "fine")[number % 2]
    return {
        "at": START + 10 * number + 5,
        "account": f"a{23 + number * 7 % 40}",
        "status": status,
        "verdict": verdict,
    }


def avro_writer(settings, schema, field=MessageField.VALUE):
    """Confluent's own serializer, which registers the schema when it is first called."""
    serialize = AvroSerializer(
        SchemaRegistryClient(settings),
        json.dumps(schema),
        conf={"subject.name.strategy": topic_subject_name_strategy},
    )
    return lambda value: serialize(value, SerializationContext("payments", field))


def record_type(name, /, **fields):
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": name, "type": kind} for name, kind in fields.items()],
    }


PAYMENT_SCHEMA = record_type(
    "Payment",
    payment_id="string",
    created_at="long",
    payer=record_type("Payer", id="string", country=["null", "string"]),
    payee=record_type("Payee", id="string"),
    amount="double",
)
