"""What a block of evidence is."""

from collections import namedtuple
from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple

from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.labelled import LabelledGraph

KERNELS = "propose", "fill", "add_label", "study"

_tuple_type: Any = namedtuple  # a type checker cannot follow types that are made at run time


class FirstWeight(NamedTuple):
    """A column's weight before anything is learned, in each situation of a vertex (see `table`).

    The ranker knows only `linked`, and applies it to the standardised column.
    """

    linked: float = 0.0
    alone: float = 0.0
    observed: float = 0.0


def positions(names: Iterable[str]) -> Any:
    """Each name's position, as an attribute that a kernel can read."""
    fields = list(names)
    return _tuple_type("Positions", fields)(*range(len(fields)))


class Block:
    """Some named columns of evidence about a vertex, with a value for each candidate class.

    A block sets `name` and `first_weights`, and writes the kernel `fill`. Each kernel is a static
    method, and is given what `arrays` returns as its first argument:

    - `fill(arrays, site, columns)` writes the block's columns, which start as zeros.
    - `propose(arrays, graph, vertex, nearest, wanted)` marks classes that need a row of their own.
    - `add_label(arrays, graph, vertex, label, labelled)` hears of a label about to be given.
    - `study(arrays, table, label)` learns from a training example's table and true class.

    The other methods are the hooks of `Learner`, for a block that keeps something.
    """

    name: ClassVar[str]
    first_weights: dict[str, FirstWeight]
    part: ClassVar[str] = "graph"
    """The part of the reasons that its columns count towards."""
    reads_time: ClassVar[bool] = False

    Tagged: ClassVar[Any]
    """A tuple of the arrays and the columns' bounds. Its type leads kernels to the block's own."""

    def __init_subclass__(cls) -> None:
        cls.Tagged = _tuple_type(cls.__name__, ["arrays", "first", "end"], module=cls.__module__)
        cls.Tagged.__qualname__ = f"{cls.__qualname__}.Tagged"  # so that it can be pickled
        cls.Tagged.kernels = tuple(getattr(cls, name, None) for name in KERNELS)

    def __init__(self, graph: LabelledGraph) -> None:
        self.graph = graph

    @classmethod
    def applies_to(cls, graph: LabelledGraph) -> bool:
        """Whether the graph has what the block reads. Until it has, the block costs nothing."""
        return True

    def update_columns(self) -> bool:
        """Renew `first_weights`, if they follow the graph. Return whether they changed."""
        return False

    def arrays(self) -> Any:
        """What the kernels need, with room for the graph's vertices and classes."""
        return None

    def train(self, labelled: Ints, labels: int) -> None:
        """For the classifier: train on the labelled vertices as so many new labels would."""

    def fit_to_cases(self, cases: Ints, others: Ints, case_rate: float) -> None:
        """For the ranker: begin to train on a sample. `case_rate` is the share of cases in all."""

    def train_step(self) -> int:
        """Do a step of the training that `fit_to_cases` began. Return its work, or 0 for none."""
        return 0

    def hints(self, label: int) -> list[Floats]:
        return []

    def forget(self, vertex: int) -> None:
        pass

    def features_changed(self, vertex: int) -> None:
        pass

    def vertex_leaving(self, vertex: int) -> None:
        pass

    def class_leaving(self, label: int) -> None:
        pass

    def state(self) -> Any:
        pass

    def restore(self, state: Any) -> None:
        pass
