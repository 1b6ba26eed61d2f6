"""Reading the features around a vertex.

`neighbourhood` samples the vertices near one and averages their features. `inputs` scales those
means for a network.
"""
