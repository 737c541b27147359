"""The disk cache of compiled code. A file that cannot be read or written is a cache miss."""

import functools
import os
import sys
from contextlib import suppress
from types import FunctionType
from typing import Any

from numba.core import caching


class _InstalledLocator(caching.InTreeCacheLocator):  # type: ignore[misc]
    def ensure_cache_path(self) -> None:
        """Accept a read-only ``__pycache__``, which Numba's own locator skips."""


class _InstalledCacheImpl(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_InstalledLocator,)


class _InstalledCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _InstalledCacheImpl


class FaultTolerantCache(caching.NullCache):  # type: ignore[misc]
    """Numba's cache of `function`, and the one that its owner left in a read-only installation."""

    def __init__(self, function: FunctionType) -> None:
        self._writable: Any = None
        self._readable: list[Any] = []
        with suppress(RuntimeError, OSError):  # no directory is writable
            self._writable = caching.FunctionCache(function)
            self._readable.append(self._writable)
        with suppress(RuntimeError, OSError):  # the function has no source file
            installed = _InstalledCache(function)
            if not os.access(installed.cache_path, os.W_OK):
                self._readable.append(installed)

    @property
    def cache_path(self) -> str | None:
        """The directory to which this cache writes, if any."""
        return None if self._writable is None else str(self._writable.cache_path)

    @functools.cached_property
    def has_entries(self) -> bool:
        """Whether the function was stored for any signature, as of the first access."""
        for cache in self._readable:
            with suppress(Exception):  # unpickling a corrupt file can raise any exception
                if cache._cache_file._load_index():
                    return True
        return False

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Return the stored code for `signature`, or None, after which Numba compiles it."""
        for cache in self._readable:
            with suppress(Exception):
                # `cache.load_overload` would first import all of Numba's code generator.
                result = cache._load_overload(signature, target_context)
                # After a failed write, the index can refer to the file of another signature.
                if result is not None and result.signature.args == tuple(signature):
                    return result
        _announce_compilation()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        """Store compiled code if possible. A corrupt index is replaced."""
        if self._writable is None:
            return
        with suppress(OSError):
            try:
                self._writable._cache_file._load_index()
            except Exception:
                self._writable.flush()
            self._writable.save_overload(signature, result)


@functools.cache
def _announce_compilation() -> None:
    """Explain the delay on a terminal, once per process."""
    if sys.stderr is not None and sys.stderr.isatty():
        print("polydist: compiling solvers for their first use...", file=sys.stderr, flush=True)
