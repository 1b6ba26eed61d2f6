"""Everything that runs on Kafka.

- `protocol`: what is written to the journal and the checkpoints, and how it is applied. No I/O.
- `client`: the code that connects to a cluster, and reads and writes its topics.
- `worker`: the Faust app that takes input, applies it and publishes the outputs.
"""
