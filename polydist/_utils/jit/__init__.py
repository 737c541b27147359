"""The `jit` decorator: a function is interpreted until its work pays for compiling it with Numba.

==============  ===============================================================================
`linking`       The globals that a function references, and a digest of all the code it reaches
`interpreter`   Interpreted calls with a time limit, which are rolled back if they exceed it
`compiler`      Compilation with Numba
`callee`        The shorter pipeline for functions that only compiled code calls
`cache`         The disk cache of compiled code
`intrinsics`    Operations that are written in LLVM IR
`lanes`         The LLVM vector operations behind `polydist._utils.simd`
==============  ===============================================================================

Both tiers return the same bits, so it is not observable which one ran a call. The interpreter
leaves every operation whose result could differ to the compiler, with three exceptions that a `jit`
function must avoid: the sum of two comparisons, which NumPy evaluates as ``or``, a left shift of an
entry of a narrow integer array, and Python integers that rely on wrapping at 64 bits.

Compiled code runs without the GIL and without reference counting. It therefore cannot allocate
arrays: it writes into arrays that are passed in, and returns scalars. A call should take at most
some tens of milliseconds, because Ctrl-C is handled only after the call returns.

Compiled code may reference a global that was bound by ``lazy import``. The import is then resolved
at the first call.
"""

import functools
import importlib
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from time import thread_time
from types import FunctionType
from typing import Any, cast

from polydist._utils.cost_model import (
    MAX_INTERPRETED_BASE_SECONDS,
    MAX_INTERPRETED_SECONDS_PER_CODE_BYTE,
    MAX_INTERPRETED_SECONDS_WITHOUT_NUMBA,
)
from polydist._utils.jit.interpreter import NotInterpretedError, interpret_call
from polydist._utils.jit.linking import count_code_bytes
from polydist._utils.parallel import call_in_daemon_thread, is_concurrent_task

_dispatcher_lock = threading.Lock()
_is_compilation_forced = ContextVar("is_compilation_forced", default=False)
_interpreted_seconds: defaultdict[FunctionType, float] = defaultdict(float)


def jit[F: Callable[..., Any]](function: F) -> F:
    """Return a wrapper that interprets small calls of `function` at first, and then compiles it.

    The wrapper takes positional arguments only. Its ``__wrapped__`` is the undecorated function.
    """
    dispatcher: Callable[..., Any] | None = None

    @functools.wraps(function)
    def call_function(*args: Any) -> Any:
        nonlocal dispatcher
        if dispatcher is None:
            with suppress(NotInterpretedError):
                return _interpret_if_cheaper(cast(FunctionType, function), args)
            with _dispatcher_lock:
                dispatcher = _load_compiler().build_entry_point(function)
        return dispatcher(*args)

    return cast(F, call_function)


def use_fastmath[F: Callable[..., Any]](function: F) -> F:
    """Allow reassociation and fused multiply-add in `function`, so that its loops vectorize.

    The rounding then depends on the compiler, so a call that reaches `function` is always compiled.
    In code that small inputs reach, use `math.fma` and `polydist._utils.blas.define_dot` instead.
    Without this decorator, arithmetic follows IEEE 754 operation by operation.
    """
    vars(function)["fastmath"] = {"reassoc", "contract"}
    return function


def force_inline[F: Callable[..., Any]](function: F) -> F:
    """Make the compiler inline `function` into each compiled caller."""
    vars(function)["forceinline"] = True
    return function


@contextmanager
def force_compilation() -> Iterator[None]:
    """Compile every `jit` function that the block calls, as ``POLYDIST_JIT=eager`` does."""
    with _is_compilation_forced.set(True):
        yield


def get_cache_directory() -> Path | None:
    """Return the directory under which compiled code is stored, or None if none is writable."""
    return cast(Path | None, _load_compiler().get_cache_directory())


def _interpret_if_cheaper(function: FunctionType, args: tuple[Any, ...]) -> Any:
    """Interpret the call, or raise `NotInterpretedError` if it is time to use compiled code."""
    is_forced = _is_compilation_forced.get() or os.environ.get("POLYDIST_JIT") == "eager"
    # Concurrent tasks can share an output array, which a rollback would overwrite.
    if is_forced or is_concurrent_task():
        raise NotInterpretedError
    if not _load_compiler.cache_info().currsize:
        total_seconds = sum(_interpreted_seconds.copy().values())
        with suppress(NotInterpretedError):
            timeout = MAX_INTERPRETED_SECONDS_WITHOUT_NUMBA - total_seconds
            return _interpret_and_count(function, args, timeout)
    with _dispatcher_lock:
        if _load_compiler().is_cached(function):
            raise NotInterpretedError
    max_seconds = (
        MAX_INTERPRETED_BASE_SECONDS
        + MAX_INTERPRETED_SECONDS_PER_CODE_BYTE * count_code_bytes(function)
    )
    return _interpret_and_count(function, args, max_seconds - _interpreted_seconds[function])


def _interpret_and_count(function: FunctionType, args: tuple[Any, ...], timeout: float) -> Any:
    start_time = thread_time()
    try:
        return interpret_call(function, args, timeout)
    finally:
        _interpreted_seconds[function] += thread_time() - start_time


@functools.cache
def _load_compiler() -> Any:
    """Import `compiler`, and so Numba, in another thread, where Ctrl-C cannot interrupt it.

    A partially imported Numba would fail until Python restarts. The import is not a lazy one, so
    that nothing else can trigger it on the main thread.
    """
    return call_in_daemon_thread(lambda: importlib.import_module(f"{__name__}.compiler"))
