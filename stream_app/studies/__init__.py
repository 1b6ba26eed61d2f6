"""Questions that take many replays to answer: which learner, which graph, and whether a learner keeps the rules."""
