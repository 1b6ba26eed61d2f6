"""Read an adjacency matrix in Matrix Market form."""

import io

import numpy as np
from scipy.io import mminfo, mmread
from scipy.sparse import coo_array

from stream_app.errors import InputError, brief
from stream_app.graph.edges import EdgeList
from stream_app.inputs.files.lines import line_blocks
from stream_app.inputs.files.listing import GraphOptions, Listing, check_size, numbered_vertices
from stream_app.inputs.files.source import File, name_of


def read_matrix_market(path: File, options: GraphOptions) -> Listing:
    """Read a square matrix. Vertices are numbered from 1, as its rows are in the file."""
    name = name_of(path)
    data = bytearray()
    for block in line_blocks(path):
        data += "\n".join([*map(str.rstrip, block.texts.to_pylist()), ""]).encode()
    try:
        rows, columns, entries, _, field, symmetry = mminfo(io.BytesIO(data))
        check_size(name, max(rows, columns), entries, options)
        if rows != columns or field == "complex":
            raise ValueError(
                f"it is {rows:,} by {columns:,} and {field}, where a graph's is square and real"
            )
        if entries > 2 * len(data):
            raise ValueError(f"it declares {entries:,} entries but is cut short")
        matrix = coo_array(mmread(io.BytesIO(data)))
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{name}: not a graph in Matrix Market form: {brief(str(error), 200)}"
        ) from error
    # SciPy mirrors a symmetric matrix, so keep only the triangle that the file lists.
    listed = slice(None) if symmetry == "general" else matrix.row >= matrix.col
    ids = numbered_vertices(name, rows, 2 * entries, options)
    edges = EdgeList(
        ids, matrix.row[listed], matrix.col[listed], matrix.data[listed].astype(np.float64)
    )
    return Listing(
        edges,
        f"Matrix Market, {symmetry}",
        lambda _: name,
        weights="ignored" if field == "pattern" else "similarities",
    )
