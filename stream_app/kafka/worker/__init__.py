"""The worker: a Faust app that journals the inputs, applies the journal and recomputes spines.

Every acknowledged input changes state exactly once, and every output arrives at least once.

- `run` starts and stops a worker. `agents` defines the Faust app and wires its parts together.
- `driver` replaces Faust's consumer, and hands each partition's records over in an `inbox`.
- `ingress` copies the event topics into the journal, with the offsets and topic ids that
  `input_metadata` looks up. `source_ingress` does the same for the user's own topics.
- `applier` applies a journal partition and decides when to write a checkpoint. `forking` has a
  child process serialise a large one.
- `sweeper` journals sweeps for alerts while a partition is idle.
- `sender` publishes the outputs, which `truncation` makes fit in a record.
- `status` serves /healthz and /metrics, from `health` and `metrics`.
- `kept_settings` and `ordering_warning` log advice for the operator.
"""
