"""The simulation behind tools/simulate: the worker's real commit protocol, with no broker.

- `logs` holds topic partitions in memory, and `clock` is an event loop with virtual time.
- `owners` runs the real ingress and applier on those logs, over a simulated network.
- `rounds` sends events, inflicts seeded faults and checks every output.
"""
