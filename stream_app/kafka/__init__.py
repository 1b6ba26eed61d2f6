"""The Kafka shell: the worker, and the clients that feed and follow it."""
