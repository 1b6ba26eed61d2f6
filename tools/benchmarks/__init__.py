"""The benchmarks that `tools/bench` runs.

| File | Job |
|---|---|
| `suites/` | one module for each suite, with a `run()` that prints its figures |
| `graphs.py` | the real and generated graphs, and running trials on them |
| `measure.py` | timing, and printing a figure beside its baseline and target |
| `deployment.py` | a broker, topics and workers for the suites that need Kafka |
| `baselines.py` | the plain Kafka programs that a worker is compared with |
| `busy_graph.py` | a large graph of payments in a steady state, and its stream |
| `paced_client.py` | sending at a steady rate, and timing the answers |
| `eager_worker.py` | a worker whose large checkpoints follow each other sooner |
| `time_predict.py` | timing `predict` in a process of its own, under any release |
| `payment_stream.py` | a seeded stream of payments, with its mapping |
| `feature_pipeline.py` | features from `snapml` and then LightGBM, a baseline on that stream |
"""
