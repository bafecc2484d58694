"""A pack of floats as a numba type, so that hot loops are vectorised by construction.

A pack fills two of the processor's vector registers. It supports ``+ - * /`` with another pack or
a scalar, and the functions below. LLVM lowers it to whatever instructions the processor has.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable


def _register_bytes() -> int:
    features = config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    flags = features.split(",")
    return 64 if "+avx512f" in flags else 32 if "+avx" in flags else 16


PACK_BYTES = 2 * _register_bytes()

#: An array whose length is a multiple of this is a whole number of packs on every processor.
PADDING = 32


class Pack(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.lanes = PACK_BYTES * 8 // dtype.bitwidth
        super().__init__(name=f"Pack({dtype})")


@register_model(Pack)
def _layout(manager: Any, pack: Pack) -> Any:
    element = manager.lookup(pack.dtype).get_value_type()
    return models.PrimitiveModel(manager, pack, ir.VectorType(element, pack.lanes))


def _as_pack(context: Any, builder: Any, value: Any, given: Any, pack: Pack) -> Any:
    """A scalar is cast to the pack's precision and copied to every lane."""
    if isinstance(given, Pack):
        return value
    empty = ir.Constant(context.get_value_type(pack), ir.Undefined)
    scalar = context.cast(builder, value, given, pack.dtype)
    first = builder.insert_element(empty, scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(cgutils.int32_t, pack.lanes)(None))


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pack = next(given for given in signature.args if isinstance(given, Pack))
        pairs = zip(values, signature.args)
        return emit(builder, *(_as_pack(context, builder, *pair, pack) for pair in pairs))

    return lower


def _lanewise(emit: Callable[..., Any], *given: Any) -> Any:
    """The signature and code of a function of packs and scalars that returns a pack."""
    pack = next(each for each in given if isinstance(each, Pack))
    return pack(*given), _lowering(emit)


def _llvm(builder: Any, name: str, *values: Any) -> Any:
    vector = values[0].type
    name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    kind = ir.FunctionType(vector, [vector] * len(values))
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _define_operator(symbol: Any, instruction: str) -> None:
    def typer(a: Any, b: Any) -> Any:
        return a if isinstance(a, Pack) else b if isinstance(b, Pack) else None

    type_callable(symbol)(lambda context: typer)
    lower = _lowering(lambda builder, a, b: getattr(builder, instruction)(a, b))
    for operands in (Pack, Pack), (Pack, types.Number), (types.Number, Pack):
        lower_builtin(symbol, *operands)(lower)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, signature: Any, values: Any, vector: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), vector.as_pointer())


@intrinsic
def lanes(typing: Any, array: Any) -> Any:
    """How many of the array's elements a pack holds: a constant."""
    count = Pack(array.dtype).lanes
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """The pack that starts at ``array[start]``."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, signature, values, vector), align=1)

    return Pack(array.dtype)(array, types.intp), lower


@intrinsic
def store(typing: Any, array: Any, start: Any, pack: Any) -> Any:
    """Write a pack from ``array[start]`` on, widened to the array's precision."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        stored = ir.VectorType(context.get_value_type(array.dtype), pack.lanes)
        value = values[2] if pack.dtype == array.dtype else builder.fpext(values[2], stored)
        builder.store(value, _address(context, builder, signature, values, stored), align=1)

    return types.void(array, types.intp, pack), lower


@intrinsic
def prefetch(typing: Any, array: Any, place: Any) -> Any:
    """Start to bring ``array[place]`` into the processor's cache."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, ir.IntType(8))
        number = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, number(0), number(3), number(1)])  # to read, and to keep

    return types.void(array, types.intp), lower


@intrinsic
def splat(typing: Any, array: Any, scalar: Any) -> Any:
    """A pack of the array's precision with `scalar` in every lane."""
    pack = Pack(array.dtype)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_pack(context, builder, values[1], scalar, pack)

    return pack(array, scalar), lower


