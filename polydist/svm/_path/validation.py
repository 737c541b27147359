"""Errors on held-out rows along a path, or along the path of each cross-validation fold."""

import numpy as np

from polydist._core.feature_vectors import FeatureVectors
from polydist._utils.arrays import Indices, Mask, Vector
from polydist.svm._path.error_curve import ErrorAccumulator
from polydist.svm._path.problem import PathProblem
from polydist.svm._path.record import PathRecord


def accumulate_held_out_errors(
    problem: PathProblem,
    record: PathRecord,
    held_out: FeatureVectors,
    is_positive: Mask,
    costs: Vector,
) -> ErrorAccumulator:
    """Return the errors on `held_out`. Each batch evaluates only the weights that change in it."""
    accumulator = ErrorAccumulator()
    costs = costs / costs.sum()
    if record.normals is not None and (X := held_out.get_coordinates()) is not None:
        for first, _, _, multipliers in record.batches:
            rows = slice(first, first + len(multipliers))
            inner_products = record.normals[rows] @ X.T
            lambdas = record.lambdas[rows]
            accumulator.add_segments(lambdas, multipliers, inner_products, is_positive, costs)
        return accumulator
    inner_products = problem.points.compute_kernel_sum(record.initial_weights[np.newaxis], held_out)
    for lambdas, multipliers, weights in problem.iterate_weights(record):
        changing = np.flatnonzero((weights != weights[0]).any(axis=0))
        inner_products = np.repeat(inner_products[-1:], len(weights), axis=0)
        if len(changing):
            increments = weights[:, changing] - weights[0, changing]
            inner_products += problem.points.take(changing).compute_kernel_sum(increments, held_out)
        accumulator.add_segments(lambdas, multipliers, inner_products, is_positive, costs)
    return accumulator


def accumulate_fold_errors(
    problem: PathProblem,
    folds: list[tuple[Indices, Indices]],
    sample_weight: Vector | None,
    max_C: float,
) -> tuple[ErrorAccumulator, float]:
    """Compute each fold's path. Return the mean errors, and the largest C that all paths cover."""
    row_count = problem.row_count
    row_costs = np.ones(row_count) if sample_weight is None else sample_weight
    row_weights = problem.scatter_to_rows(problem.max_weights)
    accumulator = ErrorAccumulator()
    gram = problem.factorize_gram()
    max_C = min(max_C, problem.max_C)
    for fold_index, fold in enumerate(folds):
        train_counts, test_counts = (
            np.bincount(np.arange(row_count)[rows], minlength=row_count) for rows in fold
        )
        max_weights = problem.sum_by_point(row_weights * train_counts)
        costs = problem.sum_by_point(row_costs * test_counts)
        if len(np.unique(problem.signs[max_weights > 0])) < 2 or not costs.any():
            raise ValueError(
                f"Fold {fold_index} has no weight on one of its training classes, or on its test "
                "rows. Use fewer folds, or stratified ones."
            )
        held_out = np.flatnonzero(costs)
        is_positive = problem.signs[held_out] > 0
        normalized_costs = costs[held_out] / (costs.sum() * len(folds))
        accumulator.start_path()
        for batch in problem.iterate_path(gram, max_weights, max_C):
            lambdas, multipliers, *_ = batch.breakpoints
            for rows in batch.iterate_slices():
                inner_products = batch.expand_inner_products(rows, held_out)
                accumulator.add_segments(
                    lambdas[rows], multipliers[rows], inner_products, is_positive, normalized_costs
                )
        if lambdas[-1]:
            max_C = min(max_C, 1 / float(lambdas[-1]))
            subject = f"The path of fold {fold_index}"
            problem.warn_if_truncated(subject, batch.end, max_C, stacklevel=4)
    return accumulator, max_C
