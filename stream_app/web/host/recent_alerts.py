"""The latest alerts that a server has raised. Those that a sweep finds are in no write's reply."""

from collections import OrderedDict

from stream_app.events import Alert

KEPT = 10_000  # of all graphs together


class RecentAlerts:
    """An alert that is raised again, as when a replica goes back to a checkpoint, is kept once."""

    def __init__(self) -> None:
        self._alerts: OrderedDict[tuple[str, int, str], Alert] = OrderedDict()

    def add(self, alert: Alert) -> None:
        self._alerts[alert.graph, alert.applied, alert.vertex] = alert
        if len(self._alerts) > KEPT:
            self._alerts.popitem(last=False)

    def clear(self) -> None:
        self._alerts.clear()

    def of(self, graph: str, since: int) -> list[Alert]:
        """A graph's alerts whose `applied` is at least `since`, oldest first."""
        alerts = self._alerts.values()
        return [alert for alert in alerts if alert.graph == graph and alert.applied >= since]
