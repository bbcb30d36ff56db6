"""What compiled steps receive as `state` and `p`: named arrays of duals, and named parameters.

An array is a view into one block of working memory. Values and each derivative lie in separate
runs, so a loop over arms reads contiguous memory, and views need no reference counting.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from humanbandit.engine.dual import NUMBERS, Dual, DualType, joint_type
from humanbandit.engine.scalars import INT64, Scalar

_LINE = 8  # doubles in a cache line, and in the widest vector register
_SIZES = ("length", "width", "stride")


class ViewType(types.Type):
    """One piece of state: `ndim` dimensions of duals or of whole numbers."""

    def __init__(self, label: str, ndim: int, item: types.Type) -> None:
        self.label, self.ndim, self.item = label, ndim, item
        self.planes = 1 + len(joint_type(item).wrt)
        super().__init__(name=f"{label}[{ndim}d {item}]")

    def accepts(self, value: types.Type) -> bool:
        """Whether the value can be stored here. Losing a derivative is an error."""
        if not isinstance(self.item, DualType):
            return isinstance(value, types.Integer | types.Boolean)
        if lost := sorted(set(joint_type(value).wrt) - set(self.item.wrt)):
            raise TypingError(f"state.{self.label} depends on {lost}: add that to its depends_on.")
        return isinstance(value, NUMBERS)

    def is_index(self, index: types.Type) -> bool:
        parts = list(index) if isinstance(index, types.BaseTuple) else [index]
        return len(parts) == self.ndim and all(isinstance(part, types.Integer) for part in parts)


class NamesType(types.Type):
    """A fixed set of named members, read as attributes."""

    def __init__(self, members: dict[str, types.Type]) -> None:
        self.members = members
        super().__init__(name=f"Names({', '.join(f'{k}: {v}' for k, v in members.items())})")

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        return "Names", ()  # symbols are unique already, through the fingerprint in their names


@register_model(ViewType)
class _ViewModel(models.StructModel):
    def __init__(self, manager: Any, kind: ViewType) -> None:
        start = ("start", types.CPointer(types.float64))
        super().__init__(manager, kind, [start, *((name, types.intp) for name in _SIZES)])


@register_model(NamesType)
class _NamesModel(models.StructModel):
    def __init__(self, manager: Any, kind: NamesType) -> None:
        super().__init__(manager, kind, list(kind.members.items()))


class _Cell:
    """Writes the loads and stores for one element of a view."""

    def __init__(
        self, context: Any, builder: ir.IRBuilder, kind: ViewType, view: ir.Value, index: list[Any]
    ) -> None:
        self.context, self.builder, self.kind = context, builder, kind
        self.view = context.make_helper(builder, kind, view)
        *_, self.row, self.column = INT64(0), INT64(0), *index
        if context.enable_boundscheck:
            for position, size in zip(index, (self.view.length, self.view.width), strict=False):
                with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", position, size)):
                    message = f"an index is outside state.{kind.label}"
                    context.call_conv.return_user_exc(builder, IndexError, (message,))

    def _planes(self) -> Iterator[tuple[ir.Value, ir.MDValue]]:
        """Each plane's address, and a tag that tells LLVM that no other plane overlaps it."""
        builder, add = self.builder, self.builder.module.add_metadata
        for plane in range(self.kind.planes):
            run = builder.add(builder.mul(self.row, INT64(self.kind.planes)), INT64(plane))
            start = builder.gep(self.view.start, [builder.mul(run, self.view.stride)], True)
            address = builder.gep(start, [self.column], True)
            if not isinstance(self.kind.item, DualType):
                address = builder.bitcast(address, INT64.as_pointer())
            node = add([f"{self.kind.label}.{plane}", add(["state"]), INT64(0)])
            yield address, add([node, node, INT64(0)])

    def load(self) -> ir.Value:
        parts = []
        for address, tag in self._planes():
            parts.append(self.builder.load(address))
            parts[-1].set_metadata("tbaa", tag)
        is_dual = isinstance(self.kind.item, DualType)
        return cgutils.pack_array(self.builder, parts) if is_dual else parts[0]

    def store(self, kind: types.Type, value: ir.Value) -> None:
        value = self.context.cast(self.builder, value, kind, self.kind.item)
        is_dual = isinstance(self.kind.item, DualType)
        parts = cgutils.unpack_tuple(self.builder, value) if is_dual else [value]
        for part, (address, tag) in zip(parts, self._planes(), strict=True):
            self.builder.store(part, address).set_metadata("tbaa", tag)


