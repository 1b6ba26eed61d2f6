"""Points rounded to a grid of small integers, whose distances a processor works out dozens at a time.

Cutting a point off at the grid's edge never lengthens a distance, and rounding two points moves it by at most √d
steps. So a distance on the grid gives a true lower bound, and whole numbers are the same on every machine.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from stream_app.graph.arrays import Floats, Ints

LANES = 32
FAR = 2**31 - 1  # above any squared distance on a grid
_SAMPLE = 2048


class Grid(NamedTuple):
    """Coordinates from −`most` to `most`, in steps from a centre. `slack` is in steps."""

    centre: Floats
    step: float
    most: int
    slack: float

    @classmethod
    def around(cls, points: Floats, most: int) -> "Grid":
        """A grid that covers all but the farthest of some points, and on which no squared distance reaches FAR."""
        sample, width = points[:: len(points) // _SAMPLE + 1], points.shape[1]
        centre, most = np.median(sample, axis=0), min(most, int((2**28 / width) ** 0.5))
        spread = np.quantile(np.abs(sample - centre).max(axis=1), 0.98)
        return cls(centre, max(float(spread) / most, 1e-140), most, width**0.5 + 0.01)

    def rounded(self, points: Floats) -> "Rows":
        """Some points on the grid, with no limits yet."""
        codes = np.zeros((len(points), points.shape[1] + points.shape[1] % 2), np.int16)
        for start in range(0, len(points), _SAMPLE):
            steps = (points[start : start + _SAMPLE] - self.centre) / self.step
            codes[start : start + _SAMPLE, : points.shape[1]] = np.rint(steps).clip(-self.most, self.most)
        return Rows.of(codes)


class Rows(NamedTuple):
    """Points on a grid, a row each, with their squared norms and the squared distances within which each looks."""

    codes: Ints
    norms: Ints
    limits: Ints

    @classmethod
    def of(cls, codes: Ints) -> "Rows":
        return cls(codes, np.einsum("ij,ij->i", codes, codes, dtype=np.int32), np.full(len(codes), FAR, np.int32))


class Blocks(NamedTuple):
    """The same, LANES points at a time: `codes[block, pair, lane]` is two coordinates of a point."""

    codes: Ints
    norms: Ints
    limits: Ints

    @classmethod
    def of(cls, rows: Rows, places: Ints, room: int, dtype: type[np.signedinteger[Any]]) -> "Blocks":
        """Put each row in its place. None looks for others, and the places left over are at the centre."""
        size = -(-room // LANES) * LANES
        codes = np.zeros((size // LANES, rows.codes.shape[1] // 2, LANES, 2), dtype)
        blocks = cls(codes, np.zeros(size, np.int32), np.full(size, -1, np.int32))
        blocks.put(rows, places)
        return blocks

    def put(self, rows: Rows, places: Ints) -> None:
        self.codes[places // LANES, :, places % LANES] = rows.codes.reshape(len(places), self.codes.shape[1], 2)
        self.norms[places] = rows.norms


def _near(_: Any, blocks: Any, block: Any, rows: Any, asked: Any, squares: Any) -> Any:
    """In a kernel: put in `squares[r]` the squared distances from row `asked[r]` to one block's points.

    Returns for each row a bit for each lane, set where the square is within the row's limit or the point's. `asked` is
    a tuple. This is written in LLVM's vectors, since numba's loops miss the instruction that multiplies and adds pairs.
    """
    return types.UniTuple(types.int64, len(asked))(blocks, types.int64, rows, asked, squares), _emit_near


near: Any = intrinsic(_near)


def _emit_near(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    def arrays(place: int) -> list[Any]:
        parts = zip(signature.args[place], cgutils.unpack_tuple(builder, arguments[place]), strict=True)
        return [context.make_array(kind)(context, builder, value) for kind, value in parts]

    def at(array: Any, index: Any, count: int) -> Any:
        return builder.bitcast(
            builder.gep(array.data, [index]), ir.VectorType(array.data.type.pointee, count).as_pointer()
        )

    def load(array: Any, index: Any, count: int) -> Any:
        return builder.load(at(array, index, count), align=1)

    def pick(vector: Any, places: Any) -> Any:
        return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(word, len(places)), list(places)))

    word, index = ir.IntType(32), ir.IntType(64)
    sums, terms = ir.VectorType(word, LANES), ir.VectorType(word, 2 * LANES)
    (codes, norms, limits), (row_codes, row_norms, row_limits) = arrays(0), arrays(2)
    squares = context.make_array(signature.args[4])(context, builder, arguments[4])
    block, pairs = arguments[1], builder.extract_value(codes.shape, 1)
    asked = [builder.sext(row, index) for row in cgutils.unpack_tuple(builder, arguments[3])]
    totals = [cgutils.alloca_once_value(builder, sums(None)) for _ in asked]

    with cgutils.for_range(builder, pairs) as loop:
        start = builder.mul(builder.add(builder.mul(block, pairs), loop.index), index(2 * LANES))
        theirs = builder.sext(load(codes, start, 2 * LANES), terms)
        for row, total in zip(asked, totals, strict=True):
            pair = load(row_codes, builder.mul(builder.add(builder.mul(row, pairs), loop.index), index(2)), 2)
            products = builder.mul(theirs, builder.sext(pick(pair, [0, 1] * LANES), terms))
            paired = builder.add(pick(products, range(0, 2 * LANES, 2)), pick(products, range(1, 2 * LANES, 2)))
            builder.store(builder.add(builder.load(total), paired), total)

    first, masks = builder.mul(block, index(LANES)), []
    for place, (row, total) in enumerate(zip(asked, totals, strict=True)):
        square = builder.add(load(norms, first, LANES), pick(load(row_norms, row, 1), [0] * LANES))
        square = builder.sub(square, builder.add(builder.load(total), builder.load(total)))
        builder.store(square, at(squares, index(place * LANES), LANES), align=1)
        ours = builder.icmp_signed("<=", square, pick(load(row_limits, row, 1), [0] * LANES))
        either = builder.or_(ours, builder.icmp_signed("<=", square, load(limits, first, LANES)))
        masks.append(builder.zext(builder.bitcast(either, ir.IntType(LANES)), index))
    return context.make_tuple(builder, signature.return_type, masks)
