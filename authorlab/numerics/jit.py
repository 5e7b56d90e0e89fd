"""Numba's `njit`, with a disk cache that is invalidated by changes in other modules too."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
from numba.core.caching import FunctionCache


def njit(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile `function` with `numba.njit(**options)`, once per machine and again when a dependency changes."""
    if function is None:
        return partial(njit, **options)
    kernel = numba.njit(**options)(function)
    with suppress(RuntimeError):  # without a writable cache directory, each process compiles for itself
        kernel._cache = _DependencyAwareCache(function)
    return kernel


class _DependencyAwareCache(FunctionCache):
    """Numba's cache checks only the kernel's file, though it inlines other modules' kernels and constants.

    `_cache` and `_index_key` are private to Numba, so pyproject.toml bounds its version.
    """

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), _hash_dependencies(self._py_func.__module__)


@cache
def _hash_dependencies(module_name: str) -> str:
    """Hash the source and numeric constants of a module, and of every module whose kernels it can reach."""
    module_names = [module_name]
    digest = hashlib.sha256()
    for name in module_names:  # the list grows while it is traversed
        module = sys.modules[name]
        values = list(vars(module).values())
        digest.update(Path(str(module.__file__)).read_bytes())
        digest.update(repr([value for value in values if isinstance(value, Number)]).encode())
        for imported_module in [value for value in values if _is_project_module(value, module_name)]:
            values += vars(imported_module).values()
        functions = [vars(value).get("py_func") or vars(value).get("_defn") for value in values if _is_kernel(value)]
        module_names += sorted({function.__module__ for function in functions if function} - set(module_names))
    return digest.hexdigest()


def _is_project_module(value: Any, module_name: str) -> bool:
    packages = ("authorlab", module_name.partition(".")[0])
    return isinstance(value, ModuleType) and value.__name__.partition(".")[0] in packages


def _is_kernel(value: Any) -> bool:
    return type(value).__name__ in ("CPUDispatcher", "_Intrinsic")
