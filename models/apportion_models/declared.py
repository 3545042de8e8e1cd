"""Compiles functions for the types in their annotations, so that a loop around large kernels is
itself quick to compile.

Numba copies each callee into its caller, and optimises it there again. Here one kernel calls
another through its address, and a `jittable` function is optimised once, with the kernel that uses
it.
"""

import ctypes
import inspect
import pkgutil
import time
import typing
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any

import llvmlite.binding
from llvmlite import ir
from numba.core import cgutils, compiler, types
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.typing import templates
from numba.extending import lower_builtin

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean, type(None): types.none}
_FIND, _CLOCK = "apportion_find_kernel", "apportion_clock"
type AnyFunction = Callable[..., Any]
type Lowering = Callable[[Any, Any, Any, Any], Any]


def numba_type(annotation: Any) -> Any:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return arguments[1]
    if origin is list:
        return types.List(numba_type(arguments[0]))
    if origin is tuple:
        return types.BaseTuple.from_types([*map(numba_type, arguments)])
    if annotation is Any:  # As `Real` is.
        return types.float64
    if issubclass(annotation, tuple):
        fields = typing.get_type_hints(annotation, include_extras=True).values()
        return types.BaseTuple.from_types([*map(numba_type, fields)], annotation)
    return _SCALARS.get(annotation) or annotation.struct_type()


@cache
def signature_of(function: AnyFunction, *leading: Any) -> Any:
    """`leading` are the types of the first parameters, such as `self`, which have no annotation."""
    hints = typing.get_type_hints(function, include_extras=True)
    returned = numba_type(hints.pop("return"))
    declared = templates.signature(returned, *leading, *map(numba_type, hints.values()))
    return declared.replace(pysig=inspect.signature(function))


def declare(key: Any, signature: Callable[[], Any], lowering: Lowering) -> Any:
    """The type of a callable whose arguments are converted to the types in its signature."""
    lower_builtin(key, types.VarArg(types.Any))(lowering)
    members = {"key": key, "generic": lambda *_: signature()}
    return types.Function(type("Declared", (templates.AbstractTemplate,), members))


def call_beside(
    context: Any, builder: Any, function: AnyFunction, signature: Any, args: Any
) -> Any:
    """Lower the function into the library that is being built, once, and call it."""
    if hasattr(function, "is_python_only"):
        return context.get_dummy_value()
    library = context.active_code_library
    lowered = vars(library).setdefault("apportion_functions", {})
    if (key := (function, signature.args)) not in lowered:
        flags: Any = compiler.Flags()
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.nrt, flags.forceinline = (
            not hasattr(function, "is_step"),
            hasattr(function, "is_inlined"),
        )
        flags.error_model = "numpy"
        contexts = cpu_target.typing_context, cpu_target.target_context
        lowered[key] = compiler.compile_extra(
            *contexts, function, signature.args, signature.return_type, flags, {}, library
        ).fndesc
    return context.call_internal(builder, lowered[key], signature, args)


def jittable[Function: AnyFunction](function: Function) -> Function:
    """A function that kernels can call, and that Python runs as it is written."""

    def lowering(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return call_beside(context, builder, function, signature, args)

    templates.infer_global(function, declare(function, lambda: signature_of(function), lowering))
    return function


def step[Function: AnyFunction](function: Function) -> Function:
    """A `jittable` that allocates nothing, and so counts no references."""
    vars(function)["is_step"] = True
    return jittable(function)


def inlined[Function: AnyFunction](function: Function) -> Function:
    """A `step` that is copied into each caller."""
    vars(function)["is_inlined"] = True
    return step(function)


def python_only[Function: AnyFunction](function: Function) -> Function:
    """A method that returns nothing, and that does nothing in a kernel."""
    vars(function)["is_python_only"] = True
    return function


class Kernel(CPUDispatcher):
    """Numba's dispatcher, which other kernels see by its declared signature."""

    declared: Any

    @property
    def name(self) -> str:
        return f"{self.py_func.__module__}:{self.py_func.__qualname__}"

    @property
    def argument_types(self) -> tuple[Any, ...]:
        return tuple(signature_of(self.py_func).args)

    @property
    def _numba_type_(self) -> Any:
        return self.declared


def link(dispatcher: Any) -> None:
    """Make it a `Kernel`. It is loaded or compiled when another first calls it."""
    function = dispatcher.py_func

    def lowering(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        convention, returned = context.call_conv, signature.return_type
        address = _address(context, builder, dispatcher.name)
        pointer = convention.get_function_type(returned, signature.args).as_pointer()
        callee = builder.bitcast(address, pointer)
        status, value = convention.call_function(builder, callee, returned, signature.args, args)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return value

    dispatcher.__class__ = Kernel
    dispatcher.declared = declare(function, lambda: signature_of(function), lowering)


def _address(context: Any, builder: Any, name: str) -> Any:
    """It is asked for on the first call, so the cached code holds none."""
    slot = cgutils.add_global_variable(builder.module, cgutils.voidptr_t, "kernel_address")
    slot.linkage, slot.initializer = "internal", cgutils.voidptr_t(None)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(slot))):
        found = cgutils.alloca_once_value(builder, cgutils.voidptr_t(None))
        finder = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, found.type])
        text = context.insert_const_string(builder.module, name)
        builder.call(cgutils.get_or_insert_function(builder.module, finder, _FIND), [text, found])
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(found))):
            context.call_conv.return_user_exc(builder, RuntimeError, (f"{name} did not load",))
        builder.store(builder.load(found), slot)
    return builder.load(slot)


def load_kernel(name: str) -> int:
    """Or compile it. Returns its address."""
    kernel = pkgutil.resolve_name(name)
    kernel.compile(kernel.argument_types)
    compiled = kernel.overloads[kernel.argument_types]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


@ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.POINTER(ctypes.c_void_p))
def _find_kernel(name: bytes, address: Any) -> None:
    """A result of another layout than its annotation's would be misread, so it is refused."""
    found, kernel = load_kernel(name.decode()), pkgutil.resolve_name(name.decode())
    declared = signature_of(kernel.py_func).return_type
    inferred = kernel.overloads[kernel.argument_types].signature.return_type
    if len({*map(cpu_target.target_context.call_conv.get_return_type, (declared, inferred))}) > 1:
        raise TypeError(f"{kernel.name} returns {inferred}, and is declared to return {declared}")
    address[0] = found


def _read_clock(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    nanoseconds = cgutils.alloca_once(builder, ir.IntType(64))
    clock = ir.FunctionType(ir.IntType(32), [nanoseconds.type])
    builder.call(cgutils.get_or_insert_function(builder.module, clock, _CLOCK), [nanoseconds])
    double = ir.DoubleType()
    return builder.fdiv(builder.sitofp(builder.load(nanoseconds), double), double(1e9))


# The second is the clock of `time.monotonic`, in the form that needs no GIL.
for _symbol, _function in ((_FIND, _find_kernel), (_CLOCK, ctypes.pythonapi.PyTime_MonotonicRaw)):
    llvmlite.binding.add_symbol(_symbol, ctypes.cast(_function, ctypes.c_void_p).value)
templates.infer_global(time.monotonic, declare(time.monotonic, types.float64, _read_clock))
