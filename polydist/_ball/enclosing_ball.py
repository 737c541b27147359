"""The entry points `enclosing_ball` and `ball_steps`."""

from collections.abc import Callable, Sequence
from numbers import Real
from typing import TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from polydist._ball.bodies import BodyBallRun, as_body_list
from polydist._ball.drivers import (
    ReferenceBallRun,
    compute_small_ball,
    create_core_set_run,
    create_kernel_qp_run,
)
from polydist._ball.methods import BallMethod
from polydist._ball.out_of_core import create_chunked_ball_run
from polydist._ball.outliers import OutlierBallRun
from polydist._ball.result import EnclosingBall
from polydist._bodies import BodyLike, ConvexHull
from polydist._bodies.base import get_input_error
from polydist._core.iteration import Run, SolverOptions
from polydist._core.trace import BallRecord
from polydist._utils.input_rounding import as_points_with_error
from polydist._utils.validation import get_column_names
from polydist.kernels import KernelLike, Precomputed
from polydist.kernels._input_error import bound_feature_error, bound_vector_input_error
from polydist.kernels._resolve import as_kernel
from polydist.kernels._solver_inputs import compute_checked_features, validate_kernel_inputs
from polydist.kernels._validation import require_psd_after_solve

type BallInput = BodyLike | Sequence[object]
"""Points, a body, a sequence of bodies, or a sequence of a kernel's inputs, such as strings."""


class BallOptions(TypedDict, total=False):
    """The solver options of `enclosing_ball`, as keyword arguments."""

    method: BallMethod
    tol: float | None
    max_iter: int | None
    start: ArrayLike | None
    callback: Callable[[BallRecord], object] | None
    random_state: int | np.random.Generator | None
    trace: bool


def enclosing_ball(
    points: BallInput,
    *,
    method: BallMethod = "auto",
    kernel: KernelLike | None = None,
    mu: float | None = None,
    tol: float | None = None,
    max_iter: int | None = None,
    start: ArrayLike | None = None,
    callback: Callable[[BallRecord], object] | None = None,
    random_state: int | np.random.Generator | None = None,
    trace: bool = False,
) -> EnclosingBall:
    """Compute the smallest ball that contains the points, with certified bounds on its radius.

    Parameters
    ----------
    points : array_like of shape (n, d), Shapely geometry, body, or list of bodies
        A Dask array or a large memory map is read in a few passes, unless `method`, `kernel`, `mu`
        or `start` is set. Bodies need ``method="auto"``.
    method : str or generator function
        ``"auto"`` is compiled, works on core sets, and is exact up to rounding. The reference
        methods run in plain NumPy: ``"badoiu_clarkson"``, ``"core_set"``, ``"yildirim"`` and
        ``"yildirim_away"`` converge to the solution, and ``"welzl"`` and ``"clarkson"`` terminate
        with it. A user-defined method is a generator function ``method(points, c)`` that yields
        centers or `polydist.algorithms.BallStep` objects.
    kernel : Kernel, callable or str, optional
        Compute the ball in this kernel's feature space. Then the result's `center` is None, and
        its `weights` define the center.
    mu : float, optional
        Allow up to ``1 / mu`` outliers: minimize r² + mu·Σ max(‖xᵢ − c‖² − r², 0). For ``mu < 1``,
        the result is a `BallWithOutliers`, and needs ``method="auto"``.
    tol : float, optional
        Accept a radius up to ``1 + tol`` times the minimum. The size of the core set then depends
        on `tol`, and not on n or d. The default is 0 for the exact methods, and 1e-3 for the
        others.
    max_iter : int, optional
        The maximum number of steps. The default is 10,000, or 100,000 for ``"welzl"``, and
        unlimited for ``"auto"``.
    start : array_like of shape (n,), optional
        Convex weights of the initial center. ``"auto"`` ignores them if the points have
        coordinates.
    callback, random_state
        As in `distance`.
    trace : bool
        Record every step in ``result.trace``.

    Returns
    -------
    EnclosingBall
        Without `mu`, it contains every point, for any `tol` and `max_iter`.

    Examples
    --------
    >>> from polydist import enclosing_ball
    >>> ball = enclosing_ball([[0, 0], [6, 0], [0, 8], [2, 2]])
    >>> ball.center.round(9), ball.lower <= 5 <= ball.radius
    (array([3., 4.]), True)
    """
    is_default = method == "auto" and kernel is None and start is None and callback is None
    is_default = is_default and mu is None and max_iter is None and not trace
    is_exact = tol is None or (isinstance(tol, Real) and tol == 0)
    if is_default and is_exact and (small_ball := compute_small_ball(points)):
        return small_ball
    options = SolverOptions(
        method=method,
        tol=tol,
        max_iter=max_iter,
        start=start,
        callback=callback,
        random_state=random_state,
        trace=trace,
    )
    return _create_run(points, kernel, mu, options).finish()


