"""The user's own functions: their names, and digests that change when they are edited."""

import hashlib
import sys
import sysconfig
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

_LIBRARY_FOLDERS = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def function_name(function: Callable[..., Any]) -> str:
    if not hasattr(function, "__name__") and isinstance(function, partial):
        return function_name(function.func)
    return str(getattr(function, "__name__", type(function).__name__))


def function_digest(function: Callable[..., Any]) -> str:
    """Of its code, its bound arguments, and the user's functions and values that it names.

    An attribute `version` stands in for those values: give one to a function that holds a model
    or reads a file.
    """
    version = getattr(function, "version", None)
    parts = _parts(function, set(), with_data=version is None)
    return hashlib.sha256("\n".join([repr(version), *parts]).encode()).hexdigest()


def _parts(value: Any, seen: set[int], *, with_data: bool) -> Iterator[str]:
    if isinstance(value, str | bytes | int | float | None):
        yield repr(value)
    elif isinstance(value, CodeType):
        yield repr((value.co_code, value.co_names))
        for constant in value.co_consts:
            yield from _parts(constant, seen, with_data=True)
    elif isinstance(value, ModuleType):
        yield f"{value.__name__} {getattr(value, '__version__', '')}"
    elif (members := _members(value)) is None:
        from dask.tokenize import tokenize

        yield tokenize(value) if with_data else ""
    elif not callable(value) or id(value) not in seen:
        seen.add(id(value))
        for member in members:
            yield from _parts(member, seen, with_data=with_data)


def _members(value: Any) -> list[Any] | None:
    """What decides the behaviour of code, or of a container that may hold some. None for data."""
    value = getattr(value, "py_func", value)  # Numba keeps there the function that it compiles
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, tuple | list):
        return list(value)
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, FunctionType | type) and _is_library(value.__module__):
        return [value.__qualname__, sys.modules[value.__module__.partition(".")[0]]]
    if isinstance(value, FunctionType):
        named = [value.__globals__.get(name) for name in _names(value.__code__)]
        # A helper in another of the user's modules is named through that module.
        modules = [m for m in named if isinstance(m, ModuleType) and not _is_library(m.__name__)]
        named += [vars(m).get(name) for m in modules for name in _names(value.__code__)]
        captured = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, *captured, *named]
    if isinstance(value, type):
        return [member for member in vars(value).values() if isinstance(member, FunctionType)]
    if hasattr(value, "__dict__") and not _is_library(type(value).__module__):
        return [type(value), vars(value)]
    return None


def _names(code: CodeType) -> list[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [*code.co_names, *(name for each in inner for name in _names(each))]


def _is_library(module: str | None) -> bool:
    if module in (None, "__main__") or module not in sys.modules:
        return False
    file = getattr(sys.modules[str(module)], "__file__", None)
    return file is None or file.startswith(_LIBRARY_FOLDERS) or "site-packages" in file
