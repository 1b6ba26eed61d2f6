"""The evidence that `auto` weighs, as columns for a caller's own model."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from stream_app.api.arguments import listed
from stream_app.api.graph_handle import GraphHandle
from stream_app.errors import InputError
from stream_app.learners.auto import Auto
from stream_app.learners.auto.named_columns import named_columns


def evidence_columns(handle: GraphHandle, vertices: Iterable[Hashable] | None) -> dict[str, Any]:
    """The column `vertex`, and then the evidence. By default, of all vertices without a kind."""
    graph = handle.graph
    learners = handle.state.trials.learners.values()
    auto = next((learner for learner in learners if isinstance(learner, Auto)), None)
    if auto is None:
        raise InputError("evidence comes from the learner auto; add it to learners")

    if vertices is None:
        slots = graph.of_kind(graph.present(), None).tolist()
        wanted = handle.vertices.values_of(handle.texts_at(slots))
    else:
        wanted = listed(vertices, "vertices")
        slots = [graph.index.get(text, -1) for text in handle.vertices.texts_of(wanted)]
    return {"vertex": wanted, **named_columns(auto, np.array(slots, np.int64))}
