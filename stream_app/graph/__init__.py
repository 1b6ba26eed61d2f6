"""The live graph: adjacency, the spine, walks and Laplacian solves."""
