"""The classes of a vertex's partners and peers, in each relation and direction.

Each channel has weights of its own, shared by all classes. So the model learns, say, that those who
trade are allies and those who attack are not.
"""

from collections.abc import Iterator

import numpy as np

from stream_app.graph.arrays import Floats, kernel, tight
from stream_app.learners.auto.evidence.activity_block import ActivityBlock
from stream_app.learners.auto.evidence.block import FirstWeight, positions
from stream_app.learners.auto.evidence.partners import count_labels
from stream_app.learners.auto.evidence.site import Candidates, Site

PER_CHANNEL = "log_lift", "share_by_weight", "log_lift_of_peers"
COLUMN = positions(PER_CHANNEL)

PRIOR_PARTNERS = 2.0  # labels' worth of belief that partners are like any vertex


@tight
def _write_log_lifts(counts: Floats, candidates: Candidates, column: Floats) -> None:
    """Each class's share of some counts, drawn towards its prior, over that prior."""
    labelled = 0.0
    for row in range(len(column)):
        labelled += counts[row]
    for row in range(len(column)):
        count = counts[row] / max(1, -candidates.classes[row])
        lift = (count / candidates.priors[row] + PRIOR_PARTNERS) / (labelled + PRIOR_PARTNERS)
        column[row] = np.log(lift)


class PartnerLabels(ActivityBlock):
    name = "partners"
    part = "graph"
    reads_time = False

    def list_columns(self) -> Iterator[tuple[str, FirstWeight]]:
        return self.in_each_channel(PER_CHANNEL)

    def arrays(self) -> None:  # type: ignore[override]
        return None

    @staticmethod
    @kernel
    def fill(arrays: None, site: Site, columns: Floats) -> None:
        candidates = site.candidates
        rows = len(columns)
        channels = columns.shape[1] // len(PER_CHANNEL)
        counts = count_labels(site.graph, site.vertex, site.hidden, channels, candidates.rows, rows)
        for channel in range(channels):
            own = columns[:, channel * len(PER_CHANNEL) :]
            _write_log_lifts(counts.partners[channel], candidates, own[:, COLUMN.log_lift])
            _write_log_lifts(counts.peers[channel], candidates, own[:, COLUMN.log_lift_of_peers])
            labelled_weight = 1e-300
            for row in range(rows):
                labelled_weight += counts.weights[channel, row]
            for row in range(rows):
                share = counts.weights[channel, row] / labelled_weight
                own[row, COLUMN.share_by_weight] = 2 * share / max(1, -candidates.classes[row])
