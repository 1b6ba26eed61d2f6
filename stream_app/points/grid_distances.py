"""`compare_block`: the distances from a few queries to a block of points on a grid, all at once.

It is written in LLVM's vector instructions, because numba's loops do not compile to the instruction
that multiplies and adds pairs of small integers. It computes this:

    for row, query in enumerate(query_rows):
        for lane in range(LANES):
            slot = block * LANES + lane
            square = blocks.norms[slot] + queries.norms[query] - 2 * dot(codes of the two)
            squares[row, lane] = square
            if square <= queries.limits[query] or square <= blocks.limits[slot]:
                masks[row] |= 1 << lane
    return masks
"""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from stream_app.points.grid import LANES


def _compare_block(
    typing_context: Any, blocks: Any, block: Any, queries: Any, query_rows: Any, squares: Any
) -> Any:
    """Callable only in a kernel. `blocks` are `GridBlocks`, and `queries` are `GridPoints`.

    `query_rows` is a tuple, and so is the result.
    """
    masks = types.UniTuple(types.int64, len(query_rows))
    signature = masks(blocks, types.int64, queries, query_rows, squares)
    return signature, _emit_instructions


compare_block: Any = intrinsic(_compare_block)


def _emit_instructions(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    int32 = ir.IntType(32)
    int64 = ir.IntType(64)
    per_lane = ir.VectorType(int32, LANES)
    two_per_lane = ir.VectorType(int32, 2 * LANES)

    def as_array(array_type: Any, value: Any) -> Any:
        return context.make_array(array_type)(context, builder, value)

    def as_arrays(tuple_type: Any, value: Any) -> list[Any]:
        fields = zip(tuple_type, cgutils.unpack_tuple(builder, value), strict=True)
        return [as_array(array_type, field) for array_type, field in fields]

    def pointer(array: Any, offset: Any, length: int) -> Any:
        """A pointer to the vector of `length` elements that starts at `array.flat[offset]`."""
        vector_type = ir.VectorType(array.data.type.pointee, length)
        return builder.bitcast(builder.gep(array.data, [offset]), vector_type.as_pointer())

    def load(array: Any, offset: Any, length: int) -> Any:
        return builder.load(pointer(array, offset, length), align=1)

    def shuffle(vector: Any, indices: Sequence[int]) -> Any:
        constant = ir.Constant(ir.VectorType(int32, len(indices)), list(indices))
        return builder.shuffle_vector(vector, vector, constant)

    def broadcast(array: Any, offset: Any) -> Any:
        """One element of an array, in every lane."""
        return shuffle(load(array, offset, 1), [0] * LANES)

    blocks_type, _, queries_type, _, squares_type = signature.args
    blocks, block, queries, query_rows, squares = arguments
    codes, norms, limits = as_arrays(blocks_type, blocks)
    query_codes, query_norms, query_limits = as_arrays(queries_type, queries)
    squares_array = as_array(squares_type, squares)
    query_indices = [builder.sext(row, int64) for row in cgutils.unpack_tuple(builder, query_rows)]

    # 1. Sum each query's dot products with the block's points, two coordinates at a time.
    pairs = builder.extract_value(codes.shape, 1)
    dot_products = [cgutils.alloca_once_value(builder, per_lane(None)) for _ in query_indices]
    with cgutils.for_range(builder, pairs) as loop:
        block_pair = builder.add(builder.mul(block, pairs), loop.index)
        block_codes = load(codes, builder.mul(block_pair, int64(2 * LANES)), 2 * LANES)
        block_terms = builder.sext(block_codes, two_per_lane)
        for query, total in zip(query_indices, dot_products, strict=True):
            query_pair = builder.add(builder.mul(query, pairs), loop.index)
            two_codes = load(query_codes, builder.mul(query_pair, int64(2)), 2)
            query_terms = builder.sext(shuffle(two_codes, [0, 1] * LANES), two_per_lane)
            products = builder.mul(block_terms, query_terms)
            even = shuffle(products, range(0, 2 * LANES, 2))
            odd = shuffle(products, range(1, 2 * LANES, 2))
            pair_sums = builder.add(even, odd)
            builder.store(builder.add(builder.load(total), pair_sums), total)

    # 2. Turn them into squared distances, and compare those with the limits.
    first_slot = builder.mul(block, int64(LANES))
    masks = []
    for row, (query, total) in enumerate(zip(query_indices, dot_products, strict=True)):
        norm_sums = builder.add(load(norms, first_slot, LANES), broadcast(query_norms, query))
        dot = builder.load(total)
        square = builder.sub(norm_sums, builder.add(dot, dot))
        builder.store(square, pointer(squares_array, int64(row * LANES), LANES), align=1)
        query_wants = builder.icmp_signed("<=", square, broadcast(query_limits, query))
        point_wants = builder.icmp_signed("<=", square, load(limits, first_slot, LANES))
        bits = builder.bitcast(builder.or_(query_wants, point_wants), ir.IntType(LANES))
        masks.append(builder.zext(bits, int64))
    return context.make_tuple(builder, signature.return_type, masks)
