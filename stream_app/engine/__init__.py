"""The deterministic engine: events in, events out, with no I/O, clock or randomness.

- `engine` routes each event to its graph, and `events` says what the event does there.
  `applying` applies a stream and rejects bad events.
- `runs` takes queries and labels through compiled code together. `interaction_runs` does so for
  interactions, features and queries: `interaction_steps` picks them, and `interaction_loop` is the
  loop.
- `graph_state` is all that is kept for a graph. `trials` has its learners and their mistake counts,
  and `waiting` the answers that await a label. `label_checks` refuses unsound labels.
- `labelling` applies a label. `label_records` keeps each vertex's history of them, `recent_trials`
  lets one be undone, and `clears` reopens a cleared vertex on new evidence.
- `update` collects a graph update from its pieces. `updating` gives it a time and its edges their
  weights, and `changes` applies it. `loads` takes many interactions at once.
- `clock` keeps event time, `ageing` the age of each edge, in `ageing_rows`, and `expiry` removes
  what is too old.
- `answers` has the rules for answering. `predictions`, `reasons`, `ranking`, `suggestions` and
  `alerting` make the outputs of those names. `alerts` remembers who has been told of, and whose
  turn is next; `alert_sources` names an alert's source, and `sweep_schedule` says when to sweep.
- `look_ups` answers without changing the graph, and `probabilities` gives every class's.
- `requests` remembers which events have been applied, so that a retry repeats none.
- `capacity` enforces the limits, using the memory sizes in `prices`. `cost_estimate` predicts which
  events are slow, and `warming` compiles the kernels ahead.
- `snapshot` saves and loads an engine, as the bytes of `sections`. `migrations` reads old versions.
"""

from stream_app.engine import snapshot
from stream_app.engine.engine import Engine
from stream_app.engine.warming import warm_up, warm_up_auto

__all__ = ["Engine", "snapshot", "warm_up", "warm_up_auto"]
