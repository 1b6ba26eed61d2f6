"""Which graph a worker or a server sweeps for alerts next, when it has nothing else to do.

No result depends on this, since each sweep is recorded like any other event.
"""

from collections import deque
from math import inf

from stream_app.engine.engine import Engine

SURVEY_SECONDS = 1.0


class SweepSchedule:
    """Every `SURVEY_SECONDS`, it looks for the graphs that need a sweep.

    Those that have not changed since the last survey are *idle*, and take turns until they are
    swept or change. A graph that keeps changing would never be done, so all such graphs share one
    sweep a survey.
    """

    def __init__(self) -> None:
        self._next_survey_at = -inf
        self._surveys = 0
        self._versions: dict[str, int] = {}  # at the last survey, of the graphs that needed a sweep
        self._idle: deque[str] = deque()

    def is_due(self, now: float) -> bool:
        """Whether it is worth calling `next_graph`. `now` is in seconds, by any steady clock."""
        return bool(self._idle) or now >= self._next_survey_at

    def next_graph(self, engine: Engine, now: float) -> str | None:
        """The graph to give one `Sweep` now, if any."""
        if now >= self._next_survey_at:
            self._next_survey_at = now + SURVEY_SECONDS
            changing = self._survey(engine)
            if changing:
                return changing[self._surveys % len(changing)]
        while self._idle:
            name = self._idle.popleft()
            if engine.needs_sweep(name) and _version(engine, name) == self._versions[name]:
                self._idle.append(name)
                return name
        return None

    def _survey(self, engine: Engine) -> list[str]:
        """Queue the idle graphs that need a sweep, and return the others that do."""
        before = self._versions
        self._surveys += 1
        self._versions = {
            name: _version(engine, name) for name in engine.graphs if engine.needs_sweep(name)
        }
        changing = []
        self._idle.clear()
        for name, version in self._versions.items():
            if version == before.get(name):
                self._idle.append(name)
            else:
                changing.append(name)
        return changing


def _version(engine: Engine, name: str) -> int:
    return engine.graphs[name].graph.version
