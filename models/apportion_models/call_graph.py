"""Finds the kernels that a kernel calls, from the names in its code."""

import inspect
from collections.abc import Iterable, Iterator
from functools import cache
from types import CodeType
from typing import Any

from apportion_models.declared import AnyFunction, Kernel
from apportion_models.structure import Structure


def with_callees(kernels: Iterable[AnyFunction]) -> list[Kernel]:
    """Those with the most code come first, since they take longest to compile."""
    found: dict[Kernel, int] = {}
    waiting = _scan(*kernels)[1][:]
    while waiting:
        if (kernel := waiting.pop()) not in found:
            found[kernel], callees = _scan(kernel.py_func)
            waiting += callees
    return sorted(found, key=lambda kernel: -found[kernel])


@cache
def _scan(*entries: Any) -> tuple[int, list[Kernel]]:
    """The size of the code that is compiled with them, and the kernels which that code names."""
    values, functions, callees = [*entries], set[AnyFunction](), []
    while values:
        if isinstance(value := values.pop(), Kernel):
            callees.append(value)
        elif isinstance(value, type) and issubclass(value, Structure):
            values += [getattr(m, "fget", m) for _, m in inspect.getmembers(value, _is_code)]
        elif inspect.isfunction(value) and value not in functions and _is_ours(value):
            functions.add(value)
            values += map(value.__globals__.get, _names(value.__code__))
    return sum(len(function.__code__.co_code) for function in functions), callees


def _is_code(member: Any) -> bool:
    return isinstance(member, property | Kernel) or inspect.isfunction(member)


def _is_ours(function: AnyFunction) -> bool:
    return function.__module__.startswith(__package__) and not hasattr(function, "is_python_only")


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
