"""A graph's predictor as a River classifier. Only this module needs River."""

from collections.abc import Hashable, Mapping
from typing import Any

from river import base

from stream_app.api.any_graph import new_predictor
from stream_app.api.arguments import shown
from stream_app.errors import InputError


class RiverClassifier(base.Classifier):
    """Classifies the vertices of one graph. In each `x`, the key `vertex` holds the vertex.

    >>> model = RiverClassifier([("a", "b"), ("b", "c")])
    >>> model.learn_one({"vertex": "a"}, "fraud")
    >>> model.predict_one({"vertex": "c"})
    'fraud'

    The other keys are features, which the vertex keeps. `edges` is as in `GraphClassifier`, and the
    other keywords go to the `Predictor`, which is `predictor`.
    """

    def __init__(self, edges: Any = (), vertex: Hashable = "vertex", **options: Any) -> None:
        self.edges = edges
        self.vertex = vertex
        self.options = options
        self.predictor = new_predictor(edges, **options)

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: Mapping[Any, Any], y: Any) -> None:
        self.predictor.learn_one(self._described_vertex(x), y)

    def predict_one(self, x: Mapping[Any, Any], **kwargs: Any) -> Any:
        return self.predictor.predict_one(self._described_vertex(x), **kwargs)

    def predict_proba_one(self, x: Mapping[Any, Any], **kwargs: Any) -> dict[Any, float]:
        return self.predictor.predict_proba_one(self._described_vertex(x), **kwargs)

    def _described_vertex(self, x: Mapping[Any, Any]) -> Hashable:
        """Set the features in `x`, and return its vertex."""
        if not isinstance(x, Mapping) or self.vertex not in x:
            raise InputError(
                f"{shown(x)} has no key {shown(self.vertex)}; "
                "pass the key that holds the vertex as vertex="
            )
        features = dict(x)
        vertex = features.pop(self.vertex)
        if features:
            self.predictor.set_features(vertex, features)
        return vertex
