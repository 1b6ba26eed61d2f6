"""Graphs that are built from points, all at once or as the points stream in.

All at once:

- `cloud` holds the points, with their ids and labels.
- `construction` links them by nearest neighbours or by a radius.
- `search` finds those neighbours, with one rule for ties. In many dimensions it uses `scan`.
- `components` and `diagnosis` say whether the graph is connected, and what would connect it.
- `options` words the messages that name a construction's options.
- `clustering` is spectral clustering, and the measures of a cut.

As they stream in:

- `linker` turns changes of vertices' features into edges to add and remove.
- `neighbour_lists` keeps each point's nearest neighbours up to date.

Under both:

- `grid` rounds points to small integers, and `grid_distances` compares many of those at once.
"""
