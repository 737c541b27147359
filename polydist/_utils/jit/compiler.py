"""Compilation of `jit` functions with Numba, under a cache key that is never stale.

A function is not modified. Numba compiles a copy, in which every Python function that it calls is
replaced by a compiled copy too. Numba invalidates its cache only when the function's own source
file changes, so the name of the copy includes a digest of all the code that it reaches, and of
the code generator.
"""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, cast

import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from polydist._utils.blas import DOT_LANE_COUNTS, prefetch_entry
from polydist._utils.jit import callee, intrinsics, lanes
from polydist._utils.jit.cache import FaultTolerantCache
from polydist._utils.jit.linking import compute_digest, link_function
from polydist._utils.parallel import call_in_daemon_thread

_NUMBA_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_GENERATOR_SOURCES = [
    Path(module.__file__ or "").read_bytes() for module in (callee, intrinsics, lanes)
]
_GENERATOR_KEY = _NUMBA_OPTIONS, DOT_LANE_COUNTS, _GENERATOR_SOURCES

with global_compiler_lock:
    rtsys.initialize(cpu_target.target_context)  # defines the symbols that cached code may use


@functools.cache
def build_entry_point(function: FunctionType) -> Any:
    """Return a dispatcher that Python can call, cached on disk if possible."""
    if numba.config.DISABLE_JIT:
        return np.errstate(all="ignore")(function)
    linked = link_function(function, _convert_global)
    key = repr((compute_digest(function), _GENERATOR_KEY)).encode()
    linked.__qualname__ += "_" + hashlib.sha256(key).hexdigest()[:16]
    dispatcher = _create_dispatcher(linked, function)
    dispatcher._cache = FaultTolerantCache(linked)
    if not dispatcher._cache.has_entries:
        call_in_daemon_thread(_import_code_generator)  # where Ctrl-C cannot interrupt an import
    return dispatcher


def is_cached(function: FunctionType) -> bool:
    """Return whether `build_entry_point` probably needs no compilation for `function`."""
    return bool(numba.config.DISABLE_JIT or build_entry_point(function)._cache.has_entries)


def get_cache_directory() -> Path | None:
    """Return the directory that contains the caches of all modules, or None if there is none."""
    cache = FaultTolerantCache(cast(FunctionType, get_cache_directory))
    if cache.cache_path is None:
        return None
    directory = Path(cache.cache_path)
    return directory.parents[2] if directory.name == "__pycache__" else directory.parent


@functools.cache
def _import_code_generator() -> None:
    """Import the parts of Numba that compiling needs, and loading cached code does not."""
    with global_compiler_lock:
        cpu_target.target_context.refresh()


def _convert_global(value: Any) -> Any:
    return _build_callee(value) if isinstance(value, FunctionType) else value


@functools.cache
def _build_callee(function: FunctionType) -> Any:
    """Return a dispatcher that only compiled code can call."""
    if function is prefetch_entry:
        return intrinsics.call_prefetch
    if function in lanes.LANE_INTRINSICS:
        return lanes.LANE_INTRINSICS[function]
    if hasattr(function, "get_factors"):
        return intrinsics.build_dot_intrinsic(function.get_factors)
    linked = link_function(function, _convert_global)
    return _create_dispatcher(
        linked, function, no_cpython_wrapper=True, pipeline_class=callee.CalleeCompiler
    )


def _create_dispatcher(linked: Callable[..., Any], original: FunctionType, **options: Any) -> Any:
    """Apply `numba.njit` to `linked`, with the options that decorators stored on `original`."""
    return numba.njit(**{**_NUMBA_OPTIONS, "fastmath": False, **vars(original), **options})(linked)
