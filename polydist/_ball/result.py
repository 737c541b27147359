"""The result of `enclosing_ball`."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from polydist._bodies import Ball
from polydist._core.certificates import RadiusBounds, bound_radius, widen_bounds
from polydist._core.iteration import Termination
from polydist._core.results import Status, add_rounding_note, describe_run
from polydist._core.trace import BallRecord, Trace
from polydist._utils.arrays import Indices, Vector, freeze_array
from polydist._utils.borrowed import BorrowedField, compute_checksum
from polydist._utils.notebook import NotebookDisplay, import_plot_api, is_small_planar_array
from polydist._utils.out_of_core import scatter_chunked_weights

_CHECKSUM_SAMPLE_SIZE = 256  # entries


@dataclass(frozen=True, eq=False, repr=False, init=False)
class EnclosingBall(Ball, NotebookDisplay):
    """A ball that contains a set of points, with bounds on the minimum radius. It is a `Ball`.

    Attributes
    ----------
    center : ndarray of shape (d,)
        None under a kernel.
    radius : float
        Equal to `upper`. It bounds every point's distance from `center`, including rounding error.
    lower, upper : float
        ``lower <= minimum radius <= upper``, for any `status`.
    core_set : ndarray of int
        Sorted indices of points whose own smallest ball has a radius of at least `lower`.
    weights : ndarray of shape (n,)
        Convex weights, zero outside the core set: ``center = weights @ points``.
    status : {"converged", "max_iter", "stalled", "stopped"}
        Why the run ended.
    n_iter : int
        The number of steps; for ``method="auto"``, of rounds.
    method : str
    trace : Trace or None
        Every step, if ``trace=True`` was given.
    points : ndarray of shape (n, d)
        The input; under a kernel, its `FeatureVectors`.
    note : str
        Additional information about the run, such as the number of passes over a Dask array.
    column_names : tuple of str or None
        The column names of the input, if it was a data frame.
    bodies : tuple or None
        The input, if it was bodies. `core_set` and `weights` then refer to them, and `points` has
        one point of each.

    Examples
    --------
    >>> from polydist import enclosing_ball
    >>> ball = enclosing_ball([[-3, 0], [0, 1], [3, 0]])
    >>> ball.core_set, ball.weights, ball.contains([0, 3])
    (array([0, 2]), array([0.5, 0. , 0.5]), True)
    """

    center: Vector
    radius: float
    lower: float
    status: Status
    n_iter: int
    method: str
    trace: Trace[BallRecord] | None
    points: Any
    if not TYPE_CHECKING:
        points = BorrowedField()
    note: str
    _support_indices: Indices
    _support_weights: Vector
    column_names: tuple[str, ...] | None = None
    bodies: tuple[object, ...] | None = None

    @classmethod
    def from_certificate(
        cls,
        points: object,
        center: Vector | None,
        bounds: RadiusBounds,
        indices: Indices,
        weights: Vector,
        termination: Termination,
    ) -> Self:
        """Build the result for a center with convex `weights` on the points at `indices`."""
        is_converged = bounds.is_within_tolerance(termination.tol)
        ball = object.__new__(cls)
        fields = {
            "center": center,
            "radius": bounds.upper,
            "lower": bounds.lower,
            "status": "converged" if is_converged else termination.status,
            "n_iter": termination.n_iter,
            "method": termination.method,
            "trace": termination.trace,
            "points": points,
            "note": termination.note,
            "_support_indices": indices,
            "_support_weights": weights,
        }
        object.__setattr__(ball, "__dict__", fields)  # the dataclass is frozen
        if center is not None and isinstance(points, np.ndarray) and points.base is not None:
            fields["_checksum"] = ball._compute_sample_checksum()
        return ball

    def _compute_sample_checksum(self) -> int:
        """Hash the core set and a sample. Hashing every row would slow the solve by a quarter."""
        points = vars(self)["points"]
        sample = points[:: 1 + points.size // _CHECKSUM_SAMPLE_SIZE]
        return compute_checksum(np.concatenate([sample, points[self._support_indices]]))

    def _is_input_modified(self) -> bool:
        """Return whether the sample has changed, or the ball is no longer that of its points."""
        if (checksum := vars(self).get("_checksum")) is None:
            return False
        if checksum != self._compute_sample_checksum():
            return True
        bounds = bound_radius(
            vars(self)["points"], self.center, self._support_indices, self._support_weights
        )
        return not bounds.upper <= self.radius + 2 * bounds.error_bound

    def _widen_bounds(self, error: float) -> Self:
        lower, radius = widen_bounds(self.lower, self.radius, error)
        vars(self).update(lower=lower, radius=radius, note=add_rounding_note(self.note))
        return self

    @property
    def ambient_dim(self) -> int:
        """The number of coordinates."""
        if self.center is None:
            raise ValueError(
                "A ball in feature space has no coordinates. To test new inputs against it, fit "
                "SVDD(C=1, kernel=kernel)."
            )
        return len(self.center)

    @property
    def upper(self) -> float:
        """The radius, which is an upper bound on the minimum radius."""
        return self.radius

    @property
    def converged(self) -> bool:
        """Whether the bounds agree within the requested tolerance."""
        return self.status == "converged"

    @cached_property
    def core_set(self) -> Indices:
        """The sorted indices of the points that determine `center` and `lower`."""
        return freeze_array(np.unique(self._support_indices))

    @cached_property
    def weights(self) -> Vector:
        """Convex weights on the input rows."""
        weights: Vector = scatter_chunked_weights(
            vars(self)["points"], self._support_indices, self._support_weights
        )
        return weights

    _display_attributes = "center radius lower core_set status method n_iter"

    def _create_preview(self) -> Any:
        return import_plot_api().ball(self) if is_small_planar_array(vars(self)["points"]) else None

    def __repr__(self) -> str:
        run_summary = describe_run(self.method, self.status, self.n_iter, self.note)
        return (
            f"EnclosingBall(radius {self.radius:.10g}, bounds [{self.lower!r}, {self.upper!r}], "
            f"core set of {len(self.core_set)}, {run_summary})"
        )
