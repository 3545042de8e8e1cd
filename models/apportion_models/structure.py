"""Classes that run as they are written in Python, and that kernels can use too.

Numba's own `jitclass` cannot be cached, has no inheritance, and compiles even for Python's use.
"""

import inspect
import typing
from functools import cache
from typing import Any, ClassVar

import numba
from numba.core import cgutils, imputils, types
from numba.core.datamodel import default_manager, models
from numba.core.runtime import nrtdynmod
from numba.core.typing import templates
from numba.experimental import structref
from numba.experimental.jitclass.base import imp_dtor
from numba.extending import lower_builtin

from apportion_models.declared import call_beside, declare, numba_type, signature_of

_DATA_IN_HEADER = 3  # The place of the pointer to the data, in Numba's `MemInfo`.


class Structure:
    """Its fields are those annotated on the class, and its other attributes are constants. A method
    or property is compiled for its annotations, if a kernel uses it. It cannot call `super`.

    An instance that was made in Python stays there. One that a kernel returns is only a handle, to
    give to other kernels.
    """

    def __init__(self) -> None:
        pass

    def __init_subclass__(cls) -> None:
        def signature() -> Any:
            own = signature_of(cls.__init__, cls.struct_type())
            declared = templates.signature(own.args[0], *own.args[1:])
            return declared.replace(pysig=inspect.signature(cls))

        templates.infer_global(cls, declare(cls, signature, _construct))
        for name, member in vars(cls).items():
            if inspect.isfunction(member):
                _declare_method(name)

    @classmethod
    @cache
    def struct_type(cls) -> Any:
        return _StructureType(cls)


class _StructureType(types.StructRef):
    def __init__(self, cls: Any) -> None:
        hints = typing.get_type_hints(cls, include_extras=True).items()
        super().__init__(
            [(name, numba_type(h)) for name, h in hints if typing.get_origin(h) is not ClassVar]
        )
        self.cls, self.name = cls, cls.__qualname__


default_manager.register(_StructureType, models.StructRefModel)
structref.define_boxing(_StructureType, structref.StructRefProxy)


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):
    key = _StructureType

    def generic_resolve(self, owner: Any, name: str) -> Any:
        if name in owner.field_dict:
            return owner.field_dict[name]
        member = getattr(owner.cls, name)
        if isinstance(member, property):
            return signature_of(member.fget, owner).return_type
        if not inspect.isfunction(member):
            return numba.typeof(member)
        members = {
            "key": (_StructureType, name),
            "generic": lambda *_: signature_of(member, owner).as_method(),
        }
        return types.BoundFunction(type("Method", (templates.AbstractTemplate,), members), owner)


@cache
def _declare_method(name: str) -> None:
    @lower_builtin((_StructureType, name), _StructureType, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return call_beside(context, builder, getattr(signature.args[0].cls, name), signature, args)


def _construct(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    owner = signature.return_type
    payload = context.data_model_manager[owner.get_data_type()].get_value_type()
    size = context.get_constant(types.uintp, context.get_abi_sizeof(payload))
    destructor = imp_dtor(context, builder.module, owner)
    destructor.linkage = "linkonce_odr"
    made = cgutils.create_struct_proxy(owner)(context, builder)
    made.meminfo = context.nrt.meminfo_alloc_dtor(builder, size, destructor)
    data = context.nrt.meminfo_data(builder, made.meminfo)
    builder.store(payload(None), builder.bitcast(data, payload.as_pointer()))
    begin = owner.cls.__init__
    call_beside(context, builder, begin, signature_of(begin, owner), [made._getvalue(), *args])
    return made._getvalue()


def _field(context: Any, builder: Any, owner: Any, value: Any, name: str) -> Any:
    """Its address. Numba's own way there needs its runtime, which a `step` is compiled without."""
    meminfo = cgutils.create_struct_proxy(owner)(context, builder, value).meminfo
    header = builder.bitcast(meminfo, nrtdynmod._meminfo_struct_type.as_pointer())
    data = builder.load(cgutils.gep_inbounds(builder, header, 0, _DATA_IN_HEADER))
    payload = context.data_model_manager[owner.get_data_type()].get_value_type()
    fields = builder.bitcast(data, payload.as_pointer())
    return cgutils.gep_inbounds(builder, fields, 0, [*owner.field_dict].index(name))


@imputils.lower_getattr_generic(_StructureType)
def _get(context: Any, builder: Any, owner: Any, value: Any, name: str) -> Any:
    if name in owner.field_dict:
        field = builder.load(_field(context, builder, owner, value, name))
        return imputils.impl_ret_borrowed(context, builder, owner.field_dict[name], field)
    member = getattr(owner.cls, name)
    if isinstance(member, property):
        return call_beside(context, builder, member.fget, signature_of(member.fget, owner), [value])
    return context.get_constant_generic(builder, numba.typeof(member), member)


@imputils.lower_setattr_generic(_StructureType)
def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    (owner, given), field_type = signature.args, signature.args[0].field_dict[name]
    field = _field(context, builder, owner, args[0], name)
    new = context.cast(builder, args[1], given, field_type)
    if context.enable_nrt:  # A `step` sets only numbers.
        context.nrt.incref(builder, field_type, new)
        context.nrt.decref(builder, field_type, builder.load(field))
    builder.store(new, field)
