"""The graph formats, and their extensions."""

from stream_app.formats.source import File, extension

# The module and function that read each format. They are imported on demand, as networkx and scipy are slow to load.
READERS = {
    "table": ("edge_table", "read_edge_table"),
    "graphml": ("interchange", "read_graphml"),
    "gml": ("interchange", "read_gml"),
    "pajek": ("interchange", "read_pajek"),
    "mtx": ("matrix_market", "read_matrix_market"),
    "dimacs": ("dimacs", "read_dimacs"),
}
_EXTENSIONS = {
    ".graphml": "graphml",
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
