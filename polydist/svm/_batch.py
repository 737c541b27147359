"""The soft-margin problems of many pairs of classes, solved and certified in a few compiled calls.

The pairs share one source of kernel values. The result of a pair depends neither on the other pairs
of its call nor on the thread count. A pair that is too large, or that is not certified within its
cost limit, is left to the general solvers.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, batched
from queue import LifoQueue
from typing import NamedTuple, Protocol

import numpy as np

from polydist._core.feature_vectors import FeatureVectors
from polydist._qp.small_solver import (
    MAX_NEWTON_SIZE,
    SMO_COST,
    SmallQPWorkspace,
    create_small_qp_workspace,
)
from polydist._qp.solve import QPOptions
from polydist._utils.arrays import Indices, Matrix, Vector
from polydist._utils.cost_model import (
    BATCHED_KERNEL_NS_PER_GRAM_ENTRY,
    BATCHED_LINEAR_NS_PER_GRAM_ENTRY,
    BATCHED_PAIR_OVERHEAD_NS,
    LOADED_KERNEL_ROW_FRACTION,
    MAX_BATCHED_KERNEL_BINARY_SIZE,
    MAX_BATCHED_KERNEL_PAIR_SIZE,
    MAX_BATCHED_LINEAR_BINARY_SIZE,
    MAX_BATCHED_LINEAR_PAIR_SIZE,
    MAX_BATCHED_PAIR_GRAM_NS,
    PAIR_BATCH_NS,
)
from polydist._utils.parallel import create_thread_pool
from polydist.kernels._cache import MAX_DENSE_GRAM_SIZE
from polydist.kernels._row_cache import (
    KernelRowCache,
    KernelRowPlan,
    create_row_cache,
    create_row_source,
    select_row_plan,
)
from polydist.kernels._vector.mixed_scale import MixedScaleFeatures
from polydist.svm._base import FitResult
from polydist.svm._batch_solver import (
    SUMMARY_SIZE,
    VECTOR_COUNT,
    ClassTable,
    PairOutput,
    PairSettings,
    pad_pair_size,
    solve_pairs,
)
from polydist.svm._expansion import FittedFunction
from polydist.svm._one_vs_one import BinaryModel

_MIN_GAP_LIMIT = 1e-11  # a smaller `tol` is below the allowance for rounding errors
_MAX_EXACT_GAP = 1e-8  # of a solution that is optimal up to rounding, which a large C amplifies


class _Workspace(NamedTuple):
    """The buffers of one thread."""

    cache: KernelRowCache
    solver: SmallQPWorkspace
    vectors: Matrix


class SolverRunner(Protocol):
    """`KernelEstimator._run_solvers`, which provides threads, cancellation and a progress bar."""

    def __call__[T](
        self, solvers: Sequence[Callable[[QPOptions], T]], *, parallel: bool = False
    ) -> list[T]: ...


def fit_class_pairs(
    points: FeatureVectors,
    class_rows: list[Indices],
    sample_weight: Vector,
    class_pairs: list[tuple[int, int]],
    options: QPOptions,
    run_solvers: SolverRunner,
    *,
    C: float = 1.0,
    nu: float = 0.0,
) -> list[BinaryModel | None]:
    """Return each pair's model for either `C` or `nu`, or None if it needs a general solver."""
    models: list[BinaryModel | None] = [None] * len(class_pairs)
    class_sizes = [len(rows) for rows in class_rows]
    sizes = [pad_pair_size(class_sizes[i] + class_sizes[j]) for i, j in class_pairs]
    plan, selected = _select_pairs(points, sizes, options.cache_bytes)
    if plan is None or not selected:
        return models

    class_starts = np.array([0, *accumulate(class_sizes)])
    table = ClassTable(np.concatenate(class_rows), class_starts, sample_weight)
    max_gap, precision = max(options.tol, _MIN_GAP_LIMIT), float(points.precision)
    normal_size = 0
    settings = PairSettings(
        C, nu, options.tol, max_gap, precision, BATCHED_KERNEL_NS_PER_GRAM_ENTRY
    )
    if (X := points.get_coordinates()) is not None:  # solved up to rounding, as by `linear_solver`
        normal_size = X.shape[1]
        max_gap = min(max_gap, _MAX_EXACT_GAP)
        settings = PairSettings(C, nu, 0.0, max_gap, precision, BATCHED_LINEAR_NS_PER_GRAM_ENTRY)

    max_size = max(sizes[index] for index in selected)
    pair_cost = (
        BATCHED_PAIR_OVERHEAD_NS + LOADED_KERNEL_ROW_FRACTION * plan.value_cost * max_size**2
    )
    batches = list(batched(selected, math.ceil(PAIR_BATCH_NS / pair_cost), strict=False))
    # After a threaded product, the idle threads of BLAS would compete with those of the batches.
    with create_thread_pool(len(batches) > 1):
        source = create_row_source(points, plan)
    # A thread waits for a workspace if `cache_bytes` does not allow one for each. None stands for
    # a workspace that is not allocated yet.
    workspaces: LifoQueue[_Workspace | None] = LifoQueue()
    max_workspace_count = (options.cache_bytes - plan.byte_count) // _count_bytes(plan, max_size)
    for _ in range(int(min(max_workspace_count, len(batches)))):
        workspaces.put(None)

    def fit_batch(indices: tuple[int, ...], batch_options: QPOptions) -> None:
        pairs = np.array([class_pairs[index] for index in indices], np.intp)
        output = _create_output(len(indices), max_size, normal_size)
        workspace = workspaces.get()
        try:
            workspace = workspace or _create_workspace(plan, max_size)
            workspace.solver.counters[SMO_COST] = 0.0
            index = support_count = 0
            while index < len(pairs):
                if batch_options.progress:  # raises if another thread was interrupted
                    batch_options.progress(1.0)
                index, support_count = solve_pairs(
                    source, table, settings, pairs, index, support_count, *workspace, output
                )
        finally:
            workspaces.put(workspace)
        for index, model in zip(indices, _build_models(output, support_count), strict=True):
            if model and (options.max_iter is None or model.fit.n_iter <= options.max_iter):
                models[index] = model

    run_solvers([partial(fit_batch, indices) for indices in batches], parallel=len(batches) > 1)
    return models


