"""Eight float32 values in one SIMD register, with the operators of a number.

Kernels keep one class in each lane. LLVM does not vectorise a loop over three or five classes by
itself, and this way sums are also added in the same order on every CPU.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba.extending
from llvmlite import ir
from numba import types

LANES = 8
Lanes = Any

_extending: Any = numba.extending
_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_lanes: Any = type("LanesType", (types.Type,), {})("Lanes")
_extending.register_model(type(_lanes))(
    lambda manager, kind: _extending.models.PrimitiveModel(manager, kind, _VECTOR)
)


def padded(count: int) -> int:
    """The least number of whole registers' lanes that holds `count` values."""
    return max(1, -(-count // LANES)) * LANES


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT, LANES), order))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    number = context.cast(builder, value, kind, types.float32)
    return _shuffle(builder, builder.insert_element(_VECTOR(None), number, _INT(0)), [0] * LANES)


def _elementwise(build: Callable[..., Any]) -> Any:
    """A function of two operands, each lanes or a number that stands for eight copies."""

    def typed(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = zip(values, signature.args, strict=True)
            return build(builder, *(_as_vector(context, builder, *each) for each in operands))

        return _lanes(left, right), generate

    return _extending.intrinsic(typed)


def _overload(operators: list[Any], function: Any) -> None:
    def apply(left: Any, right: Any) -> Any:
        return function(left, right)

    def choose(left: Any, right: Any) -> Any:
        return apply if _lanes in (left, right) else None

    for each in operators:
        _extending.overload(each)(choose)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """A pointer to the eight values from array[row, column] on, in a C-ordered table."""
    table = context.make_array(signature.args[0])(context, builder, values[0])
    row, column = (context.cast(builder, values[i], signature.args[i], types.intp) for i in (1, 2))
    offset = builder.add(builder.mul(row, builder.extract_value(table.shape, 1)), column)
    vector = ir.VectorType(context.get_data_type(signature.args[0].dtype), LANES)
    return builder.bitcast(builder.gep(table.data, [offset]), vector.as_pointer())


def _load(_: Any, table: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = builder.load(_address(context, builder, signature, values), align=4)
        return builder.sitofp(vector, _VECTOR) if table.dtype == types.int32 else vector

    return _lanes(table, row, column), generate


def _store(_: Any, table: Any, row: Any, column: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, signature, values), align=4)

    return types.void(table, row, column, lanes), generate


def _prefetch(_: Any, table: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [pointer, _INT, _INT, _INT])
        address = builder.bitcast(_address(context, builder, signature, values), pointer)
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])

    return types.void(table, row, column), generate


def _total(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (sums,) = values
        for distance in (4, 2, 1):
            swapped = _shuffle(builder, sums, [lane ^ distance for lane in range(LANES)])
            sums = builder.fadd(sums, swapped)
        return builder.extract_element(sums, _INT(0))

    return types.float32(lanes), generate


def _spread(_: Any, number: Any) -> Any:
    return _lanes(number), lambda context, builder, _, values: _as_vector(
        context, builder, values[0], number
    )


def _root(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        function = builder.module.declare_intrinsic(f"llvm.sqrt.v{LANES}f32", fnty=kind)
        return builder.call(function, values)

    return _lanes(lanes), generate


load: Any = _extending.intrinsic(_load)
store: Any = _extending.intrinsic(_store)
prefetch: Any = _extending.intrinsic(_prefetch)
total: Any = _extending.intrinsic(_total)
spread: Any = _extending.intrinsic(_spread)
root: Any = _extending.intrinsic(_root)
larger = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
smaller = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))

_overload([operator.add, operator.iadd], _elementwise(ir.IRBuilder.fadd))
_overload([operator.sub, operator.isub], _elementwise(ir.IRBuilder.fsub))
_overload([operator.mul, operator.imul], _elementwise(ir.IRBuilder.fmul))
_overload([operator.truediv], _elementwise(ir.IRBuilder.fdiv))
