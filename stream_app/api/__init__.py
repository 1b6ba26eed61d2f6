"""The engine for callers in this process, who keep their own values for vertices and labels.

The `Predictor`:

- `predictor`: its public methods.
- `graph_handle`: the engine behind it, with its alerts, warnings and state file.
- `table_loader`: gives it whole tables of edges, features and labels.
- `results`: the objects that it returns.
- `evidence`: the columns that it gives to a caller's own model.

In other libraries:

- `graph_classifier`, `river_classifier`: estimators for scikit-learn and for River.
- `any_graph`: a predictor from whichever form of graph an estimator is given.
- `river_protocol`: has River take a `Predictor` as it is.

From a caller's values to the engine's:

- `arguments`: checks that any argument may need, and how a value is shown in a message.
- `value_texts`, `saved_values`: the text for each vertex and label, and how values are saved.
- `options`: keywords as a `Configure` event.
- `event_fields`: times and features as an event holds them.
- `frames`, `frame_columns`: makes data frames; hands a frame to the readers of tables.
- `table_keywords`: the keywords that say how to read a table, and messages that name them.
- `edge_lists`: checks rows of edges and matrices, and numbers their vertices.
- `given_edges`: rows, frames and networkx graphs as edges or as interactions.
- `given_labels`, `given_features`, `given_vertices`: those tables with the caller's own values.
- `given_splits`: fixed splits, from a path, a frame or the vertices of each part.
- `graph_updates`: an update for each time in a frame of new edges.
- `feature_matrices`, `pyg_arrays`: dense and sparse features; PyTorch Geometric's arrays.
- `label_leaks`: finds a feature that is really the label.
- `tables`: paths, frames or lists as one `Dataset`, for `compare` and `backtest`.

Whole jobs, which the commands call:

- `batch`: a prediction for every open vertex, and a ranking.
- `clustering`: a cluster for each point of a file.
- `precompiling`: compiles the numerical loops ahead of their use.
"""
