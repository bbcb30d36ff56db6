"""Compile plain Python functions, and cache the result under a name that says what is in it.

numba's disk cache watches only the cached function's own file, so by itself it would keep running
a learner that has since been edited. Here a function is copied with the plain functions that it
calls, and every copy is named after a fingerprint of all the code and constants that they reach.
"""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

from humanbandit.engine import dual

# numba compiles these libraries' functions its own way, whatever their Python code says.
_KNOWN_TO_NUMBA = {"numpy", "numba", "scipy", *sys.stdlib_module_names}

# No reference counting and no checks for division by zero: either stops loops vectorising.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INLINED = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}

_PACKAGE = f"{Path(__file__).parents[1]}{os.sep}"
_compiled: dict[str, Any] = {}


def compile_cached(function: Any, bindings: Mapping[str, object] | None = None) -> Any:
    """Compile `function` on its first call, with `bindings` in place of its module's globals.

    The compiled function releases the GIL and cannot allocate arrays.
    """
    items = tuple((bindings or {}).items())
    is_built_in = all(map(_is_built_in, (function, *(value for _, value in items))))
    return (_compile_once if is_built_in else _compile)(function, items)


def _is_built_in(value: Any) -> bool:
    """The package's own steps do not change while it runs, but a user's may."""
    if isinstance(value, Bound):
        return all(map(_is_built_in, (value.function, *value.bindings.values())))
    if isinstance(value, numba.types.Type | bool | float):
        return True
    return isinstance(value, FunctionType) and value.__code__.co_filename.startswith(_PACKAGE)


def _compile(function: Any, bindings: tuple[tuple[str, object], ...]) -> Any:
    function = _rebound(function, dict(bindings))
    text = "\n".join([_engine_source(), *describe(function, set())])
    fingerprint = hashlib.sha256(text.encode()).hexdigest()[:20]
    if fingerprint not in _compiled:
        dispatcher = numba.njit(_linked(function, fingerprint, {}), nogil=True, **_OPTIONS)
        with suppress(RuntimeError):  # raised where no folder is writable
            dispatcher.enable_caching()
        _compiled.setdefault(fingerprint, dispatcher)  # another thread may have come first
    return _compiled[fingerprint]


_compile_once = lru_cache(256)(_compile)


class Bound:
    """A step with other values for some of its module's globals."""

    def __init__(self, function: Any, **bindings: object) -> None:
        self.function, self.bindings = function, bindings

    @cached_property
    def py_func(self) -> FunctionType:
        return _rebound(self.function, self.bindings)

    def __call__(self, *arguments: Any) -> Any:
        return self.py_func(*arguments)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Bound) and self.__getstate__() == other.__getstate__()

    def __hash__(self) -> int:
        return hash((self.function, *self.bindings.values()))

    def __getstate__(self) -> dict[str, Any]:
        return {"function": self.function, "bindings": self.bindings}


def _rebound(function: Any, bindings: Mapping[str, object]) -> FunctionType:
    """A copy that sees `bindings`, as do the functions of its module that it calls."""
    scope = dict(function.__globals__)
    for name, value in scope.items():
        if getattr(value, "__globals__", None) is function.__globals__:
            scope[name] = _copy(value, scope, None)
    scope.update(bindings)
    return scope[function.__name__]


@cache
def _engine_source() -> str:
    """The code that writes LLVM, which no walk over Python functions reaches."""
    return "".join(p.read_text("utf-8") for p in sorted(Path(__file__).parent.glob("*.py")))


def _is_foreign(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _KNOWN_TO_NUMBA


def _own_function(value: object) -> FunctionType | None:
    """The Python function behind `value`, if that is the code that will be compiled."""
    function = getattr(value, "py_func", value)
    if not isinstance(function, FunctionType) or function is dual.normal_quantile:
        return None
    return None if _is_foreign(function.__module__) else function


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _names(function: FunctionType) -> list[str]:
    return sorted({name for code in _codes(function.__code__) for name in code.co_names})


def describe(value: object, seen: set[object], attributes: tuple[str, ...] = ()) -> Iterator[str]:
    """Text that changes whenever the machine code that uses `value` would."""
    if function := _own_function(value):
        yield function.__qualname__
        if function in seen:
            return
        seen.add(function)
        for code in _codes(function.__code__):
            yield f"{code.co_code.hex()} {code.co_names} {code.co_varnames}"
            yield from describe(tuple(c for c in code.co_consts if type(c) is not CodeType), seen)
        names = tuple(_names(function))
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        used = [function.__globals__[name] for name in names if name in function.__globals__]
        yield from describe((*used, *cells, function.__defaults__), seen, names)
    elif isinstance(value, ModuleType):
        yield value.__name__
        if not _is_foreign(value.__name__) and (value, attributes) not in seen:
            seen.add((value, attributes))
            used = [vars(value)[name] for name in attributes if name in vars(value)]
            yield from describe(tuple(used), seen, attributes)
    elif isinstance(value, tuple):
        yield f"{getattr(value, '_fields', '')}({len(value)})"
        for item in value:
            yield from describe(item, seen, attributes)
    elif isinstance(value, frozenset):
        yield repr(sorted(map(repr, value)))
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, type):  # named tuples and enumerations
        members = getattr(value, "__members__", "")
        yield f"{value.__name__}{getattr(value, '_fields', '')}{members}"
    else:
        yield getattr(value, "__name__", None) or repr(value)  # a function's repr has its address


def _copy(function: FunctionType, scope: dict[str, Any], closure: Any) -> FunctionType:
    return FunctionType(function.__code__, scope, None, function.__defaults__, closure)


def _linked(
    function: FunctionType, fingerprint: str, done: dict[object, Any]
) -> Callable[..., Any]:
    """A copy of `function` that calls compiled copies of the plain functions that it names."""

    def linked(value: object) -> object:
        if not (callee := _own_function(value)):
            return value
        if callee not in done:
            done[callee] = None  # so that recursion ends here, and numba reports it
            options = _INLINED | {"boundscheck": not _is_built_in(callee)}  # for users' steps
            done[callee] = numba.njit(_linked(callee, fingerprint, done), **options)
        return done[callee]

    # On loading cached code numba imports its module, which a script or a notebook may not allow.
    scope = function.__globals__ | {"__name__": __name__}
    scope.update({name: linked(scope[name]) for name in _names(function) if name in scope})
    cells = tuple(CellType(linked(cell.cell_contents)) for cell in function.__closure__ or ())
    copy = _copy(function, scope, cells)
    copy.__qualname__ = f"{function.__name__}_{fingerprint}"
    return copy