def ball_steps(
    points: BallInput,
    *,
    kernel: KernelLike | None = None,
    mu: float | None = None,
    **options: Unpack[BallOptions],
) -> Run[BallRecord, EnclosingBall]:
    """Return an iterator over the steps of `enclosing_ball`, which takes the same parameters.

    Returns
    -------
    Run
        As in `distance_steps`.

    Examples
    --------
    >>> from polydist import ball_steps
    >>> run = ball_steps([[0, 0], [6, 0], [3, 5], [2, 2]], method="core_set")
    >>> [step.core_set.tolist() for step in run]
    [[0], [0, 1], [0, 1, 2]]
    """
    return _create_run(points, kernel, mu, SolverOptions(**options, stepwise=True))


def _create_run(
    points: BallInput, kernel: KernelLike | None, mu: float | None, options: SolverOptions
) -> Run[BallRecord, EnclosingBall]:
    options.validate()
    options = options._replace(column_names=get_column_names(points))
    has_outliers = mu is not None and not (isinstance(mu, Real) and float(mu) >= 1)
    if kernel is None and (bodies := as_body_list(points)):
        if has_outliers or options.method != "auto" or options.start is not None:
            raise ValueError("mu, method and start apply to points, not to bodies. Omit them.")
        return BodyBallRun(bodies, options)
    if has_outliers and options.method != "auto":
        raise ValueError(f"mu={mu!r} needs method='auto', but method={options.method!r}.")
    if (
        kernel is None
        and not has_outliers
        and (run := create_chunked_ball_run(points, options)) is not None
    ):
        return run
    input_error = get_input_error(points)
    if type(points) is ConvexHull:
        points = points.points
    is_auto = options.method == "auto"
    if kernel is None:
        # The compiled solver checks for non-finite values in its first pass.
        create_run = create_core_set_run if is_auto else ReferenceBallRun
        coordinates, error = as_points_with_error(
            points, borrow=True, check=has_outliers or not is_auto
        )
        options = options._replace(input_error=input_error + error)
        if mu is not None and has_outliers:
            return OutlierBallRun(coordinates, mu, options)
        return create_run(coordinates, None, options)
    inputs = validate_kernel_inputs(kernel, points, "points")
    input_error += bound_vector_input_error(points, inputs)
    kernel = as_kernel(kernel, inputs)
    if not isinstance(kernel, Precomputed):
        inputs = inputs.copy()  # the result keeps the features, which can be a view of the inputs
    features = compute_checked_features(kernel, inputs, centered=True, use_jit=is_auto)
    options = options._replace(input_error=bound_feature_error(kernel, inputs, input_error))
    if not kernel.proven:
        options = options._replace(
            check_result=lambda ball: require_psd_after_solve(features, ball.weights)
        )
    if mu is not None and has_outliers:
        return OutlierBallRun(features, mu, options)
    feature_coordinates = features.get_coordinates()
    if not is_auto:
        return ReferenceBallRun(feature_coordinates, features, options)
    if feature_coordinates is None:
        return create_kernel_qp_run(features, options)
    return create_core_set_run(feature_coordinates, features, options)
