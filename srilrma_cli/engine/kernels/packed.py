"""Arrays whose items are lanes: built with NumPy, indexed inside kernels."""

import math
import operator
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable, unbox

from .lanes import WIDTH, LanesType, planes_of, transposed

_ALIGNMENT = 4 * WIDTH  # a vector that straddles two cache lines costs two loads


class Packed:
    """A C-ordered array of lanes. `floats` is its memory: (*shape, real or imaginary, lane).

    In a kernel, `a[i, j]` reads or writes lanes, fewer indices give a view, and `len` works.
    Indices are not checked and may not be negative.
    """

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        self.dtype = np.dtype(dtype)
        part = np.finfo(dtype).dtype
        planes = self.dtype.itemsize // part.itemsize
        size = math.prod(shape) * WIDTH * self.dtype.itemsize
        memory = np.zeros(size + _ALIGNMENT, np.uint8)
        start = -memory.ctypes.data % _ALIGNMENT
        self.floats = memory[start : start + size].view(part).reshape(*shape, planes, WIDTH)
        self.layout = (self.floats.ctypes.data, *shape)
        self._numba_type_ = PackedType(LanesType(8 * part.itemsize, planes), len(shape))

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies and pickles are built anew: `layout` holds an address, which must be aligned."""
        return type(self), (self.layout[1:], self.dtype), self.floats

    def __setstate__(self, floats: np.ndarray) -> None:
        self.floats[...] = floats

    @classmethod
    def of(cls, values: np.ndarray, dtype: Any, fill: Any = 0) -> Self:
        """Pack (bin, ...) as (block of bins, ...). Lanes past the last bin hold `fill`."""
        packed = cls((-(-len(values) // WIDTH), *values.shape[1:]), dtype)
        if np.any(fill):
            packed.floats[-1, ..., 0, :] = np.asarray(fill)[..., None]
        packed.put(values)
        return packed

    def put(self, values: np.ndarray) -> None:
        """Overwrite the first bins with (bin, ...)."""
        whole, rest = divmod(len(values), WIDTH)
        for plane in range(self.floats.shape[-2]):
            part = values.imag if plane else values.real
            by_bin = np.moveaxis(self.floats[..., plane, :], -1, 1)
            by_bin[:whole] = part[: whole * WIDTH].reshape(whole, WIDTH, *part.shape[1:])
            if rest:
                by_bin[whole, :rest] = part[whole * WIDTH :]

    def get(self, bins: int) -> np.ndarray:
        """A copy of the first bins, as (bin, ...)."""
        by_bin = np.moveaxis(self.floats, -1, 1).copy().view(self.dtype)
        return by_bin.reshape(len(by_bin) * WIDTH, *self.layout[2:])[:bins]


class Plain:
    """A C-ordered array that kernels index as they do a `Packed`.

    Given the array itself, numba would allow for negative indices and count references in the
    innermost loops.
    """

    def __init__(self, floats: np.ndarray, dtype: Any = np.float32) -> None:
        self.floats = np.ascontiguousarray(floats, dtype)
        self.layout = (self.floats.ctypes.data, *floats.shape)
        self._numba_type_ = PackedType(types.Float(self.floats.dtype.name), floats.ndim)

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies and pickles are built anew, as `layout` holds an address."""
        return type(self), (self.floats.copy(), self.floats.dtype)


class PackedType(types.Type):
    """What a kernel sees of a `Packed`: its address and shape, with no reference count."""

    def __init__(self, item: Any, ndim: int) -> None:
        self.item, self.ndim = item, ndim
        super().__init__(f"Packed({item}, {ndim})")


@register_model(PackedType)
class _PackedModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: PackedType) -> None:
        super().__init__(manager, kind, ir.ArrayType(cgutils.intp_t, 1 + kind.ndim))


@unbox(PackedType)
def _unbox(kind: PackedType, packed: Any, boxing: Any) -> Any:
    layout = boxing.pyapi.object_getattr_string(packed, "layout")
    native = boxing.unbox(types.UniTuple(types.intp, 1 + kind.ndim), layout)
    boxing.pyapi.decref(layout)
    return native


