"""Compare what was sent with the journal, and a file replay of the journal with what the workers wrote."""

import json
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping
from functools import partial
from pathlib import Path

from faults.witness import Key, keeps, key_of
from local_server import Server
from local_worker import until

IMPORTED = b"imported"  # stands for the event that brings a graph's state


def against_the_journal(sent: Mapping[str, list[bytes]], journal: Iterable[bytes]) -> dict[str, int]:
    """Count the events that the journal lacks or has too often, and the ordered graphs that it has out of order."""
    found: defaultdict[str, list[bytes]] = defaultdict(list)
    for line in journal:
        if (event := json.loads(line))["type"] != "defaults":
            found[event["graph"]].append(IMPORTED if event["type"] == "restore" else line.rstrip())
    wanted, there = (Counter(event for events in side.values() for event in events) for side in (sent, found))
    return {
        "inputs lost": (wanted - there).total(),
        "inputs counted twice": (there - wanted).total(),
        "ordered graphs out of order": sum(sent[g] != found[g] for g in sent if g.startswith("ordered")),
    }


def against_the_replay(
    outputs: Mapping[Key, bytes], replayed: Path, bad: set[str], released: Container[Key] = ()
) -> dict[str, int]:
    """Count the outputs that are missing, wrong or uncalled for. Those that the release wrote may lack fields."""
    expected = {}
    for line in replayed.read_bytes().splitlines():
        output = json.loads(line)
        if output["type"] != "mistakes" or output["id"]:
            expected[key_of(output)] = line
    rejected = {key[1] for key in outputs if key[0] == "rejected"}
    unasked = {key for key in outputs.keys() - expected.keys() if key[0] not in ("mistakes", "rejected")}
    other = [key for key, line in expected.items() if outputs.get(key, line) != line]
    return {
        "outputs lost": len(expected.keys() - outputs.keys()) + len(bad - rejected),
        "outputs wrong": sum(key not in released or not keeps(outputs[key], expected[key]) for key in other),
        "outputs uncalled for": len(unasked) + len(rejected - bad),
    }


def against_the_replica(replica: Server, outputs: Iterable[bytes]) -> dict[str, int]:
    """Count the last answers, whose ids begin with "last", that a replica gives otherwise once it has caught up."""
    differing = 0
    for answer in (json.loads(line) for line in outputs if b'"id":"last ' in line):
        ask = partial(replica.ask, answer["graph"], "vertex", id=answer["vertex"], explain="false")
        until(lambda ask=ask, answer=answer: ask().get("applied", 0) >= answer["applied"])
        given = ask()
        differing += any(given.get(field) != answer.get(field) for field in ("label", "top", "score", "source", "by"))
    return {"answers of the replica that differ": differing}