@intrinsic
def ramp(typing: Any, array: Any) -> Any:
    """The pack 0, 1, 2, ... in the array's precision."""
    pack = Pack(array.dtype)
    steps = [float(lane) for lane in range(pack.lanes)]
    return pack(array), lambda context, *_: context.get_value_type(pack)(steps)


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a b + c."""
    return _lanewise(lambda builder, *values: _llvm(builder, "fmuladd", *values), a, b, c)


@intrinsic
def absolute(typing: Any, a: Any) -> Any:
    return _lanewise(lambda builder, a: _llvm(builder, "fabs", a), a)


@intrinsic
def maximum(typing: Any, a: Any, b: Any) -> Any:
    return _lanewise(_larger, a, b)


@intrinsic
def if_greater(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a > b, and `otherwise` in the rest."""

    def emit(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)

    return _lanewise(emit, a, b, then, otherwise)


def _fold(pack: Pack, combine: Callable[..., Any]) -> Any:
    """Combine the two halves of a pack until one lane is left."""

    def emit(builder: Any, value: Any) -> Any:
        while (half := value.type.count // 2) > 0:
            mask = ir.VectorType(cgutils.int32_t, half)
            low = builder.shuffle_vector(value, value, mask(list(range(half))))
            high = builder.shuffle_vector(value, value, mask(list(range(half, 2 * half))))
            value = combine(builder, low, high)
        return builder.extract_element(value, cgutils.int32_t(0))

    return pack.dtype(pack), _lowering(emit)


@intrinsic
def total(typing: Any, pack: Any) -> Any:
    """The sum of the lanes."""
    return _fold(pack, lambda builder, a, b: builder.fadd(a, b))


@intrinsic
def largest(typing: Any, pack: Any) -> Any:
    """The maximum of the lanes."""
    return _fold(pack, _larger)


def _exp2_polynomial(degree: int) -> list[float]:
    """2^r on [-1/2, 1/2], highest power first: Taylor's series, economised, and 1 at r = 0."""
    taylor = np.polynomial.Polynomial([math.log(2) ** k / math.factorial(k) for k in range(1, 20)])
    series = taylor.convert(kind=np.polynomial.Chebyshev, domain=[-0.5, 0.5])
    return [*series.truncate(degree).convert(kind=np.polynomial.Polynomial).coef[::-1], 1.0]


@intrinsic
def exp2(typing: Any, x: Any) -> Any:
    """2^x for x <= 0, to about two units in the last place.

    With x = k + r and k whole, 2^r is a polynomial and 2^k is added to its exponent bits. Results
    so small that products with them could be subnormal, and so slow, are flushed to zero.
    """
    bits = x.dtype.bitwidth
    mantissa, degree, lowest = (23, 5, -80.0) if bits == 32 else (52, 11, -960.0)

    def emit(builder: Any, x: Any) -> Any:
        floats, integers = x.type, ir.VectorType(ir.IntType(bits), x.type.count)
        rounder = floats([1.5 * 2.0**mantissa] * floats.count)  # adding it leaves k in the low bits
        k = builder.fadd(x, rounder)
        r = builder.fsub(x, builder.fsub(k, rounder))
        power, *rest = (floats([float(c)] * floats.count) for c in _exp2_polynomial(degree))
        for coefficient in rest:
            power = _llvm(builder, "fmuladd", power, r, coefficient)
        exponent = builder.shl(builder.bitcast(k, integers), integers([mantissa] * floats.count))
        result = builder.bitcast(builder.add(builder.bitcast(power, integers), exponent), floats)
        in_range = builder.fcmp_ordered(">", x, floats([lowest] * floats.count))
        return builder.select(in_range, result, floats(None))

    return _lanewise(emit, x)


@intrinsic
def keep_order(typing: Any) -> Any:
    """Stop LLVM from moving later loads ahead of this point. With only 16 vector registers, the
    early loads would push a loop's running sums out into memory."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)
        return context.get_dummy_value()

    return types.void(), lower
