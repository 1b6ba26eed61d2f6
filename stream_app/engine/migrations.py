"""Each released version of the snapshot, turned into the next.

A migration is never changed once it is released.
"""

from math import inf
from typing import Any

import numpy as np


def from_snapshot_1(sections: dict[str, Any]) -> dict[str, Any]:
    """Version 2 gives the graph and each learner a revision, and names every part of a learner's
    state.
    """
    if "head" in sections:
        sections["head"]["defaults"]["revision"] = 1
        return sections
    sections["settings"] |= {"type": "defaults", "revision": 1}
    held = sections["held"]
    counts = sections["counts"]
    held["latest"] = 0
    if held["update"] is not None:
        held["update"]["time"] = None
    waiting = [[name, [[version, by, -inf]]] for name, (version, by) in counts.pop("served")]
    counts |= {"since": 0, "clock": None, "places": None, "waiting": waiting}
    for tally in counts["tallies"].values():
        tally["mistakes"] = sum(tally["missed"].values())
        tally["trials"] = tally["mistakes"] + sum(tally["right"].values())
    for learner in sections["settings"]["learners"]:
        state = sections[f"learner:{learner}"]
        if learner == "auto":
            weights, curvature, (trials, blend_mistakes, spine_mistakes), bands = state
            state = {"weights": weights, "curvature": curvature, "bands": bands, "trials": trials}
            state |= {"blend_mistakes": blend_mistakes, "spine_mistakes": spine_mistakes}
        elif learner in ("pounce", "pounce-no-tree"):
            state = {
                "components": [
                    dict(zip(("key", "vertices", "pounce"), row, strict=True)) for row in state
                ]
            }
        sections[f"learner:{learner}"] = {"revision": 1, "state": state}
    return sections


def from_snapshot_2(sections: dict[str, Any]) -> dict[str, Any]:
    """Version 3 has a clock on every graph, the times of labels, counts of what came late, and
    source positions. The past of changing labels moves from `auto` to a section of its own.
    """
    if "head" in sections:
        return sections
    counts = sections["counts"]
    now, witnesses, doubted = counts["clock"] or (None, 0, ())
    counts["clock"] = [now, 100 if witnesses == 5 else witnesses, doubted[:1]]
    counts |= {"late_edges": 0, "late_labels": 0, "positions_known": False}
    sections["labels"] |= {"dated": np.zeros(0, np.int32), "times": np.zeros(0)}
    if "learner:auto" in sections:
        _keep_facts_of_auto(sections)
    if "ageing" in sections:
        ageing = sections["ageing"]
        ageing["undated"] = ageing["times"] == -1e300
        ageing["times"][ageing["undated"]] = 1e300
    if "alerts" in sections:  # those that were raised stay so, and a round robin begins
        alerts = sections["alerts"]
        alerts |= {"named": np.zeros(0, np.int32), "leads": alerts["backlog"], "revision": 2}
        alerts |= {"events_to_batch": 1, "cursor": 0, "version": -1, "slots_left": 0}
    return sections


def _keep_facts_of_auto(sections: dict[str, Any]) -> None:
    """Of what `auto` stored in version 2, keep the guard's counts and the past of the labels."""
    auto = sections["learner:auto"]
    old = auto["state"]
    guard = old.get("guard", {"trials": 0, "served_mistakes": 0, "spine_mistakes": 0})
    if "blend_mistakes" in old:  # it did not count what it served, so take the most possible
        spine = old["spine_mistakes"]
        served = min(old["blend_mistakes"], spine + 21) + spine
        guard = {"trials": old["trials"], "served_mistakes": served, "spine_mistakes": spine}
    auto["state"] = {"guard": guard}
    if "memory" in old:
        past = old["memory"]
        clock = [past[name] for name in ("timed", "labels", "gaps", "gap", "began")]
        sections["history"] = {
            "vertex_classes": past["held"],
            "vertex_sums": past["sums"],
            "vertex_times": past["times"],
            "class_sums": past["totals"],
            "class_times": past["class_times"],
            "clock": np.array(clock, np.float64),
        }
