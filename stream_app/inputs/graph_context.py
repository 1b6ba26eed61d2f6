"""What is known of a graph before its files are read, and the rule that infers a positive class."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from stream_app.errors import brief
from stream_app.events import Labelling, Settings
from stream_app.events.labellings import RULES
from stream_app.events.settings import RepeatedEdges


@dataclass(frozen=True)
class GraphContext:
    """The settings that change how a graph's files are read, and the classes that it already has.

    Unlike in `Settings`, `positive` may be missing under any labelling, because the labels may yet
    supply it.
    """

    labelling: Labelling | None = None
    positive: str | None = None
    repeated_edges: RepeatedEdges | None = None
    edge_lifetime: float | None = None
    classes: Sequence[str] = ()

    @classmethod
    def of(cls, settings: Settings, classes: Sequence[str] = ()) -> Self:
        return cls(
            labelling=settings.labelling,
            positive=settings.positive,
            repeated_edges=settings.repeated_edges,
            edge_lifetime=settings.edge_lifetime,
            classes=classes,
        )

    @property
    def labels_change(self) -> bool:
        """Whether each label is an observation at one time."""
        return self.labelling is not None and RULES[self.labelling].labels_change

    def infer_positive(self, sole_class: str | None, say: Callable[[str], None]) -> str | None:
        """The class that should now become the positive one, if any. The user is told of it.

        `sole_class` is the class of all the new labels, from `Dataset.sole_class`. It is taken
        unless the graph has a positive class or knows another class.

        >>> GraphContext().infer_positive("fraud", print)
        every label is fraud, so that class is taken as --positive
        'fraud'
        >>> GraphContext(classes=["fraud"]).infer_positive("ok", print) is None
        True
        """
        if sole_class is None or self.positive is not None:
            return None
        if any(known != sole_class for known in self.classes):
            return None
        say(f"every label is {brief(sole_class)}, so that class is taken as --positive")
        return sole_class
