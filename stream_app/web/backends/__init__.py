"""Where the graphs of `serve` come from, and where its writes go. This runs in the server process.

- `base`: the `Backend` interface that the routes use.
- `local`: graphs from files, with writes kept in a state file and its write log.
- `replica`: a copy of a cluster's graphs, with writes sent through Kafka.
- `pending_write`: a write through Kafka whose client waits for the outputs.
"""
