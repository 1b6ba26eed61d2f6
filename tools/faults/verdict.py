"""Compare what was sent with the journal, and a file replay of the journal with the outputs.

Each comparison returns counts of what is wrong, by name. In a good run they are all zero.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from faults import payments
from faults.outputs import Key, key_of
from local_server import Server
from local_worker import until

IMPORTED = b'{"type": "restore"}'  # stands for the event that brings a graph's state
# The fields of an output that no learner decides, so that every release must agree on them.
_FACTS = ("id", "vertex", "seq", "trials", "since", "vertices", "edges")
_ANSWER_FIELDS = ("label", "top", "score", "source", "by")


def against_the_journal(
    sent: Mapping[str, list[bytes]], journal: Iterable[bytes]
) -> dict[str, int]:
    """Count the events that the journal lacks, has too often or has out of order."""
    wanted = {
        graph: [_comparable(line) for line in lines if json.loads(line)["type"] != "sweep"]
        for graph, lines in sent.items()
    }
    found: defaultdict[str, list[str]] = defaultdict(list)
    for line in journal:
        event = json.loads(line)
        if event["type"] not in ("defaults", "sweep"):  # the workers add these
            is_import = event["type"] == "restore"
            found[event["graph"]].append(_comparable(IMPORTED if is_import else line))
    times_wanted = Counter(event for events in wanted.values() for event in events)
    times_found = Counter(event for events in found.values() for event in events)
    ordered = [graph for graph in wanted if graph.startswith("ordered")]
    return {
        "inputs lost": (times_wanted - times_found).total(),
        "inputs counted twice": (times_found - times_wanted).total(),
        "ordered graphs out of order": sum(wanted[graph] != found[graph] for graph in ordered),
    }


def events_after(journal: Iterable[bytes], earlier: Iterable[bytes]) -> Iterator[bytes]:
    """The lines of a journal export, less the events that an earlier export already had."""
    to_skip = Counter(json.loads(line).get("graph") for line in earlier)
    for line in journal:
        event = json.loads(line)
        if event["type"] != "defaults" and to_skip[event["graph"]] > 0:
            to_skip[event["graph"]] -= 1
        else:
            yield line


def against_the_replay(
    outputs: Mapping[Key, bytes],
    before_upgrade: Sequence[bytes],
    after_upgrade: Iterable[bytes],
    bad: set[str],
) -> dict[str, int]:
    """Count the outputs that are missing, wrong or uncalled for.

    The two replays are of the events journalled before the upgrade, and of the rest. The first
    events were answered by another release's learners, so only their facts must match, and their
    alerts are free. All later outputs must match byte for byte. `bad` has the places of the records
    that must be rejected. Conflicts are left to `against_the_conflicts`.
    """
    early_outputs = _requested_outputs(before_upgrade)
    expected_facts = {key: line for key, line in early_outputs.items() if key[0] != "alert"}
    expected_bytes = _requested_outputs(after_upgrade)
    upgraded_at = _last_applied(before_upgrade)
    expected = expected_facts.keys() | expected_bytes.keys()
    wrong = 0
    for key in expected & outputs.keys():
        if key in expected_bytes:
            wrong += outputs[key] != expected_bytes[key]
        else:
            wrong += _facts(outputs[key]) != _facts(expected_facts[key])
    rejections = [json.loads(line) for key, line in outputs.items() if key[0] == "rejected"]
    rejected_places = {each["where"] for each in rejections if not each.get("conflict")}
    surplus = [key for key in outputs.keys() - expected if not _is_free(key, upgraded_at)]
    return {
        "outputs lost": len(expected - outputs.keys()) + len(bad - rejected_places),
        "outputs wrong": wrong,
        "outputs uncalled for": len(surplus) + len(rejected_places - bad),
    }


def against_the_conflicts(outputs: Iterable[bytes], replayed: Iterable[bytes]) -> dict[str, int]:
    """Count the verdicts whose `expect` failed on a worker and not in the replay, or the reverse.

    The two name an event's place differently, so a conflict is known by its graph and its reason.
    """
    found = _conflicts(outputs)
    expected = _conflicts(replayed)
    return {
        "conflicts lost": (expected - found).total(),
        "conflicts uncalled for": (found - expected).total(),
    }


def paths_in(journal: Iterable[bytes], outputs: Iterable[bytes]) -> dict[str, int]:
    """Count what a run must have had for its verdict to cover it. In a long run none is zero."""
    events = [json.loads(line) for line in journal]
    written = [json.loads(line) for line in outputs]
    verdicts = [event for event in events if "expect" in event]
    # The run's own last sweeps give a `k`.
    sweeps = [event for event in events if event["type"] == "sweep" and "k" not in event]
    alerts = [output for output in written if output["type"] == "alert" and "revision" in output]
    return {
        "interactions": sum(event["type"] == "interaction" for event in events),
        "verdicts": len(verdicts),
        "verdicts that withdraw a label": sum(each["label"] is None for each in verdicts),
        "conflicts": sum(output.get("conflict", False) for output in written),
        "sweeps by workers": len(sweeps),
        "alerts on payments": sum(alert["graph"] == payments.GRAPH for alert in alerts),
    }


def against_the_replica(replica: Server, outputs: Iterable[bytes]) -> dict[str, int]:
    """Count the final answers, whose ids begin with "last", that a replica gives differently."""
    answers = [json.loads(line) for line in outputs if b'"id":"last ' in line]
    differing = sum(not _replica_agrees(replica, answer) for answer in answers)
    return {"answers of the replica that differ": differing}


def _replica_agrees(replica: Server, answer: dict) -> bool:
    def ask() -> dict:
        return replica.ask(answer["graph"], "vertex", id=answer["vertex"], explain="false")

    until(lambda: ask().get("applied", 0) >= answer["applied"])
    given = ask()
    return all(given.get(field) == answer.get(field) for field in _ANSWER_FIELDS)


def _comparable(line: bytes) -> str:
    """An event without the fields that the journal's migration adds to 0.2.0's labels."""
    event = json.loads(line)
    event.pop("new_class", None)
    event.pop("keep_trial", None)
    return json.dumps(event)


def _requested_outputs(replayed: Iterable[bytes]) -> dict[Key, bytes]:
    """A replay's outputs, less conflicts and the counts that no report asked for."""
    outputs = {}
    for line in replayed:
        output = json.loads(line)
        is_unasked = output["type"] == "mistakes" and not output["id"]
        if not is_unasked and not output.get("conflict"):
            outputs[key_of(output)] = line
    return outputs


def _last_applied(replayed: Iterable[bytes]) -> dict[str, int]:
    """Each graph's count of events at the end of a replay, which ends with their counts."""
    outputs = map(json.loads, replayed)
    return {output["graph"]: output["applied"] for output in outputs if "applied" in output}


def _is_free(key: Key, upgraded_at: Mapping[str, int]) -> bool:
    """Whether an output needs no counterpart in a replay. The timing of counts is free."""
    if key[0] == "alert":
        _, graph, applied, _ = key
        return applied <= upgraded_at.get(graph, 0)
    return key[0] in ("mistakes", "rejected")


def _conflicts(outputs: Iterable[bytes]) -> Counter[tuple[str, str]]:
    parsed = map(json.loads, outputs)
    return Counter((each["graph"], each["reason"]) for each in parsed if each.get("conflict"))


def _facts(line: bytes) -> list[object]:
    output = json.loads(line)
    return [output.get(field) for field in _FACTS]
