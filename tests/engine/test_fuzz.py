"""A state file that was altered, with its checksums made right again, gives a clear error or a
sound state.
"""

import random
from itertools import islice

import msgspec
import numpy as np
import pytest

from rich_events import SETTINGS, rich_events
from stream_app.engine import Engine, sections, snapshot
from stream_app.errors import EventError, SnapshotError
from stream_app.evaluation.random_events import random_events
from stream_app.events import Configure, Rebuild, Report
from stream_app.learners import BUILT_IN


def leaves(value):
    """Every container, with a key of it."""
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from islice(leaves(inner), 200 if isinstance(inner, dict) else 3)


def altered(value, draw):
    if not (isinstance(value, np.ndarray) and value.size) or draw.random() < 0.1:
        return draw.choice([None, -1, 0, 1, 7, 2**40, 0.5, "v1", [], {}, True])
    if draw.random() < 0.2:
        return draw.choice(
            [value[:-1], value[::-1], np.concatenate([value, value]), value.astype(np.float32)]
        )
    odd = (
        [np.nan, np.inf, -1, 0, 1e300]
        if value.dtype.kind == "f"
        else [-7, -1, 0, 1, 2, 23, 100, 2**30]
    )
    with np.errstate(all="ignore"):
        value.flat[draw.randrange(value.size)] = np.array(
            draw.choice([*odd, draw.choice(value.ravel())])
        ).astype(value.dtype)
    return value


@pytest.mark.parametrize("kind", ["plain", *SETTINGS])
def test_an_altered_state_is_refused_or_sound(kind):
    events = (
        [Configure(list(BUILT_IN)), *random_events(3, 260)]
        if kind == "plain"
        else list(rich_events(kind, 3, 260))
    )
    engine = Engine()
    draw = random.Random(0)
    outcomes = []
    for event in events[:-25]:
        engine.apply(event)
    head = snapshot.dump_head(engine)
    whole = snapshot.dump_graph(engine, "default")
    for _ in range(300):
        name = draw.choice(list(whole))
        content = [
            msgspec.msgpack.decode(sections.FORMAT.open(whole[name])[1], ext_hook=sections._unpack)
        ]
        places = list(leaves(content))
        holder, key = draw.choices(
            places, [8 if isinstance(c[k], np.ndarray) else 1 for c, k in places]
        )[0]
        holder[key] = altered(holder[key], draw)
        try:
            loaded = snapshot.assemble(head, {"default": whole | {name: sections.seal(content[0])}})
        except SnapshotError:
            outcomes.append("refused")
            continue
        for event in [*events[-25:], Rebuild(), Report()]:
            try:
                loaded.apply(event)
            except EventError:
                break
            except Exception as error:
                raise AssertionError(f"after {name} {key} became {holder[key]!r:.300}") from error
        outcomes.append("sound")
    assert set(outcomes) == {"refused", "sound"}
