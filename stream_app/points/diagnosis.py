"""Whether a graph of points is connected, and if not, what would connect it."""

from dataclasses import dataclass, field, replace

from scipy import sparse

from stream_app.points.components import Components, connecting_k, connecting_radius
from stream_app.points.construction import MAX_BUILT_EDGES, Construction, adjacency, radius_of
from stream_app.points.options import Spelling, as_keyword, worded
from stream_app.points.search import Space


@dataclass(frozen=True)
class Diagnosis:
    """The size and the components of a graph of points. A directed graph's `edges` are its arcs.

    `largest` counts the points of the largest component. Where there are several, `connecting_knn`
    or `connecting_radius` would join them all, if one was found.
    """

    points: int
    dimensions: int
    edges: int
    components: int
    isolated: int
    largest: int
    matched_radius: float | None = None
    connecting_knn: int | None = None
    connecting_radius: float | None = None
    _remedy: str | None = field(default=None, repr=False)

    def advice(self, spell: Spelling = as_keyword) -> str | None:
        """What would connect the graph, or None if it is connected."""
        return self._remedy and worded(self._remedy, spell)


def diagnose(space: Space, construction: Construction, arcs: sparse.csr_array) -> Diagnosis:
    """Examine the arcs that a construction gave."""
    components = Components.find(arcs)
    found = Diagnosis(
        points=len(space),
        dimensions=space.dimensions,
        edges=arcs.nnz if construction.link == "directed" else arcs.nnz // 2,
        components=len(components.sizes),
        isolated=components.isolated,
        largest=int(components.sizes.max()),
        matched_radius=None if construction.matched is None else radius_of(space, construction),
    )
    if found.components == 1:
        return found
    if _lost_to_underflow(space, construction, arcs):
        remedy = (
            "edges whose weights underflow are left out, and a larger {gaussian:T} would keep them"
        )
        return replace(found, _remedy=remedy)
    if construction.knn is None:
        radius = connecting_radius(space, components)
        option = f"{{radius:{radius:g}}}" if radius else "a larger {radius}"
        return replace(found, connecting_radius=radius, _remedy=f"{option} would connect them all")
    k = connecting_k(space, components, mutual=construction.link == "mutual")
    option = f"{{knn:{k}}}" if k else "a larger {knn}"
    remedy = f"{option} would connect them all"
    if k is not None and k * len(space) > MAX_BUILT_EDGES:
        remedy = f"connecting them all would take a k of about {k:,}, which gives too many edges"
    return replace(found, connecting_knn=k, _remedy=remedy)


def _lost_to_underflow(space: Space, construction: Construction, arcs: sparse.csr_array) -> bool:
    """Whether a disconnected graph lacks edges because their Gaussian weights underflowed."""
    if construction.gaussian is None:
        return False
    if (construction.knn or construction.radius or construction.matched) is None:
        return True  # it would otherwise be the complete graph
    unweighted = adjacency(space, replace(construction, gaussian=None))
    return unweighted.nnz > arcs.nnz
