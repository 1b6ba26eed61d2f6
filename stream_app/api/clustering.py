"""Cluster the points of a file, by normalised spectral clustering of their graph."""

import numpy as np

from stream_app.inputs.files.source import Say
from stream_app.inputs.files.summary import count
from stream_app.inputs.point_graphs import PointsFile, options_spelled
from stream_app.points.clustering.measures import ncut
from stream_app.points.clustering.spectral import cluster


def cluster_points(
    file: PointsFile, clusters: int, min_size: int | None, say: Say
) -> list[tuple[str, int]]:
    """Each point's id and cluster, in the file's order. Clusters count from 0, largest first."""
    graph = file.read(say)
    with options_spelled(file.spell):
        clustering = cluster(graph.space, graph.arcs, clusters, min_size)
    sizes = ", ".join(map(str, np.bincount(clustering.clusters)))
    say(f"clusters of {sizes} points; Ncut {ncut(graph.arcs, clustering.clusters):.4g}")
    if clustering.set_aside:
        outliers = count(clustering.set_aside, "point")
        say(f"{outliers} lay apart from every cluster and joined the nearest")
    in_file_order = clustering.clusters[np.argsort(graph.space.rows)]
    return list(zip(graph.points.ids, in_file_order.tolist(), strict=True))
