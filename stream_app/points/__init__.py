"""Points: their geometry, the graphs that are built from them, and clustering."""
