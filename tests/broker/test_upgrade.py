"""Each way to upgrade, and the way back, with real workers of release 0.2.0.

An upgrade under load begins every run of tools/chaos.
"""

import itertools
import json
import signal
from collections import defaultdict

import pytest
from confluent_kafka.admin import NewTopic

import local_release
from faults.outputs import is_valid_repeat, key_of
from local_kafka import Unavailable
from local_server import Server
from local_worker import freeze, until
from stream_app.evaluation.random_events import random_events
from stream_app.events import REVISION, Label, Query, Report, encode
from stream_app.kafka.protocol import checkpoints
from stream_app.kafka.protocol.journal import partition_of

RELEASE = "0.2.0"
OLD_REVISION = 2
GRAPHS = ("a", "d")  # one for each of two journal partitions
# So that a worker writes a checkpoint only when it stops, or replaces an old one.
FLAGS = "--partitions", 2, "--session-seconds", 2, "--checkpoint-seconds", 3600


class Traffic:
    """Sends two graphs' events, each through its own input partition, and checks the outputs."""

    def __init__(self, client):
        self._client = client
        self._streams = [random_events(1, 10**6, 100, graph) for graph in GRAPHS]
        self._rounds = itertools.count()
        self.sent = {graph: [] for graph in GRAPHS}

    def flow(self):
        """Send some events, and wait until they are applied. Return the last counts by graph."""
        token = f"round {next(self._rounds)}"
        for number, graph in enumerate(GRAPHS):
            events = list(itertools.islice(self._streams[number], 150))
            events += [Query("v0", token, graph=graph), Report(token, graph=graph)]
            self.sent[graph] += events
            self._client.write("events", map(encode, events), partition=number)

        def by_graph(topic):
            rows = {row["graph"]: row for row in self._client.read(topic) if row["id"] == token}
            return rows if len(rows) == len(GRAPHS) else None

        until(lambda: by_graph("predictions"))
        return until(lambda: by_graph("mistakes"))

    def copies(self, topic="predictions"):
        """Each output's copies, in the order in which they were written."""
        copies = defaultdict(list)
        for record in self._client.records(topic):
            copies[key_of(json.loads(record.value()))].append(record.value())
        return copies

    def revisions(self):
        """The revisions of each answer's copies, as a set of tuples."""
        return {
            tuple(json.loads(copy)["revision"] for copy in copies)
            for copies in self.copies().values()
        }

    def assert_each_input_counted_once(self):
        answers = [json.loads(copies[-1]) for copies in self.copies().values()]
        for graph, events in self.sent.items():
            asked = [event.vertex for event in events if type(event) is Query]
            own = sorted((row["seq"], row["vertex"]) for row in answers if row["graph"] == graph)
            assert own == list(enumerate(asked, 1))
            last_applied = max(row["applied"] for row in answers if row["graph"] == graph)
            assert last_applied == len(events) - 1  # a report follows the last query
        assert self._client.read("rejected") == []

    def assert_repeats_are_valid(self, topics=("predictions", "mistakes", "spines")):
        for topic in topics:
            for copies in self.copies(topic).values():
                for earlier, repeat in itertools.pairwise(copies):
                    assert is_valid_repeat(earlier, repeat), (earlier, repeat)


@pytest.fixture
def traffic(other_client):
    assert [partition_of(graph, 2) for graph in GRAPHS] == [0, 1]
    return Traffic(other_client)


@pytest.fixture
def old_environment(unavailable):
    try:
        return local_release.environment(RELEASE)
    except Unavailable as reason:
        unavailable(f"no release {RELEASE}: {reason}")


@pytest.fixture
def start_old(start_worker, old_environment):
    return lambda *flags, **options: start_worker(*FLAGS, *flags, env=old_environment, **options)


@pytest.fixture
def start_new(start_worker):
    return lambda *flags, **options: start_worker(*FLAGS, *flags, **options)


@pytest.fixture
def old_worker_past_a_checkpoint(start_old, traffic):
    """A running worker of the release, which has answered beyond its last checkpoint."""
    first = start_old()
    traffic.flow()
    stop(first)
    second = start_old()
    traffic.flow()
    return second


def stop(worker):
    worker.terminate()
    assert worker.wait(30) == 0


def assert_stops_at_the_new_format(worker):
    assert worker.wait(120) == 2
    assert "has format 3, and this release reads up to 2" in worker.log.read_text()


