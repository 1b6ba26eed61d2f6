"""`prefetch(array, row)`: ask for the start of a row to be brought into the processor's cache.

It returns at once and changes no result. A loop over a large graph uses it to wait for many rows
together. Python cannot call it.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _prefetch(typing_context: Any, array: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        fields = context.make_array(array)(context, builder, values[0])
        offset = builder.mul(values[1], builder.extract_value(fields.strides, 0))
        address = cgutils.pointer_add(builder, fields.data, offset, cgutils.voidptr_t)
        int32 = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        for_reading, into_nearest_cache, of_data = int32(0), int32(3), int32(1)
        builder.call(function, [address, for_reading, into_nearest_cache, of_data])
        return context.get_dummy_value()

    return types.none(array, types.int64), emit


prefetch: Any = intrinsic(_prefetch)
