"""Clients of a Kafka cluster. None of them joins the workers' consumer group.

Connecting
- `connection`: a cluster's address and login, and the reason when it cannot be reached.
- `connection_options`, `credentials`, `oauth_tokens`: check a user's options and read the secrets.
- `clients`, `frozen_brokers`, `record_decoding`: aiokafka's clients, with their faults patched.

Topics
- `topics`: their names and settings, and the rights that each command needs.
- `admin`, `topic_checks`: describe and create them, and check that a worker can run on them.
- `topic_ids`: tell a topic from an earlier one of the same name.

Reading
- `cursor`: the one fetch loop, which all the readers below use.
- `followed_topics`: a cursor that reconnects, and notices a topic that was created again.
- `journal_reader`, `journal_export`, `replica`: the journal and the checkpoints.
- `output_reader`, `rejection_reader`, `watch`: the output topics.
- `source_reader`, `source_sample`: the user's own topics.

Writing
- `writer`: write records, and wait until Kafka has them.
- `feed`, `send`: write events to the ordered input topic.

Both
- `remote_replay`: a replay through a running worker.
- `state_transfer`: list a cluster's graphs, and move them to and from a state file.
"""
