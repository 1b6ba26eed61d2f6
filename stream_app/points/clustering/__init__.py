"""Clustering a graph of points, and measuring a clustering.

After Maier, von Luxburg and Hein, "Influence of graph construction on graph-based clustering measures" (NIPS 2008).
"""
