"""A graph's predictor as a scikit-learn classifier."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from copy import deepcopy
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from stream_app.api import frames
from stream_app.api.any_graph import new_predictor
from stream_app.api.arguments import shown
from stream_app.api.feature_matrices import FeatureMatrix, as_array
from stream_app.api.options import LearnerChoice
from stream_app.api.predictor import Predictor
from stream_app.errors import InputError
from stream_app.graph.arrays import Floats


class GraphClassifier(ClassifierMixin, BaseEstimator):
    """Classifies the vertices of one graph. The first column of `X` is the vertex.

    >>> path = [(k, k + 1) for k in range(9)]
    >>> GraphClassifier(path).fit([[0], [9]], ["low", "high"]).predict([[1], [8]]).tolist()
    ['low', 'high']

    `edges` are rows or a frame of edges, a networkx graph, a square matrix or a 2×E array. Any
    further columns of `X` are features of its vertices. `features` describes every vertex, in or
    out of `X`, as in `Predictor.set_features_many`. The other parameters are `Predictor`'s, and
    None leaves one at its default.

    A vertex with nothing to go on gets the classes' shares of the training labels, `class_prior_`.
    `predictor_` is the fitted `Predictor`.
    """

    def __init__(
        self,
        edges: Any = (),
        *,
        features: Any = None,
        learners: LearnerChoice | Sequence[LearnerChoice] = "auto",
        directed: bool | None = None,
        relation_column: str | None = None,
        edge_features: Sequence[str] | None = None,
        source_kind: str | None = None,
        target_kind: str | None = None,
        repeated_edges: str | None = None,
        link: Mapping[str, Any] | None = None,
        memory_mb: int | None = None,
        limits: Mapping[str, int] | None = None,
    ) -> None:
        self.edges = edges
        self.features = features
        self.learners = learners
        self.directed = directed
        self.relation_column = relation_column
        self.edge_features = edge_features
        self.source_kind = source_kind
        self.target_kind = target_kind
        self.repeated_edges = repeated_edges
        self.link = link
        self.memory_mb = memory_mb
        self.limits = limits

    def fit(self, X: Any, y: Any) -> Self:
        """Start from the graph alone, and learn these vertices' labels as history."""
        labels = column_or_1d(y, warn=True)
        check_classification_targets(labels)
        vertices, columns = _vertices_and_columns(X)
        if len(vertices) != len(labels) or not vertices:
            raise InputError(f"X has {len(vertices):,} rows and y has {len(labels):,} labels")

        options = self.get_params(deep=False)
        edges = options.pop("edges")
        features = options.pop("features")
        given = {name: value for name, value in options.items() if value is not None}
        predictor = new_predictor(edges, **given)
        if features is not None:
            predictor.set_features_many(features)
        _check_are_vertices(vertices, predictor)

        self.n_features_in_ = 1 + columns.shape[1]
        self._column_names = _names(columns)
        self._keeps_zeros = None if self._column_names else FeatureMatrix(columns).keeps_zeros
        self._describe(predictor, vertices, columns)
        predictor.learn_many(zip(vertices, labels.tolist(), strict=True))
        self.classes_, sizes = np.unique(labels, return_counts=True)
        self.class_prior_ = sizes / len(labels)
        self.predictor_ = predictor
        return self

    def predict_proba(self, X: Any) -> Floats:
        """A row for each vertex, with a column for each of `classes_`. It changes nothing."""
        check_is_fitted(self, "predictor_")
        vertices, columns = _vertices_and_columns(X)
        if 1 + columns.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {1 + columns.shape[1]} columns, and had {self.n_features_in_} in fit"
            )
        if set(_names(columns)) != set(self._column_names):
            raise InputError(
                f"X names the features {shown(_names(columns))}, "
                f"and named {shown(self._column_names)} in fit"
            )
        predictor = self.predictor_
        if columns.shape[1]:
            predictor = deepcopy(predictor)  # so that one call's features do not reach the next
            self._describe(predictor, vertices, columns)
        classes = self.classes_.tolist()
        probabilities = np.tile(self.class_prior_, (len(vertices), 1))
        for row, vertex in enumerate(vertices):
            by_class = predictor.predict_proba_one(vertex, scored=False)
            if by_class:
                probabilities[row] = [by_class.get(label, 0.0) for label in classes]
        return probabilities

    def predict(self, X: Any) -> np.ndarray:
        """Each vertex's likeliest class. One that was in `fit` keeps its label."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _describe(self, predictor: Predictor, vertices: list[Hashable], columns: Any) -> None:
        """Give the vertices the features in the further columns of `X`."""
        if not columns.shape[1]:
            return
        rows: Iterable[Mapping[str, Any]]
        if self._column_names:
            rows = columns.iter_rows(named=True)
        else:
            # The prefix keeps these apart from the numbered columns of `features`.
            rows = (
                {f"X{column}": value for column, value in row.items()}
                for row in FeatureMatrix(columns, self._keeps_zeros)
            )
        for vertex, values in zip(vertices, rows, strict=True):
            predictor.set_features(vertex, values)


def _vertices_and_columns(X: Any) -> tuple[list[Hashable], Any]:
    """The first column, and the others as a matrix or, if some are not numbers, a frame."""
    import narwhals as nw

    if sparse.issparse(X):
        matrix = sparse.csr_array(X)
        return _ids(matrix[:, [0]].toarray().ravel().tolist()), matrix[:, 1:]
    if frames.library_of(X) and len(X.shape) == 2:
        named = X.rename(columns=str) if frames.library_of(X) == "pandas" else X
        frame = nw.from_native(named, eager_only=True)
        vertices = _ids(frame[frame.columns[0]].to_list())
        others = frame.drop(frame.columns[0])
        if all(dtype.is_numeric() for dtype in others.schema.values()):
            numbers = others.select(nw.all().cast(nw.Float64)) if others.columns else None
            return vertices, np.zeros((len(frame), 0)) if numbers is None else numbers.to_numpy()
        return vertices, others
    table = as_array(X, "X") if hasattr(X, "__array__") else np.array(X, object)
    if table.ndim == 1:
        table = table[:, np.newaxis]
    if table.ndim != 2 or not table.shape[1]:
        raise InputError(f"X has shape {table.shape}; give rows that begin with a vertex")
    try:
        return _ids(table[:, 0].tolist()), table[:, 1:].astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"the further columns of X are not numbers ({error}); for categories, give a data frame"
        ) from error


def _names(columns: Any) -> list[str]:
    """The names of a frame's columns. A matrix has none."""
    return list(getattr(columns, "columns", ()))


def _ids(cells: list[Any]) -> list[Hashable]:
    """In an array of floats, 3.0 is the vertex 3."""
    return [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in cells]


def _check_are_vertices(cells: list[Hashable], predictor: Predictor) -> None:
    """Refuse a first column that is plainly something else, such as ids that a scaler changed."""
    in_graph = set(predictor.vertices())
    strangers = [cell for cell in cells if not (isinstance(cell, Hashable) and cell in in_graph)]
    fractions = [cell for cell in strangers if isinstance(cell, float)]
    if fractions or (in_graph and len(strangers) == len(cells)):
        raise InputError(
            f"the first column of X has {shown((fractions or strangers)[0])}, "
            "which is no vertex of the graph; "
            "put the vertex first, and in a pipeline pass that column through unchanged"
        )
