"""Run under a release: print its outputs for the events of a file, as JSON Lines."""

import sys
from pathlib import Path

from stream_app.engine import Engine
from stream_app.events import Report, decode, encode

if __name__ == "__main__":
    engine, lines = Engine(), Path(sys.argv[1]).read_bytes().splitlines()
    events = [event for line in lines for event in decode(line)]
    for event in events[:200]:
        engine.apply(event)
    for event in [*events[200:], Report()]:
        for output in engine.apply(event):
            print(encode(output).decode())
