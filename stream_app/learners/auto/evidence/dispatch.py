"""Calling one kernel of every block in a tuple, from compiled code.

numba cannot loop over functions, so the loop is run while it compiles: each element's type names a
block's kernels (see `Block.Tagged`), and one call is emitted for each. Python cannot call these.
"""

from typing import Any

from numba import types
from numba.extending import intrinsic

from stream_app.learners.auto.evidence.block import KERNELS


def _emit_call(
    context: Any, builder: Any, kernel: Any, kinds: list[Any], values: list[Any]
) -> None:
    function = types.Dispatcher(kernel)
    signature: Any = function.get_call_type(context.typing_context, tuple(kinds), {})
    widened = [
        context.cast(builder, value, given, wanted)
        for value, given, wanted in zip(values, kinds, signature.args, strict=True)
    ]
    context.get_function(function, signature)(builder, widened)


def _call_each(name: str) -> Any:
    """Make `each(blocks, arguments)`, which calls `kernel(arrays, *arguments)` for each block."""

    def each(typing_context: Any, blocks: Any, arguments: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            shared = [builder.extract_value(values[1], k) for k in range(len(arguments))]
            for k, block in enumerate(blocks):
                kernel = block.instance_class.kernels[KERNELS.index(name)]
                if kernel is not None:
                    arrays = builder.extract_value(values[0], [k, 0])
                    _emit_call(context, builder, kernel, [block[0], *arguments], [arrays, *shared])
            return context.get_dummy_value()

        return types.none(blocks, arguments), emit

    return intrinsic(each)


def _fill_each(typing_context: Any, blocks: Any, site: Any, evidence: Any) -> Any:
    """`fill_each(blocks, site, evidence)` gives each block's `fill` its own columns."""
    slice_kind = evidence.copy(layout="A")

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        for k, block in enumerate(blocks):
            arrays, *bounds = (builder.extract_value(values[0], [k, field]) for field in range(3))
            slicing = slice_kind(evidence, types.intp, types.intp)
            columns = context.compile_internal(builder, _columns, slicing, [values[2], *bounds])
            fill = block.instance_class.kernels[KERNELS.index("fill")]
            kinds = [block[0], site, slice_kind]
            _emit_call(context, builder, fill, kinds, [arrays, values[1], columns])
            context.nrt.decref(builder, slice_kind, columns)
        return context.get_dummy_value()

    return types.none(blocks, site, evidence), emit


def _columns(evidence: Any, first: int, end: int) -> Any:
    return evidence[:, first:end]


fill_each: Any = intrinsic(_fill_each)
propose_each = _call_each("propose")
add_label_to_each = _call_each("add_label")
study_each = _call_each("study")
