"""Events that an earlier release stored, in a journal or a write log, as today's release would
store them.
"""

import re
from datetime import UTC, datetime
from typing import Any

from stream_app.events.times import NUMBER, date_in_figures, number_seconds

_LONGEST_TIME_IN_0_2 = 64  # characters


def event_from_0_2(event: dict[str, Any]) -> dict[str, Any]:
    """Up to 0.2.0 any class was accepted, and a time was read only where a setting needed it.

    What was accepted then must be accepted again, and a time must keep the meaning that it had.
    """
    migrated = dict(event)
    if event.get("type") == "label":
        migrated["new_class"] = True
        for ignored in ("by", "note", "expect"):
            migrated.pop(ignored, None)
        if event.get("label") is None:
            migrated["keep_trial"] = True
    time = event.get("time")
    if time is not None:
        try:
            meant = _seconds_in_0_2(time)
        except (ValueError, OverflowError):
            del migrated["time"]
        else:
            if date_in_figures(str(time)) is not None:
                migrated["time"] = meant
    return migrated


def _seconds_in_0_2(time: float | str) -> float:
    """0.2.0 read only ISO 8601 and numbers, and no number was a date."""
    if len(time) > _LONGEST_TIME_IN_0_2 if isinstance(time, str) else not abs(time) < 2**63:
        raise ValueError(time)
    if isinstance(time, str) and not re.fullmatch(NUMBER, time):
        moment = datetime.fromisoformat(time)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return number_seconds(float(time))
