"""Clustering a graph of points, and measuring a clustering.

After Maier, von Luxburg and Hein, "Influence of graph construction on graph-based clustering
measures", NIPS 2008, which these files call "the paper".

- `spectral` is normalised spectral clustering, and `eigenvectors` is its solver.
- `measures` has the cut, the volume, the normalised cut and the distance between clusterings.
- `limits` gives what those measures tend to as the number of points grows.
- `mixtures` has the paper's two example densities.
"""
