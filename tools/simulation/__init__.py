"""The worker's commit protocol under seeded faults, on logs in memory and a clock that never waits."""
