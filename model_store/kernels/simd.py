"""Eight floats in one SIMD register, with the operators of a number.

Kernels keep one class in each lane. LLVM does not vectorise a loop over three or five classes by
itself, and this way sums are also added in the same order on every CPU. Everything here is built
on numba's extension interface, and can be called only from a kernel.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba.extending
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from model_store.kernels.compiler import step

LANES = 8
Lanes = Any

_extending: Any = numba.extending
_INT = ir.IntType(32)


class _LanesType(types.Type):
    def __init__(self, number: Any) -> None:
        self.number = number
        super().__init__(f"Lanes({number})")


_SINGLES, _DOUBLES = _LanesType(types.float32), _LanesType(types.float64)
_extending.register_model(_LanesType)(
    lambda manager, kind: _extending.models.PrimitiveModel(
        manager, kind, ir.VectorType(manager.lookup(kind.number).get_value_type(), LANES)
    )
)


def padded(count: int) -> int:
    """The least number of whole registers' lanes that holds `count` values."""
    return max(1, -(-count // LANES)) * LANES


@step
def blocks(table: NDArray[Any]) -> range:
    """The first column of each register's worth of a table's row."""
    return range(0, table.shape[1], LANES)


def _intrinsic(function: Callable[..., Any]) -> Any:
    return _extending.intrinsic(function)


def _shuffle(builder: Any, left: Any, right: Any, order: list[int]) -> Any:
    """`order` numbers the lanes of `right` after those of `left`."""
    return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(_INT, LANES), order))


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments as lanes like the result's, where a number stands for eight copies."""
    result = signature.return_type

    def copies(value: Any, kind: Any) -> Any:
        number = context.cast(builder, value, kind, result.number)
        first = builder.insert_element(context.get_value_type(result)(None), number, _INT(0))
        return _shuffle(builder, first, first, [0] * LANES)

    pairs = zip(values, signature.args, strict=True)
    return [value if kind == result else copies(value, kind) for value, kind in pairs]


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """A pointer to the eight values from table[row, column] on, in a C-ordered table."""
    table = context.make_array(signature.args[0])(context, builder, values[0])
    row, column = (context.cast(builder, values[i], signature.args[i], types.intp) for i in (1, 2))
    offset = builder.add(builder.mul(row, builder.extract_value(table.shape, 1)), column)
    vector = ir.VectorType(context.get_data_type(signature.args[0].dtype), LANES)
    return builder.bitcast(builder.gep(table.data, [offset]), vector.as_pointer())


def _loader(result: Any) -> Any:
    """From a table of the result's floats, or of int32."""

    def typed(_: Any, table: Any, row: Any, column: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            vector = builder.load(_address(context, builder, signature, values), align=4)
            is_float = table.dtype == result.number
            return vector if is_float else builder.sitofp(vector, context.get_value_type(result))

        return result(table, row, column), generate

    return _intrinsic(typed)


load, load_doubles = _loader(_SINGLES), _loader(_DOUBLES)


@_intrinsic
def store(_: Any, table: Any, row: Any, column: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, signature, values), align=4)

    return types.void(table, row, column, lanes), generate


@_intrinsic
def prefetch(_: Any, table: Any, row: Any, column: Any) -> Any:
    """Start bringing table[row, column] into the cache. The address need not be valid."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [pointer, _INT, _INT, _INT])
        address = builder.bitcast(_address(context, builder, signature, values), pointer)
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        for_reading, keep_close, as_data = _INT(0), _INT(3), _INT(1)
        builder.call(function, [address, for_reading, keep_close, as_data])

    return types.void(table, row, column), generate


@_intrinsic
def spread(_: Any, number: Any) -> Any:
    return _SINGLES(number), lambda *generation: _operands(*generation)[0]


@_intrinsic
def total(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (sums,) = values
        for distance in (4, 2, 1):
            swapped = _shuffle(builder, sums, sums, [lane ^ distance for lane in range(LANES)])
            sums = builder.fadd(sums, swapped)
        return builder.extract_element(sums, _INT(0))

    return lanes.number(lanes), generate


@_intrinsic
def totals(_: Any, table: Any, row: Any, column: Any) -> Any:
    """The totals of eight rows, from `row` on, of a table eight wide. Much quicker than singly."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _address(context, builder, signature, values)
        sums = [builder.load(builder.gep(first, [_INT(at)]), align=4) for at in range(LANES)]
        for distance in (4, 2, 1):
            near = [lane + LANES * bool(lane & distance) for lane in range(LANES)]
            far = [lane ^ distance for lane in near]
            sums = [
                builder.fadd(_shuffle(builder, *pair, near), _shuffle(builder, *pair, far))
                for pair in zip(sums[:distance], sums[distance:], strict=True)
            ]
        return sums[0]

    return _SINGLES(table, row, column), generate


@_intrinsic
def root(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(values[0].type, [values[0].type])
        function = builder.module.declare_intrinsic(f"llvm.sqrt.v{LANES}f32", fnty=kind)
        return builder.call(function, values)

    return _SINGLES(_SINGLES), generate


def _elementwise(build: Callable[..., Any]) -> Any:
    def typed(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return build(builder, *_operands(context, builder, signature, values))

        result = left if isinstance(left, _LanesType) else right
        return result(left, right), generate

    return _intrinsic(typed)


def _overload(operators: list[Any], function: Any) -> None:
    def apply(left: Any, right: Any) -> Any:
        return function(left, right)

    def choose(left: Any, right: Any) -> Any:
        return apply if _LanesType in (type(left), type(right)) else None

    for each in operators:
        _extending.overload(each)(choose)


larger = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
smaller = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))

_overload([operator.add, operator.iadd], _elementwise(ir.IRBuilder.fadd))
_overload([operator.sub], _elementwise(ir.IRBuilder.fsub))
_overload([operator.mul, operator.imul], _elementwise(ir.IRBuilder.fmul))
_overload([operator.truediv], _elementwise(ir.IRBuilder.fdiv))