def _indexed(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> _Cell:
    kind, index = signature.args[1], arguments[1]
    pairs = [(index, kind)]
    if isinstance(kind, types.BaseTuple):
        pairs = list(zip(cgutils.unpack_tuple(builder, index), kind, strict=True))
    positions = [context.cast(builder, *pair, types.intp) for pair in pairs]
    return _Cell(context, builder, signature.args[0], arguments[0], positions)


@type_callable(operator.getitem)
def _type_getitem(context: Any) -> Any:
    return lambda view, at: view.item if isinstance(view, ViewType) and view.is_index(at) else None


@lower_builtin(operator.getitem, ViewType, types.Any)
def _getitem(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
    return _indexed(context, builder, signature, arguments).load()


@type_callable(operator.setitem)
def _type_setitem(context: Any) -> Any:
    def typer(view: types.Type, at: types.Type, value: types.Type) -> types.Type | None:
        fits = isinstance(view, ViewType) and view.is_index(at) and view.accepts(value)
        return types.none if fits else None

    return typer


@lower_builtin(operator.setitem, ViewType, types.Any, types.Any)
def _setitem(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
    _indexed(context, builder, signature, arguments).store(signature.args[2], arguments[2])
    return context.get_dummy_value()


@type_callable(len)
def _type_len(context: Any) -> Any:
    return lambda view: types.intp if isinstance(view, ViewType) else None


@lower_builtin(len, ViewType)
def _len(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
    return context.make_helper(builder, signature.args[0], arguments[0]).length


def _is_single(member: types.Type) -> bool:
    return isinstance(member, ViewType) and member.ndim == 0


@infer_getattr
class _Members(AttributeTemplate):
    key = NamesType

    def generic_resolve(self, names: NamesType, name: str) -> types.Type | None:
        member: Any = names.members.get(name)
        return member.item if _is_single(member) else member


@lower_getattr_generic(NamesType)
def _getattr(context: Any, builder: ir.IRBuilder, kind: NamesType, names: Any, name: str) -> Any:
    member = builder.extract_value(names, list(kind.members).index(name))
    if _is_single(kind.members[name]):
        return _Cell(context, builder, kind.members[name], member, []).load()
    return member


@lower_setattr_generic(NamesType)
def _setattr(
    context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any, name: str
) -> None:
    kind, value = signature.args
    view = kind.members[name]
    if not (_is_single(view) and view.accepts(value)):
        raise TypingError(f"{name} cannot be replaced by a {value}; assign to its elements.")
    member = builder.extract_value(arguments[0], list(kind.members).index(name))
    _Cell(context, builder, view, member, []).store(value, arguments[1])


@intrinsic
def nth(typing: Any, parameters: NamesType, position: types.Integer) -> Any:
    """The parameter at that position, for a rule with one for each arm."""
    kind = joint_type(*parameters.members.values())

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        found, wanted = context.get_constant_null(kind), arguments[1]
        for k, member in enumerate(parameters.members.values()):
            value = context.cast(builder, builder.extract_value(arguments[0], k), member, kind)
            found = builder.select(builder.icmp_signed("==", wanted, wanted.type(k)), value, found)
        return found

    return kind(parameters, position), lower


def lay_out(state: NamesType, shapes: Sequence[tuple[int, ...]]) -> tuple[NDArray[np.int64], int]:
    """Each view's offset and sizes in working memory, and the doubles needed in all."""
    layout, offset = [], 0
    for view, shape in zip(state.members.values(), shapes, strict=True):
        *_, rows, columns = 1, 1, *shape
        stride = -(-columns // _LINE) * _LINE
        layout.append((offset, shape[0] if shape else 1, columns, stride))
        offset += rows * view.planes * stride
    return np.array(layout, dtype=np.int64), offset


def working_memory(size: int) -> NDArray[np.float64]:
    """Zeroed doubles that start on a cache line."""
    memory = np.zeros(size + _LINE)
    return memory[-memory.ctypes.data // memory.itemsize % _LINE :]


def _element(builder: ir.IRBuilder, array: Any, position: int) -> ir.Value:
    return builder.load(builder.gep(array.data, [INT64(position)]))


@intrinsic
def bind_state(typing: Any, state: types.TypeRef, memory: types.Array, layout: types.Array) -> Any:
    """The views of `state` on working memory, as `lay_out` placed them."""
    kind = state.instance_type

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        base = context.make_array(memory)(context, builder, arguments[1]).data
        table = context.make_array(layout)(context, builder, arguments[2])
        views = []
        for k in range(len(kind.members)):
            offset, *sizes = (_element(builder, table, 4 * k + j) for j in range(4))
            members = [builder.gep(base, [offset]), *sizes]
            views.append(cgutils.make_anonymous_struct(builder, members))
        return cgutils.make_anonymous_struct(builder, views)

    return kind(state, memory, layout), lower


@intrinsic
def bind_parameters(typing: Any, parameters: types.TypeRef, values: types.Array) -> Any:
    """Contiguous values as named duals, each with a derivative of 1 by itself if it has one."""
    kind = parameters.instance_type

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        array = context.make_array(values)(context, builder, arguments[1])
        duals = []
        for k, (name, member) in enumerate(kind.members.items()):
            value = Scalar(builder, _element(builder, array, k))
            duals.append(Dual(value, {name: value.lift(1.0)}).pack(member))
        return cgutils.make_anonymous_struct(builder, duals)

    return kind(parameters, values), lower
