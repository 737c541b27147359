"""Interpreted calls of `jit` functions, which either equal the compiled call or have no effect.

The interpreted copy of a function sees only those built-in, `math` and NumPy functions that round
as their compiled versions do. Using another one raises an exception, as do a timeout, an integer
overflow and Python's division by zero. Any exception restores the arguments, so that the caller can
repeat the call with compiled code.
"""

import builtins
import dis
import functools
import math
import threading
from collections.abc import Callable, Iterator
from time import thread_time
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polydist._utils.blas import ARRAY_IMPLEMENTATIONS
from polydist._utils.cost_model import INTERPRETED_ITERATIONS_PER_CHECK, MAX_INTERPRETED_BYTES
from polydist._utils.jit.linking import link_function
from polydist._utils.simd import LANE_OPERATIONS


class NotInterpretedError(Exception):
    """The call must run compiled. Its arguments are unchanged."""


class _Timer(threading.local):
    deadline = 0.0
    unchecked_iterations = 0


def _select_attributes(module: ModuleType, names: str) -> dict[str, Any]:
    return {name: getattr(module, name) for name in names.split()}


def _create_timed_range(*args: int) -> range:
    """Return ``range(*args)``, or raise TimeoutError after the deadline."""
    indices = range(*args)
    _timer.unchecked_iterations += len(indices) + 1
    if _timer.unchecked_iterations > INTERPRETED_ITERATIONS_PER_CHECK:
        _timer.unchecked_iterations = 0
        if thread_time() > _timer.deadline:
            raise TimeoutError
    return indices


_timer = _Timer()
_BUILTINS = _select_attributes(builtins, "abs bool enumerate float int len max min zip")
_BUILTINS |= {"range": _create_timed_range, "__import__": __import__}  # NumPy's methods import
_MODULES = {
    math: SimpleNamespace(
        _select_attributes(
            math, "ceil copysign floor fma frexp inf isfinite isinf isnan ldexp nan pi sqrt"
        ),
        hypot=np.hypot,  # the C library's, as in compiled code; Python has its own algorithm
    ),
    np: SimpleNamespace(
        _select_attributes(np, "float64 inf int64 intp nextafter rint uint32 uint64 uintp")
    ),
}
_REORDERED_METHODS = {"dot", "mean", "prod", "std", "sum", "var"}
_REORDERED_OPERATORS = {"**", "**=", "@"}  # the compiler turns a power into multiplications


def interpret_call(function: FunctionType, args: tuple[Any, ...], timeout: float) -> Any:
    """Return ``function(*args)`` within `timeout` CPU seconds, or raise `NotInterpretedError`."""
    arrays = list(_iter_arrays(args))
    if (
        timeout <= 0
        or sum(array.nbytes for array in arrays) > MAX_INTERPRETED_BYTES
        # Compiled code widens float32 in arithmetic with a constant, and NumPy does not.
        or not all(array.dtype.kind in "biu" or array.dtype == np.float64 for array in arrays)
    ):
        raise NotInterpretedError
    linked = _build_interpreted(function)
    snapshots = [(array, array.copy()) for array in arrays if array.flags.writeable]
    _timer.deadline = thread_time() + timeout
    try:
        with np.errstate(all="ignore", over="raise"):
            return _to_python_scalars(linked(*args))
    except BaseException as error:
        for array, snapshot in snapshots:
            if array.tobytes() != snapshot.tobytes():  # never write to an input
                array[...] = snapshot
        if isinstance(error, Exception):
            raise NotInterpretedError from error
        raise


def _iter_arrays(values: tuple[Any, ...]) -> Iterator[NDArray[Any]]:
    for value in values:
        if isinstance(value, np.ndarray):
            yield value
        elif isinstance(value, tuple):
            yield from _iter_arrays(value)


def _to_python_scalars(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_to_python_scalars, value))
    return value.item() if isinstance(value, np.generic) else value


@functools.cache
def _build_interpreted(function: FunctionType) -> Callable[..., Any]:
    if hasattr(function, "get_factors") or function in LANE_OPERATIONS:
        return function
    if function in ARRAY_IMPLEMENTATIONS:
        return ARRAY_IMPLEMENTATIONS[function]
    instructions = dis.get_instructions(function)
    if (
        hasattr(function, "fastmath")
        or _REORDERED_METHODS.intersection(function.__code__.co_names)
        or any(instruction.argrepr in _REORDERED_OPERATORS for instruction in instructions)
    ):
        return _reject_call
    return link_function(function, _convert_global, __builtins__=_BUILTINS)


def _convert_global(value: Any) -> Any:
    if isinstance(value, FunctionType):
        return _build_interpreted(value)
    return _MODULES.get(value) if isinstance(value, ModuleType) else value


def _reject_call(*args: Any) -> None:
    raise NotImplementedError("The compiler determines the rounding of this function.")
