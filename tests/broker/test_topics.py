import pytest
from confluent_kafka.admin import AdminClient, NewTopic

from local_worker import until
from stream_app.kafka.topics import Topics


@pytest.fixture
def admin(broker):
    return AdminClient({"bootstrap.servers": broker})


def partitions(admin, prefix):
    topics = admin.list_topics(timeout=60).topics
    return {name: len(topic.partitions) for name, topic in topics.items() if name.startswith(prefix)}


def create(admin, name, count, **settings):
    admin.create_topics([NewTopic(name, count, config=settings)])[name].result()
    until(lambda: partitions(admin, name))


def test_printing_and_checking_create_nothing(on_kafka, admin, prefix):
    printed, checked = on_kafka("topics"), on_kafka("topics", "--check")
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
    assert f"{topics.events} has cleanup.policy=compact, so compaction would drop events" in done.err