def test_after_a_clean_stop_no_output_repeats(
    start_old, start_new, traffic, other_client, admin, prefix, tmp_path
):
    admin.create_topics([NewTopic(f"{prefix}.verdicts", 1)])[f"{prefix}.verdicts"].result()
    mapping = tmp_path / "sources.toml"
    mapping.write_text(
        f'[[source]]\ntopic = "{prefix}.verdicts"\ngraph = "mapped"\n'
        'query = { vertex = "account", id = "account" }\n'
        'label = { vertex = "account", label = "verdict" }\n'
    )

    def mapped_answers():
        return [row["id"] for row in other_client.read("predictions") if row["graph"] == "mapped"]

    old = start_old("--sources", mapping)
    other_client.write("verdicts", [{"account": "ann", "verdict": "ok"}])
    before = traffic.flow()
    until(mapped_answers)
    stop(old)

    start_new("--sources", mapping)
    other_client.write("verdicts", [{"account": "bob", "verdict": "ok"}])
    after = traffic.flow()
    until(lambda: "bob" in mapped_answers())
    assert mapped_answers() == ["ann", "bob"]
    assert {(OLD_REVISION,), (REVISION,)} == traffic.revisions()
    for topic in ("predictions", "spines"):
        assert {len(copies) for copies in traffic.copies(topic).values()} == {1}
    traffic.assert_each_input_counted_once()
    assert all(after[graph]["trials"] > before[graph]["trials"] > 0 for graph in GRAPHS)


def test_after_a_kill_the_tail_is_answered_again_with_a_higher_revision(
    old_worker_past_a_checkpoint, start_new, traffic
):
    old_worker_past_a_checkpoint.kill()
    start_new()
    traffic.flow()
    assert traffic.revisions() == {(OLD_REVISION,), (OLD_REVISION, REVISION), (REVISION,)}
    traffic.assert_each_input_counted_once()
    traffic.assert_repeats_are_valid()


def test_an_old_worker_and_an_old_replica_stop_at_the_first_newer_record(
    start_old, start_new, traffic, old_environment, broker, prefix, tmp_path
):
    old = start_old()
    traffic.flow()
    flags = "--broker", broker, "--prefix", prefix
    with Server(tmp_path / "replica.log", *flags, env=old_environment) as replica:
        until(lambda: replica.request("/healthz")[0] == 200)
        start_new()
        traffic.flow()
        assert_stops_at_the_new_format(old)
        until(lambda: "has format 3" in str(replica.request("/healthz")))
        assert replica.request("/healthz")[0] == 503
    traffic.assert_each_input_counted_once()
    traffic.assert_repeats_are_valid()


def test_an_evicted_old_workers_checkpoint_does_not_win(
    old_worker_past_a_checkpoint, start_new, traffic, other_client
):
    def last_head_versions():
        records = other_client.records("state-changelog")
        heads = [record for record in records if record.key().endswith(b"head") and record.value()]
        return {head.partition(): checkpoints.FORMAT.open(head.value())[0] for head in heads}

    old = old_worker_past_a_checkpoint
    freeze(old)
    new = start_new()
    traffic.flow()
    assert last_head_versions() == {0: 3, 1: 3}
    new.kill()
    # The old worker wakes to a SIGTERM, and saves a state that is further on than the new one's.
    old.terminate()
    old.send_signal(signal.SIGCONT)
    old.wait(30)
    assert last_head_versions() == {0: 2, 1: 2}

    start_new()
    traffic.flow()
    assert (OLD_REVISION, REVISION, REVISION) in traffic.revisions()
    traffic.assert_each_input_counted_once()
    # Not the counts: the old worker published its last ones late, with its lower revision.
    traffic.assert_repeats_are_valid(("predictions", "spines"))


def test_the_way_back_is_an_export_made_before_the_upgrade(
    start_old, start_new, traffic, other_client, broker, prefix, tmp_path
):
    def old_state_command(*words):
        local_release.python(
            "-m", "stream_app", "state", *words, "--broker", broker, release=RELEASE
        )

    backup = tmp_path / "backup.state"
    old = start_old()
    traffic.flow()
    other_client.write("events", [encode(Label("v0", "before", graph="a"))], partition=0)
    other_client.write("events", [encode(Report("backed up", graph="a"))], partition=0)
    until(lambda: any(row["id"] == "backed up" for row in other_client.read("mistakes")))
    stop(old)
    old_state_command("export", "--out", backup, "--prefix", prefix)
    new = start_new()
    other_client.write("events", [encode(Label("v0", "after", graph="a"))], partition=0)
    traffic.flow()
    stop(new)
    assert_stops_at_the_new_format(start_old(wait=False))

    old_state_command("import", backup, "--prefix", f"{prefix}.back", "--partitions", 2)
    start_old("--prefix", f"{prefix}.back")
    other_client.write("back.events", [encode(Query("v0", graph="a"))])
    [answer] = until(lambda: other_client.read("back.predictions"))
    assert (answer["label"], answer["revision"]) == ("before", OLD_REVISION)
