"""Graphs: storage, the spine, Laplacian solves, generators and construction from points."""
