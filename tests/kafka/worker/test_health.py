"""When a worker reports a stall, and what it says of a backlog."""

from aiokafka import TopicPartition

from stream_app.kafka.worker.health import STALL_SECONDS, BacklogWarning, FetchWatchdog


def test_a_partition_that_has_records_and_gives_none_is_a_stall():
    fetching = FetchWatchdog()
    moving = TopicPartition("moving", 0)
    stuck = TopicPartition("stuck", 0)
    for second in range(STALL_SECONDS + 1):
        fetching.note({moving: second, stuck: 7}, second)
        assert fetching.trouble(second) is None
    assert "stuck partition 0" in fetching.trouble(STALL_SECONDS + 1)


def test_a_long_wait_names_the_graph_that_takes_the_time_once_a_minute(caplog):
    backlog = BacklogWarning(2)
    for second in range(50):
        backlog.note(second, {"heavy": second, "once heavy": 1000, "tiny": second / 100}, second)
    [warning] = caplog.messages
    assert (
        "journal partition 2 have waited 11 s. Its time went to heavy (10.0 s), tiny (0.1 s);"
        in warning
    )
