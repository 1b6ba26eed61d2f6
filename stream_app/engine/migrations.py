"""Each released version of the snapshot, turned into the next. A migration is never changed once it is released."""

from math import inf
from typing import Any


def from_snapshot_1(sections: dict[str, Any]) -> dict[str, Any]:
    """Version 2 gives the graph and each learner a revision, and names every part of a learner's state."""
    if "head" in sections:
        sections["head"]["defaults"]["revision"] = 1
        return sections
    sections["settings"] |= {"type": "defaults", "revision": 1}
    held, counts = sections["held"], sections["counts"]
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
            state = {"components": [dict(zip(("key", "vertices", "pounce"), row, strict=True)) for row in state]}
        sections[f"learner:{learner}"] = {"revision": 1, "state": state}
    return sections
