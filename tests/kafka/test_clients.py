import pytest

from stream_app.kafka.client import clients
from stream_app.kafka.client.connection import Connection


@pytest.mark.parametrize(
    ("broker", "seconds"), [("127.0.0.1:9092", 10), ("shop.servicebus.invalid:9093", 30)]
)
async def test_a_request_to_event_hubs_may_take_over_20_seconds(broker, seconds):
    """The clients are never started, so nothing is contacted."""
    consumer = clients.consumer(Connection(broker))
    producer = clients.producer(Connection(broker), batch_bytes=1000)
    assert consumer._client._request_timeout_ms == seconds * 1000
    assert producer.client._request_timeout_ms == seconds * 1000
    await consumer.stop()
    await producer.stop()