def _count_bytes(plan: KernelRowPlan, size: int) -> int:
    """Return the memory of a workspace for pairs of `size` points."""
    return 8 * (size * (size + plan.feature_count + 32) + min(size, MAX_NEWTON_SIZE) ** 2)


def _select_pairs(
    points: FeatureVectors, sizes: list[int], cache_bytes: float
) -> tuple[KernelRowPlan | None, list[int]]:
    """Return the source of kernel rows, and the indices of the pairs that are small enough."""
    is_binary = len(sizes) == 1
    max_size = MAX_BATCHED_KERNEL_BINARY_SIZE if is_binary else MAX_BATCHED_KERNEL_PAIR_SIZE
    if points.get_coordinates() is not None:
        max_size = MAX_BATCHED_LINEAR_BINARY_SIZE if is_binary else MAX_BATCHED_LINEAR_PAIR_SIZE
    small_sizes = [size for size in sizes if size <= max_size]
    if not small_sizes or isinstance(points, MixedScaleFeatures):  # whose Gram matrix is inaccurate
        return None, []
    # A large Gram matrix pays off only if several pairs share it.
    is_shared = not is_binary and len(small_sizes) == len(sizes)
    plan = select_row_plan(
        points,
        small_sizes,
        cache_bytes - 8 * max(small_sizes) ** 2,
        allow_gram=is_shared or len(points) <= MAX_DENSE_GRAM_SIZE,
    )
    if plan is None:
        return None, []
    feasible_sizes = {
        size
        for size in set(small_sizes)
        if size**2 * plan.value_cost <= MAX_BATCHED_PAIR_GRAM_NS
        and plan.byte_count + _count_bytes(plan, size) <= cache_bytes
    }
    return plan, [index for index, size in enumerate(sizes) if size in feasible_sizes]


def _create_workspace(plan: KernelRowPlan, max_size: int) -> _Workspace:
    cache = create_row_cache(plan.feature_count, max_size)
    return _Workspace(
        cache, create_small_qp_workspace(max_size), np.empty((VECTOR_COUNT, max_size))
    )


def _create_output(pair_count: int, max_size: int, normal_size: int) -> PairOutput:
    return PairOutput(
        np.empty(pair_count * max_size, np.intp),
        np.empty(pair_count * max_size),
        np.zeros((pair_count, normal_size)),
        np.zeros((pair_count, SUMMARY_SIZE)),
    )


def _build_models(output: PairOutput, support_count: int) -> list[BinaryModel | None]:
    rows, weights = output.rows[:support_count].copy(), output.weights[:support_count].copy()
    normals = output.normals if output.normals.size else [None] * len(output.normals)
    models: list[BinaryModel | None] = []
    start = 0
    for w, summary in zip(normals, output.summaries.tolist(), strict=True):
        end, step_count, intercept, gap, margin, C, mu, nu, lower, value, upper = summary
        if not (stop := int(end)):
            models.append(None)
            continue
        function = FittedFunction(rows[start:stop], weights[start:stop], w, intercept)
        fit = FitResult(function, gap, int(step_count), "converged")
        models.append(BinaryModel(fit, margin, C, mu, nu, (lower, value, upper)))
        start = stop
    return models
