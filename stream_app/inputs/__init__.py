"""Files, and records from topics, as datasets and events.

- `files` reads each format of file, and `records` maps users' own records to events.
- `dataset_files` reads the files of one dataset, as the `graph_context` requires. `point_graphs`
  builds its graph from a file of points.
- `edge_rows` selects and joins the rows of edge lists.
- `orders` puts a dataset's labels in order, and `steps` turns the dataset into events.
- `splits` reads fixed splits of the vertices, for training and testing.
- `streams` joins a dataset, a file of events and mapped records into one stream.
- `reporting` and `run_warnings` tell the user what is happening.
"""
