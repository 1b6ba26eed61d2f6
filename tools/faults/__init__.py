"""The fault runs behind tools/chaos: real workers and brokers, under load, made to fail.

- `cluster` starts and stops Kafka, the workers and a replica.
- `traffic` writes the inputs, and `outputs` collects all that the workers write.
- `payments` and `analysts` make the traffic's dense stream of payments, and its verdicts.
- `scenarios` holds the faults of workers, and `brokers` those of Kafka's nodes.
- `faulty_worker` is a worker that can be told to die or freeze at a step of the commit protocol.
- `verdict` compares the inputs, the journal and the outputs at the end.
"""
