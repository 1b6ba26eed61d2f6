"""Compare what was sent with the journal, and a file replay of the journal with what the workers wrote."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from faults.witness import Key, key_of


def against_the_journal(sent: Mapping[str, list[bytes]], journal: Iterable[bytes]) -> dict[str, int]:
    """Count the events that the journal lacks or has too often, and the ordered graphs that it has out of order."""
    found: defaultdict[str, list[bytes]] = defaultdict(list)
    for line in journal:
        if (event := json.loads(line))["type"] != "defaults":
            found[event["graph"]].append(line.rstrip())
    wanted, there = (Counter(event for events in side.values() for event in events) for side in (sent, found))
    return {
        "inputs lost": (wanted - there).total(),
        "inputs counted twice": (there - wanted).total(),
        "ordered graphs out of order": sum(sent[g] != found[g] for g in sent if g.startswith("ordered")),
    }


def against_the_replay(outputs: Mapping[Key, bytes], replayed: Path, bad: set[str]) -> dict[str, int]:
    """Count the predictions, spine records, final counts and rejections that are missing, wrong or uncalled for."""
    expected = {}
    for line in replayed.read_bytes().splitlines():
        output = json.loads(line)
        if output["type"] != "mistakes" or output["id"]:
            expected[key_of(output)] = line
    rejected = {key[1] for key in outputs if key[0] == "rejected"}
    unasked = {key for key in outputs.keys() - expected.keys() if key[0] in ("prediction", "spine")}
    return {
        "outputs lost": len(expected.keys() - outputs.keys()) + len(bad - rejected),
        "outputs wrong": sum(outputs.get(key, line) != line for key, line in expected.items()),
        "outputs uncalled for": len(unasked) + len(rejected - bad),
    }
