"""The graph formats, and their extensions."""

from stream_app.inputs.files.source import File, extension

# The module and function that read each format. They are imported on demand, as pyarrow and scipy
# are slow to load.
READERS = {
    "table": ("edge_table", "read_edge_table"),
    "graphml": ("xml_formats", "read_graphml"),
    "gexf": ("xml_formats", "read_gexf"),
    "gml": ("gml", "read_gml"),
    "pajek": ("pajek", "read_pajek"),
    "json": ("node_link", "read_json"),
    "adjlist": ("adjacency_lists", "read_adjacency"),
    "sif": ("adjacency_lists", "read_sif"),
    "mtx": ("matrix_market", "read_matrix_market"),
    "dimacs": ("dimacs", "read_dimacs"),
}
_EXTENSIONS = {
    ".graphml": "graphml",
    ".gexf": "gexf",
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
    ".cyjs": "json",
    ".adjlist": "adjlist",
    ".adj": "adjlist",
    ".sif": "sif",
    ".gml": "gml",
    ".net": "pajek",
    ".paj": "pajek",
    ".mtx": "mtx",
    ".gr": "dimacs",
    ".col": "dimacs",
    ".clq": "dimacs",
    ".dimacs": "dimacs",
}


def format_of(path: File) -> str:
    """The format that a file's name suggests."""
    return _EXTENSIONS.get(extension(path), "table")
