"""The deterministic engine: events in, events out, with no I/O, clock or randomness."""

from stream_app.engine import snapshot
from stream_app.engine.engine import Engine, warm_up

__all__ = ["Engine", "snapshot", "warm_up"]