def _locate(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, list[Any]]:
    """The pointer that an index expression reaches, and the shape left after it."""
    array, index = signature.args[:2]
    address, *shape = cgutils.unpack_tuple(builder, values[0], 1 + array.ndim)
    kinds, indices = [index], [values[1]]
    if isinstance(index, types.BaseTuple):
        kinds, indices = list(index), cgutils.unpack_tuple(builder, values[1])
    offset = cgutils.intp_t(0)
    for axis, length in enumerate(shape):
        offset = builder.mul(offset, length)
        if axis < len(indices):
            step = context.cast(builder, indices[axis], kinds[axis], types.intp)
            offset = builder.add(offset, step)
    start = builder.inttoptr(address, context.get_value_type(array.item).as_pointer())
    return builder.gep(start, [offset]), shape[len(indices) :]


def _plane_pointer(builder: Any, pointer: Any, plane: int) -> Any:
    return builder.gep(pointer, [ir.IntType(32)(0), ir.IntType(32)(plane)])


@type_callable(operator.getitem)
def _type_getitem(_: Any) -> Callable[..., Any]:
    def typer(array: Any, index: Any) -> Any:
        if not isinstance(array, PackedType):
            return None
        left = array.ndim - (len(index) if isinstance(index, types.BaseTuple) else 1)
        return PackedType(array.item, left) if left else array.item

    return typer


@lower_builtin(operator.getitem, PackedType, types.Any)
def _getitem(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pointer, shape = _locate(context, builder, signature, values)
    if shape:
        return cgutils.pack_array(builder, [builder.ptrtoint(pointer, cgutils.intp_t), *shape])
    item = signature.return_type
    if not isinstance(item, LanesType):
        return builder.load(pointer)
    pointers = [_plane_pointer(builder, pointer, plane) for plane in range(item.planes)]
    return cgutils.pack_array(builder, [builder.load(p, align=_ALIGNMENT) for p in pointers])


@type_callable(operator.setitem)
def _type_setitem(_: Any) -> Callable[..., Any]:
    return lambda array, index, value: types.none if isinstance(array, PackedType) else None


@lower_builtin(operator.setitem, PackedType, types.Any, types.Any)
def _setitem(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pointer, _ = _locate(context, builder, signature, values)
    item, kind = signature.args[0].item, signature.args[2]
    if isinstance(item, LanesType):
        planes = [*planes_of(context, builder, values[2], kind, item), item.vector(None)]
        for plane in range(item.planes):
            builder.store(planes[plane], _plane_pointer(builder, pointer, plane), align=_ALIGNMENT)
    else:
        builder.store(context.cast(builder, values[2], kind, item), pointer)
    return context.get_dummy_value()


@type_callable(len)
def _type_len(_: Any) -> Callable[..., Any]:
    return lambda array: types.intp if isinstance(array, PackedType) else None


@lower_builtin(len, PackedType)
def _len(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.extract_value(values[0], 1)


@intrinsic
def _by_lane(_: Any, array: PackedType) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        layout = cgutils.unpack_tuple(builder, values[0], 1 + array.ndim)
        return cgutils.pack_array(builder, [*layout, cgutils.intp_t(WIDTH * array.item.planes)])

    return PackedType(types.Float(f"float{array.item.bits}"), array.ndim + 1)(array), lower


@intrinsic
def _transpose(_: Any, source: PackedType, first: Any, target: PackedType) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def pointer(array: Any, index: Any) -> Any:
            at = _locate(context, builder, types.none(source, types.intp), (array, index))[0]
            return _plane_pointer(builder, at, 0)

        steps = [cgutils.intp_t(i) for i in range(WIDTH)]
        pointers = [pointer(values[0], builder.add(values[1], step)) for step in steps]
        rows = transposed(builder, [builder.load(at, align=_ALIGNMENT) for at in pointers])
        for step, row in zip(steps, rows, strict=True):
            builder.store(row, pointer(values[2], step), align=_ALIGNMENT)
        return context.get_dummy_value()

    return types.none(source, types.intp, target), lower


# In a kernel: lane j of target[i] becomes lane i of source[first + j]. Both are real and flat.
transpose: Callable[[Any, int, Any], None] = _transpose
# In a kernel: the same memory as plain floats, with one more axis (real lanes, then imaginary).
by_lane: Callable[[Any], Any] = _by_lane
