"""The quadratic programs of the C-SVM and of the distance between two hulls."""

import numpy as np

from polydist._qp.problem import QuadraticProgram
from polydist._qp.weights import create_initial_weights
from polydist._utils.arrays import Vector


def build_soft_margin_qp(sample_weight: Vector, positive_count: int, C: float) -> QuadraticProgram:
    """Return the dual of the C-SVM. The first `positive_count` points have the label y = 1.

    It minimizes ½βᵀKβ − yᵀβ subject to Σβ = 0 and 0 <= yᵢβᵢ <= C·sample_weightᵢ.
    """
    sample_count = len(sample_weight)
    y, lower, upper, initial_weights = np.zeros((4, sample_count))
    positive = slice(0, positive_count)
    negative = slice(positive_count, sample_count)
    y[positive] = 1.0
    y[negative] = -1.0
    np.multiply(sample_weight[positive], C, out=upper[positive])
    np.multiply(sample_weight[negative], -C, out=lower[negative])
    return QuadraticProgram(np.arange(sample_count), y, lower, upper, initial_weights, sample_count)


def build_distance_qp(
    point_count: int,
    split: int,
    max_weights: tuple[float | Vector, float | Vector],
    initial_weights: Vector | None = None,
) -> QuadraticProgram:
    """Return the quadratic program that minimizes the squared distance over the signed weights."""
    has_two_sets = split < point_count
    bounds = np.empty(point_count)
    bounds[:split] = max_weights[0]
    bounds[split:] = max_weights[1] if has_two_sets else 0.0
    # A bound of 1 is redundant. Raising it makes a single weight of 1 a free variable.
    bounds[bounds >= 1] = 2.0
    blocks = [bounds[:split], -bounds[split:]] if has_two_sets else [bounds]
    if initial_weights is None:
        initial_weights = np.concatenate(
            [np.sign(block) * create_initial_weights(np.abs(block), 1.0) for block in blocks]
        )
    signed_bounds = np.concatenate(blocks)
    return QuadraticProgram(
        point_indices=np.arange(point_count),
        linear=np.zeros(point_count),
        lower=np.minimum(signed_bounds, 0.0),
        upper=np.maximum(signed_bounds, 0.0),
        initial_weights=initial_weights,
        split=split,
        violation_scale=0.0,
    )
