"""Read users' files, and write results safely.

What a file means:

- `datasets` reads a graph, its labels and its features together.
- `graphs` reads a graph in any of the `graph_formats`. Each format's reader returns a `listing`,
  and `weights` makes a simple graph of it unless its rows are interactions. `details` reads their
  times, relations, features and kinds, and `end_kinds` names the vertices that have a kind.
- `labels`, `features`, `points` and `events` each read one kind of file. `label_columns` finds
  features that are really the labels, and `feature_table` holds the features that were read.

The graph formats:

- `edge_table` reads an edge list, with `numbering` for its ids and `edge_warnings` for slips.
- `xml_formats`, `gml`, `pajek`, `node_link`, `adjacency_lists` and `neo4j` each fill an
  `attributed` graph. `dimacs` and `matrix_market` have no attributes.

Tables:

- `table` is the interface, for `delimited` text, `parquet` and `json_table`. `columns` has the
  usual names. `spelling` turns typed columns into text.
- `layout` finds a text table's separator and header. `splitting` and `cells` cut lines into cells.
- `rows` holds the cells by column, and reads them as ids or numbers. `times` reads them as times.
- `columns_in_memory` is a table that a program holds, such as a data frame.
- `edge_columns`, `vertex_columns` and `time_columns` give columns their roles, by name and content.
- `quantities` reads a feature's numbers, with their units and gaps.

Under all of those:

- `source` opens files and folders, `lines` reads text in blocks, and `arrow` converts arrays.
- `summary` words the report of what was read.

For results, `output` writes files atomically, and `figure` writes plots.
"""
