"""The live graph: adjacency, the spine, walks and Laplacian solves.

- `labelled` is the graph that learners read, and `graph_arrays` its view for compiled loops.
  `adjacency` stores its edges, and `removal` takes many out at once. `validation` checks stored
  arrays.
- `spine` orders the vertices along a spanning tree, which it keeps in a `treap`.
- `features` stores the vertices' features, in `feature_rows`, and `quantiles` ranks their values.
- `activity` sums each vertex's interactions, in `activity_rows`. `kinds` has the vertices' kinds.
- `label_history`, `history_sums` and `cycles` summarise labels that change over time.
- `search`, `paths`, `walk` and `label_proximity` traverse the graph.
- `laplacian`, `resistance`, `absorption` and `elimination` solve linear systems. `support_tree`
  builds the binary support tree.
- `edges` holds whole graphs in columns, and `generators` makes synthetic ones.
- `arrays` has the array types and the numba decorators, `kernel_cache` keeps compiled code on disk,
  and `compiling` reports that compiling has begun. `draws` makes random numbers from a counter.
  `baseline_cpus` names the CPUs for which code that travels is compiled. `cores` shares work that
  only reads among the cores. `prefetching` lets a loop ask for memory ahead.
"""
