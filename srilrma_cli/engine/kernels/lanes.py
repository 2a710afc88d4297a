"""A numba number type that holds a vector of values, one for each of some adjacent bins.

Bins are independent, so the kernels are the equations for one bin, run on this type. Each
operation is one LLVM vector instruction: full-width code, small solves included, without relying
on the auto-vectoriser or compiling again for each count of microphones and bases.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from .compiling import FEATURES

# The kernels keep a dozen vectors in registers. AVX-512 has 32 registers of sixteen float32 values
# and AVX2 16 of eight; NEON's 32 of four hold as much in pairs.
WIDTH = 16 if "+avx512f" in FEATURES.split(",") else 8
_FUSE = ("contract",)  # multiply-adds may fuse, but nothing is reordered
_INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)

Lanes = Any  # what annotations call a value of `LanesType`, which exists only in compiled code
Planes = list[Any]  # LLVM vectors: [real] or [real, imaginary]


class LanesType(types.Type):
    """One plane (real) or two (complex) of 32- or 64-bit floats."""

    def __init__(self, bits: int, planes: int) -> None:
        self.bits, self.planes = bits, planes
        super().__init__(f"Lanes{bits}x{planes}")

    @property
    def vector(self) -> Any:
        return ir.VectorType(ir.FloatType() if self.bits == 32 else ir.DoubleType(), WIDTH)


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, ir.ArrayType(kind.vector, kind.planes))


def planes_of(context: Any, builder: Any, value: Any, kind: Any, like: LanesType) -> Planes:
    """The planes of `value` at the precision of `like`. A plain number fills every lane."""
    if not isinstance(kind, LanesType):
        number = context.cast(builder, value, kind, types.Float(f"float{like.bits}"))
        first = builder.insert_element(like.vector(None), number, ir.IntType(32)(0))
        return [builder.shuffle_vector(first, first, _INTEGERS(None))]
    planes = cgutils.unpack_tuple(builder, value, kind.planes)
    if kind.bits == like.bits:
        return list(planes)
    convert = builder.fpext if kind.bits < like.bits else builder.fptrunc
    return [convert(plane, like.vector) for plane in planes]


def transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """A square of LLVM vectors. Each round swaps one bit of the row with that bit of the lane."""
    rows = list(rows)
    for bit in (1 << n for n in range(WIDTH.bit_length() - 1)):
        low = [WIDTH + lane - bit if lane & bit else lane for lane in range(WIDTH)]
        masks = _INTEGERS(low), _INTEGERS([lane + bit for lane in low])
        for row in (row for row in range(WIDTH) if not row & bit):
            pair = rows[row], rows[row + bit]
            rows[row], rows[row + bit] = (builder.shuffle_vector(*pair, mask) for mask in masks)
    return rows


def _define(function: Any, arity: int, emit: Callable[..., Planes], planes: int = 0) -> None:
    """Teach numba `function`. Its result has `planes` planes, or as many as its widest argument."""

    def result_type(*kinds: Any) -> LanesType | None:
        lanes = [kind for kind in kinds if isinstance(kind, LanesType)]
        if not lanes:
            return None
        return LanesType(max(k.bits for k in lanes), planes or max(k.planes for k in lanes))

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = [
            planes_of(context, builder, value, kind, signature.return_type)
            for value, kind in zip(values, signature.args, strict=True)
        ]
        return cgutils.pack_array(builder, emit(builder, *operands))

    if arity == 1:
        type_callable(function)(lambda _: lambda a: result_type(a))
        lower_builtin(function, LanesType)(lower)
    elif arity == 3:
        type_callable(function)(lambda _: lambda a, b, c: result_type(a, b, c))
        lower_builtin(function, LanesType, LanesType, LanesType)(lower)
    else:
        type_callable(function)(lambda _: lambda a, b: result_type(a, b))
        for kinds in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
            lower_builtin(function, *kinds)(lower)


def _function(arity: int, emit: Callable[..., Planes], planes: int = 0) -> Callable[..., Lanes]:
    def compiled_only(*_: Lanes) -> Lanes:
        raise TypeError("lanes exist only inside compiled kernels")

    _define(compiled_only, arity, emit, planes)
    return compiled_only


def _add(builder: Any, a: Planes, b: Planes) -> Planes:
    shared = [builder.fadd(p, q, flags=_FUSE) for p, q in zip(a, b, strict=False)]
    return shared + a[len(b) :] + b[len(a) :]


def _subtract(builder: Any, a: Planes, b: Planes) -> Planes:
    return _add(builder, a, [builder.fneg(plane) for plane in b])


def _multiply(builder: Any, a: Planes, b: Planes) -> Planes:
    terms = [builder.fmul(p, q, flags=_FUSE) for p in a for q in b]
    if len(terms) < 4:
        return terms
    return _add(builder, terms[:2], [builder.fneg(terms[3]), terms[2]])


def _multiply_add(builder: Any, a: Planes, b: Planes, total: Planes) -> Planes:
    """Of complex values, in the one order that makes four fused instructions."""
    total = _add(builder, total, _multiply(builder, a[:1], b))
    return _add(builder, total, _multiply(builder, a[1:], [builder.fneg(b[1]), b[0]]))


def _divide(builder: Any, a: Planes, b: Planes) -> Planes:
    (divisor,) = b
    return [builder.fdiv(plane, divisor) for plane in a]


def _conjugate(builder: Any, a: Planes) -> Planes:
    return [a[0], builder.fneg(a[1])]


def _maximum(builder: Any, a: Planes, b: Planes) -> Planes:
    return [builder.select(builder.fcmp_ordered(">", a[0], b[0]), a[0], b[0])]


def _llvm(name: str) -> Callable[..., Planes]:
    def emit(builder: Any, a: Planes) -> Planes:
        vector = a[0].type
        full_name = f"llvm.{name}.v{WIDTH}{vector.element.intrinsic_name}"
        signature = ir.FunctionType(vector, [vector])
        return [
            builder.call(cgutils.get_or_insert_function(builder.module, signature, full_name), a)
        ]

    return emit


def _mantissa(builder: Any, a: Planes) -> Planes:
    fraction = builder.and_(builder.bitcast(a[0], _INTEGERS), _INTEGERS([0x007FFFFF] * WIDTH))
    return [builder.bitcast(builder.or_(fraction, _INTEGERS([0x3F800000] * WIDTH)), a[0].type)]


def _exponent(builder: Any, a: Planes) -> Planes:
    biased = builder.lshr(builder.bitcast(a[0], _INTEGERS), _INTEGERS([23] * WIDTH))
    return [builder.sitofp(builder.sub(biased, _INTEGERS([127] * WIDTH)), a[0].type)]


def _two_to(builder: Any, a: Planes) -> Planes:
    biased = builder.add(builder.fptosi(a[0], _INTEGERS), _INTEGERS([127] * WIDTH))
    return [builder.bitcast(builder.shl(biased, _INTEGERS([23] * WIDTH)), a[0].type)]


for _operators, _emit in (
    ((operator.add, operator.iadd), _add),
    ((operator.sub, operator.isub), _subtract),
    ((operator.mul, operator.imul), _multiply),
    ((operator.truediv,), _divide),  # by a real value only
):
    for _operator in _operators:
        _define(_operator, 2, _emit)

multiply_add = _function(3, _multiply_add)
conj = _function(1, _conjugate)
real = _function(1, lambda _, a: a[:1], planes=1)
abs2 = _function(1, lambda b, a: _multiply(b, a, _conjugate(b, a))[:1], planes=1)
zero_like = _function(1, lambda _, a: [plane.type(None) for plane in a])
maximum = _function(2, _maximum)
sqrt = _function(1, _llvm("sqrt"))
log = _function(1, _llvm("log"))
floor = _function(1, _llvm("floor"))
# For positive float32 x: x = mantissa(x) * 2 ** exponent(x), with the mantissa in [1, 2).
mantissa = _function(1, _mantissa)
exponent = _function(1, _exponent)
two_to = _function(1, _two_to)  # a whole float32 from −126 to 127
