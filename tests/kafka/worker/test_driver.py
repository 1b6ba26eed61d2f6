"""The driver relies on private parts of Faust. These tests fail when an upgrade changes them."""

import hashlib
import inspect

import pytest
from aiokafka.consumer import group_coordinator
from faust.tables import recovery
from faust.transport import consumer

from stream_app.kafka.client.connection import Connection
from stream_app.kafka.worker.driver import App

READ_AT = {recovery: "e6cada29f7af", consumer: "ea232dca6b71"}


@pytest.mark.parametrize("module", READ_AT, ids=lambda module: module.__name__)
def test_the_code_that_calls_the_driver_is_as_it_was_read(module):
    digest = hashlib.sha256(inspect.getsource(module).encode()).hexdigest()[:12]
    assert digest == READ_AT[module], (
        "read the changes against driver.py, run tools/chaos, and then update this"
    )


async def test_the_private_names_exist():
    app = App(Connection("127.0.0.1:9092"), 10, None)
    assert app.member._active_partitions == set()
    assert app.tables.changelog_queue.qsize() == 0
    assert "self.generation" in inspect.getsource(group_coordinator.GroupCoordinator.__init__)
    await app.member.kafka.stop()
