"""Running data through learners in order to judge them, or to judge the graph.

Learners:

- `replaying`: one run of a stream, here or on a cluster, with its counts and bounds.
- `comparison`: several learners on the same orders of trials.
- `holdout`: which labels a comparison learns first, and which it tests on.
- `backtesting`, `backtest_timeline`, `baselines`: how good the rankings would have been, over a
  history in time order, beside simple rankers.
- `thresholds`: what each threshold on a score would have flagged in a backtest.
- `from_files`, `from_tables`: the comparison and the backtest, for commands and for Python callers.
- `plugins`: finds a user's learner class from its name on the command line.
- `conformance`, `random_events`: the rules that any learner must keep, and streams to check them.

Graphs:

- `inspection`: a graph's size, cut and bounds.
- `graph_comparison`: several graphs built from the same points.
- `mixture_experiments`: a published experiment on kNN and radius graphs.

`plots` draws the results. `sample_data` and `sample_payments` supply the examples, and `demo` runs
them.
"""
