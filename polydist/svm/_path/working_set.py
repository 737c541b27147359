"""A problem on the points near the margin, which equals the full problem over a range of λ.

Every other point has a fixed weight, at one of its bounds. Those of one class enter the objective
only through their weighted mean, so two *aggregate points* replace them all. The two problems have
the same solution and the same duality gap as long as no fixed point crosses the margin.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polydist._utils.arrays import Indices, Matrix, Points, Vector
from polydist._utils.cost_model import MAX_PATH_BLOCK_ENTRIES

AGGREGATE_SIGNS = np.array([1.0, -1.0])
"""The labels of the aggregate points, which follow the points of the working set."""

_ROUNDING_RTOL = 1e-12  # far above the rounding error of a decision value


class WorkingSet(NamedTuple):
    """The relation between the points of the full problem and of the reduced one."""

    indices: Indices
    """The sorted points whose weights can change."""
    start_weights: Vector
    """The weights of all points, at the first breakpoint of the reduced problem."""
    coordinates: Points
    norms: Vector
    column_factors: Vector
    """These three fields are those of the `FactoredGram` of all points."""


class DecisionValues:
    """The values h − θ of all points at the breakpoints of a reduced problem, computed on demand.

    Attributes
    ----------
    lower, upper : ndarray of shape (n_points,)
        Bounds on each point's decision value (h − θ)/λ at all breakpoints. They cost O(nd), for any
        number of breakpoints.
    """

    def __init__(
        self, working_set: WorkingSet, lambdas: Vector, multipliers: Vector, normals: Matrix
    ) -> None:
        self._coordinates = working_set.coordinates
        self._normals = normals
        self._multipliers = multipliers
        # Each hyperplane is a point on the chord from the first to the last one, plus a residual.
        planes = np.column_stack([self._normals, multipliers]) / lambdas[:, np.newaxis]
        offsets = planes - planes[0]
        chord = offsets[-1]
        factors = working_set.column_factors
        direction = chord[:-1] * factors**2
        fractions = np.clip(offsets[:, :-1] @ direction / (chord[:-1] @ direction or 1.0), 0, 1)
        residuals = np.abs(offsets - np.outer(fractions, chord)) + _ROUNDING_RTOL * np.abs(planes)
        radii = np.linalg.norm(residuals[:, :-1] * factors, axis=1).max() * working_set.norms
        radii += residuals[:, -1].max()
        first, last = (self._coordinates @ plane[:-1] - plane[-1] for plane in planes[[0, -1]])
        self.lower: Vector = np.minimum(first, last) - radii
        self.upper: Vector = np.maximum(first, last) + radii

    def iterate_blocks(self, indices: Indices) -> Iterator[tuple[Indices, Matrix]]:
        """Yield parts of `indices`, and their h − θ with a row for each breakpoint."""
        block_size = MAX_PATH_BLOCK_ENTRIES // len(self._normals) + 1
        for start in range(0, len(indices), block_size):
            block = indices[start : start + block_size]
            yield block, self._normals @ self._coordinates[block].T - self._multipliers[:, None]

    def sum_errors(self, signs: Vector, costs: Vector) -> Vector:
        """Return the summed `costs` of the misclassified points at each breakpoint."""
        is_positive = signs > 0
        is_constant = (self.lower > 0) | (self.upper < 0)
        constant_part = (is_constant & ((self.lower > 0) != is_positive)) @ costs
        errors = np.full(len(self._normals), constant_part)
        for block, values in self.iterate_blocks(np.flatnonzero(~is_constant)):
            errors += ((values >= 0) != is_positive[block]) @ costs[block]
        return errors
