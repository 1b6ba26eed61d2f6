"""Read the CSV that Neo4j's `apoc.export.csv` writes.

It is one table, with the nodes' columns and then the relationships'. A row is one or the other.
"""

from stream_app.inputs.files.attributed import AttributedGraph
from stream_app.inputs.files.listing import GraphOptions, Listing
from stream_app.inputs.files.table import PART, Table


def is_export(table: Table) -> bool:
    return {"_id", "_labels", "_start", "_end"} <= set(table.header or ())


def read_export(table: Table, options: GraphOptions) -> Listing:
    """Vertices go by `_id`. A node's labels are the attribute `labels`."""
    header = table.first_row[: table.width]
    graph = AttributedGraph(table.name, options)
    graph.directed = True  # as every relationship is
    node, start, end = map(header.index, ("_id", "_start", "_end"))
    names = [
        "labels" if name == "_labels" and options.label_attribute != name else name
        for name in header
    ]
    of_nodes = [at for at in range(start) if at != node]
    of_edges = [at for at in range(start + 1, table.width) if at != end]
    for rows in table.blocks([node], [at for at in range(table.width) if at != node]):
        columns = (rows.cells[at].to_pylist() for at in range(table.width))
        for at, row in enumerate(zip(*columns, strict=True)):
            if row[start] and row[end]:
                values = {names[i]: row[i] for i in of_edges if row[i]}
                graph.edge(row[start], row[end], values, rows.lines[at] % PART)
            elif row[node] and not (row[start] or row[end]):
                values = {
                    names[i]: row[i].removeprefix(":") if header[i] == "_labels" else row[i]
                    for i in of_nodes
                    if row[i]
                }
                graph.vertex(row[node], values)
            else:
                raise rows.error(
                    at, "expected a node with an _id, or a relationship with a _start and an _end"
                )
    return graph.listing("a Neo4j export")
