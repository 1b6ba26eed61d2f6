"""The labellings: what a graph's labels mean. Code asks for a rule, not a labelling's name."""

from typing import NamedTuple


class LabellingRules(NamedTuple):
    """How labels are treated under one labelling."""

    labels_change: bool
    """A label is an observation at one time, so a vertex that has one is still predicted."""
    predicts_labels: bool
    """An unlabelled vertex can be given a label, and mistakes are counted."""
    labels_are_cases: bool
    """The labels may be confirmed cases, not a fair sample, so vertices are ranked by likeness."""

    @property
    def has_bounds(self) -> bool:
        """Whether the ceilings on mistakes can hold."""
        return self.predicts_labels and not self.labels_change


RULES = {
    "fixed": LabellingRules(labels_change=False, predicts_labels=True, labels_are_cases=False),
    "changing": LabellingRules(labels_change=True, predicts_labels=True, labels_are_cases=False),
    "cases": LabellingRules(labels_change=False, predicts_labels=True, labels_are_cases=True),
    "positive-only": LabellingRules(
        labels_change=False, predicts_labels=False, labels_are_cases=True
    ),
}
