"""The engine without a broker: replays, comparisons and checks, from files."""
