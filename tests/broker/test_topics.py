"""`spinestream topics`."""

import pytest
from confluent_kafka.admin import NewTopic

from local_worker import until
from stream_app.kafka.client.topics import CHANGELOG, INTERNAL, Topics


def partitions(admin, prefix):
    topics = admin.list_topics(timeout=60).topics
    return {
        name: len(topic.partitions) for name, topic in topics.items() if name.startswith(prefix)
    }


def create(admin, name, count, **settings):
    admin.create_topics([NewTopic(name, count, config=settings)])[name].result()
    until(lambda: partitions(admin, name))


def test_printing_and_checking_create_nothing(on_kafka, admin, prefix):
    printed = on_kafka("topics")
    checked = on_kafka("topics", "--check")
    assert printed.status == 0
    assert all(name in printed.out for name in Topics(prefix).settings)
    assert f"group {prefix}.workers" in printed.out
    assert checked.status == 2
    assert "topics --create" in checked.err
    assert partitions(admin, prefix) == {}


def test_creating_twice_changes_nothing(on_kafka, admin, prefix):
    assert on_kafka("topics", "--create", "--partitions", 3).status == 0
    again = on_kafka("topics", "--create", "--partitions", 5)
    assert (again.status, on_kafka("topics", "--check").status) == (0, 0)
    assert "keep their partition counts" in again.err
    assert partitions(admin, prefix) == dict.fromkeys(Topics(prefix).settings, 3)


def test_a_new_changelog_matches_the_journal_that_is_there(on_kafka, admin, prefix):
    topics = Topics(prefix)
    create(admin, topics.journal, 2)
    assert on_kafka("topics", "--create").status == 0
    assert {partitions(admin, prefix)[name] for name in topics.internal} == {2}


def test_wrong_settings_are_explained(on_kafka, admin, prefix):
    topics = Topics(prefix)
    create(admin, topics.journal, 2)
    create(admin, topics.changelog, 3)
    create(admin, topics.events, 1, **{"cleanup.policy": "compact"})
    done = on_kafka("topics", "--create")
    assert done.status == 2
    assert f"{topics.changelog} has 3 partitions and {topics.journal} has 2" in done.err
    assert "retention would delete saved state" in done.err
    assert (
        f"{topics.events} has cleanup.policy=compact, so compaction would drop events" in done.err
    )


@pytest.mark.parametrize(
    ("topic", "setting", "value"),
    [
        ("rejected", "cleanup.policy", "compact"),
        ("journal", "max.message.bytes", "100000"),
        ("predictions", "max.message.bytes", "100000"),
        ("journal", "retention.ms", "1000"),
    ],
)
def test_a_setting_on_which_a_worker_would_fail_does_not_pass(
    on_kafka, admin, prefix, topic, setting, value
):
    create(admin, f"{prefix}.{topic}", 4, **{setting: value})
    on_kafka("topics", "--create")
    done = on_kafka("topics", "--check")
    assert done.status == 2
    assert f"{prefix}.{topic} has {setting}={value}" in done.err


def test_tuning_that_the_cluster_refuses_is_left_out_and_named(on_kafka, monkeypatch):
    monkeypatch.setitem(INTERNAL[CHANGELOG], "segment.bytes", "1000")  # below this broker's least
    done = on_kafka("topics", "--create")
    assert (done.status, on_kafka("topics", "--check").status) == (0, 0)
    assert "created without segment.bytes=1000, which the cluster refuses" in done.err
