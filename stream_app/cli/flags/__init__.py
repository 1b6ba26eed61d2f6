"""Flags that several commands share, and the functions that turn them into plain values.

- `numbers`: the type of a flag that takes a whole number.
- `learners`: learners, settings and limits, which become `Overrides`.
- `dataset`: a graph file, labels and features, which become `DatasetFiles`.
- `points`: a file of points and the rule that links them.
- `stream`: a dataset with events, records and an order of trials, which become `StreamFiles`.
- `records`: a mapping, files of records and a schema registry.
- `listing`: what `rank` and `suggest` share.
- `web`: what `serve` and `watch` share.
- `results`: repeats, seeds, JSON and plots, for the commands that run experiments.
"""
