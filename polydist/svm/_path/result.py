"""The result of `solution_path`: its breakpoints, events, models and error curves."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike
lazy import pandas as pd
lazy from sklearn.model_selection import BaseCrossValidator, BaseShuffleSplit, check_cv

from polydist._utils.arrays import Indices, Mask, Matrix, Vector
from polydist._utils.notebook import (
    MAX_PREVIEW_POINTS,
    NotebookDisplay,
    format_data_frame,
    import_plot_api,
)
from polydist.kernels._base import KernelInput
from polydist.svm._hull_svc import HullSVC
from polydist.svm._path.breakpoints import PathEnd
from polydist.svm._path.error_curve import ErrorAccumulator, ErrorCurve
from polydist.svm._path.locate import END_DESCRIPTIONS, find_lambda
from polydist.svm._path.problem import PathProblem
from polydist.svm._path.record import PathRecord
from polydist.svm._path.validation import accumulate_fold_errors, accumulate_held_out_errors
from polydist.svm._svc import SVC
from polydist.svm._validation import validate_sample_weight, validate_X, validate_y

type CrossValidatorLike = (
    int | BaseCrossValidator | BaseShuffleSplit | Iterable[tuple[ArrayLike, ArrayLike]]
)
type MarginStatus = Literal["outside", "margin", "inside"]

_STATUS_NAMES: tuple[MarginStatus, ...] = "outside", "margin", "inside"


class Event(NamedTuple):
    """A change in the status of a training row at a breakpoint.

    Attributes
    ----------
    breakpoint : int
        An index into ``path.Cs``.
    row : int
        An index into the training data.
    before, after : {"inside", "margin", "outside"}
        A row inside the margin has its maximum weight, a row on the margin has a free weight, and
        a row outside the margin has weight 0.

    Examples
    --------
    >>> from polydist.svm import solution_path
    >>> solution_path([[0], [2]], [0, 1], kernel="linear").events[0]
    Event(breakpoint=0, row=0, before='inside', after='margin')
    """

    breakpoint: int
    row: int
    before: MarginStatus
    after: MarginStatus


class PathInput(NamedTuple):
    """Copies of the arguments of `solution_path`."""

    template: SVC
    """An unfitted estimator that holds the parameters, the feature names and the classes."""
    X: Any
    y: Any
    sample_weight: Vector | None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SolutionPath(NotebookDisplay):
    """The SVM at every C and every mu, as returned by `solution_path`.

    Its arrays have one entry for each breakpoint, in order of increasing C.

    Examples
    --------
    >>> from polydist.svm import solution_path
    >>> path = solution_path([[1], [4], [5], [-1], [-2], [-3]], [1, 1, 1, 0, 0, 0], kernel="linear")
    >>> path.lambdas.round(9), path.end
    (array([64., 32., 24.,  6.,  2.]), 'separated')
    >>> path.at(mu=0.75).distance_.points
    (array([1.75]), array([-1.25]))
    """

    _input: PathInput
    _problem: PathProblem
    _record: PathRecord

    @property
    def _indices(self) -> Indices:
        """The entries of the record that are public breakpoints: on an exact path, its events."""
        if self.tol:
            return np.flatnonzero(self._record.lambdas)[1:]
        return np.unique(self._record.events.breakpoints).astype(np.intp)

    @property
    def lambdas(self) -> Vector:
        """The breakpoints in λ = 1/C."""
        return self._record.lambdas[self._indices]

    @property
    def Cs(self) -> Vector:
        """The breakpoints in C."""
        return 1 / self.lambdas

    @property
    def mus(self) -> Vector:
        """The breakpoints in mu. If mu is constant on a segment, it appears at both ends."""
        return np.maximum.accumulate(2 / self._record.l1_norms[self._indices])

    @property
    def weights(self) -> Matrix:
        """The signed dual weights yᵢαᵢ, of shape (n_breakpoints, n). Recomputed on each access.

        Multiplied by ``mus / Cs``, they are the signed convex weights of the closest pair.
        """
        return self.weights_of(slice(None))

    def weights_of(self, rows: int | slice | Sequence[int] | Indices | Mask) -> Matrix:
        """Return ``weights[:, rows]``, without storing the other columns."""
        indices = self._indices
        blocks = []
        first = 0
        for lambdas, _, weights in self._problem.iterate_weights(self._record):
            selected = indices[(indices > first) & (indices < first + len(lambdas))]
            blocks.append(self._problem.scatter_to_rows(weights[selected - first])[:, rows])
            first += len(lambdas) - 1
        return np.asarray((np.concatenate(blocks).T * self.Cs).T)

    @property
    def caps(self) -> Vector:
        """The signed bound on each row's weight, in units of C or mu: y·sample·class weight."""
        return self._problem.scatter_to_rows(self._problem.signs * self._problem.max_weights)

    @property
    def intercepts(self) -> Vector:
        """The b of the decision function Σ weightᵢ·K(xᵢ, x) + b."""
        return self._record.scaled_intercepts[self._indices] * self.Cs

    @property
    def margins(self) -> Vector:
        """The distance 1/‖w‖ from the decision boundary to the hyperplanes f = ±1."""
        squared_norms = np.maximum(self._record.squared_norms[self._indices], 0.0)
        with np.errstate(divide="ignore"):
            return self.lambdas / np.sqrt(squared_norms)

    @property
    def distances(self) -> Vector:
        """The distance between the two reduced hulls."""
        return self.mus * self.lambdas / self.margins

    @property
    def training_errors(self) -> Vector:
        """The summed sample weight of the misclassified training rows."""
        return self._record.training_errors[self._indices]

    @property
    def gaps(self) -> Vector:
        """A bound on the relative duality gap on each segment. Segment k ends at breakpoint k."""
        gaps = self._record.gaps
        indices = self._indices
        return np.maximum.reduceat(gaps, np.append(0, indices[indices < len(gaps)]))

    @property
    def events(self) -> list[Event]:
        """All status changes of the training rows, in order. A breakpoint can have several."""
        problem = self._problem
        order = np.argsort(problem.point_of_row, kind="stable")
        group_starts = np.flatnonzero(np.diff(problem.point_of_row[order])) + 1
        rows_of_point = np.split(problem.rows[order], group_starts)
        changes = self._record.events
        changes = changes._replace(breakpoints=self._indices.searchsorted(changes.breakpoints))
        return sorted(
            Event(breakpoint=k, row=row, before=_STATUS_NAMES[before], after=_STATUS_NAMES[after])
            for k, point, before, after in np.array(changes).T.tolist()
            for row in rows_of_point[point].tolist()
        )

    @property
    def end(self) -> PathEnd:
        """Why the path ends: "separated", "touching", "max_C", "max_pieces" or "rounding"."""
        return self._record.end

    @property
    def max_C(self) -> float:
        """The largest C that the path covers. It is infinite for "separated" and "touching"."""
        return self._record.max_C

    @property
    def min_mu(self) -> float:
        """The mu at which the reduced hull of the smaller class is its mean."""
        return self._record.min_mu

    @property
    def max_mu(self) -> float:
        """The mu at `max_C`: where the hulls touch, or infinity if the classes are separated."""
        return self._record.max_mu

    @property
    def tol(self) -> float | None:
        """The requested bound on the relative gap of an approximate path, or None."""
        return self._problem.tol or None

    @property
    def ridge(self) -> float:
        """The constant added to the diagonal of a Gram matrix that was indefinite by rounding."""
        return self._problem.ridge

    @property
    def classes(self) -> np.ndarray:
        """The two labels. The second one has the positive weights."""
        return self._input.template.classes_.copy()

    @property
    def training_data(self) -> tuple[KernelInput, np.ndarray]:
        """The X and y on which the path was computed."""
        return self._input.X, self._input.y

    def __repr__(self) -> str:
        Cs = self.Cs
        if not len(Cs) and self.end == "touching":
            return "SolutionPath(no breakpoint: the reduced hulls touch at the least mu, so w = 0)"
        if len(Cs) > 1:
            summary = f"{len(Cs):,} breakpoints from C={Cs[0]:.4g} to {Cs[-1]:.4g}"
        else:
            summary = f"1 breakpoint at C={Cs[0]:.4g}" if len(Cs) else "0 breakpoints"
        if self.tol:
            summary += f", tol={self.tol:g}"
        return f"SolutionPath({summary}, {END_DESCRIPTIONS[self.end]})"

    @property
    def _has_preview(self) -> bool:
        return max(len(self._input.y), len(self._indices)) <= MAX_PREVIEW_POINTS

    def _format_display_table(self) -> str:
        if self._has_preview:
            return format_data_frame(self.to_frame())
        return format_data_frame(pd.DataFrame({"C": self.Cs, "mu": self.mus}))

    def _create_preview(self) -> object:
        return import_plot_api().path(self) if self._has_preview else None

    def to_frame(self) -> pd.DataFrame:
        """Return a DataFrame with a row for each breakpoint."""
        entering: list[list[int]] = [[] for _ in self._indices]
        leaving: list[list[int]] = [[] for _ in self._indices]
        for event in self.events:
            (entering if event.after == "margin" else leaving)[event.breakpoint].append(event.row)
        return pd.DataFrame(
            {
                "C": self.Cs,
                "mu": self.mus,
                "intercept": self.intercepts,
                "margin": self.margins,
                "distance": self.distances,
                "training_error": self.training_errors,
                "entering": entering,
                "leaving": leaving,
            }
        )

    def weights_at(self, *, C: float | None = None, mu: float | None = None) -> Vector:
        """Return the signed weights of all rows: yᵢαᵢ at `C`, or the closest pair's at `mu`."""
        problem = self._problem
        lambda_ = find_lambda(self._record, C, mu)
        weights = self._record.compute_weights(lambda_, problem.points, problem.ridge)
        if C is None:
            return problem.scatter_to_rows(weights) * (2 / float(np.abs(weights).sum()))
        return problem.scatter_to_rows(weights) * (C if math.isfinite(C) else 1 / lambda_)

    @overload
    def at(self, *, C: float) -> SVC: ...

    @overload
    def at(self, *, C: float | None = None, mu: float | None = None) -> SVC | HullSVC: ...

    def at(self, *, C: float | None = None, mu: float | None = None) -> SVC | HullSVC:
        """Return the fitted estimator at one `C` or one `mu`, without solving again.

        It is an `SVC` for `C` and a `HullSVC` for `mu`. An approximate path bounds the gap of the
        C-SVM, so for `mu` it returns the `SVC` whose ``mu_`` is `mu`. If the ranges of explicit
        features differ widely, the estimator does solve again.
        """
        if mu is not None and self.tol:
            return self.at(C=1 / find_lambda(self._record, C, mu))
        weights = self.weights_at(C=C, mu=mu)
        template, X, y, sample_weight = self._input
        names = "kernel", "degree", "gamma", "coef0", "class_weight"
        parameters = {name: getattr(template, name) for name in names}
        if mu is not None:
            estimator: SVC | HullSVC = HullSVC(mu, **parameters)
        else:
            assert C is not None
            estimator = SVC(C=C, tol=self.tol or template.tol, **parameters)
        if self._record.normals is not None:  # the weights do not determine w to enough digits
            return estimator.fit(X, y, sample_weight)
        return estimator.fit_from_weights(X, y, weights, sample_weight)

    def validate(
        self, X: KernelInput, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> ErrorCurve:
        """Return the exact error on held-out rows as a step function of C, with the best model."""
        template = self._input.template
        held_out = self._problem.points.transform(validate_X(template, X, reset=False))
        labels = validate_y(template, y, len(held_out), labels=True)
        if not np.isin(labels, self.classes).all():
            raise ValueError(f"y has labels other than {self.classes.tolist()}. Drop those rows.")
        costs = validate_sample_weight(sample_weight, len(held_out))
        accumulator = accumulate_held_out_errors(
            self._problem,
            self._record,
            held_out,
            is_positive=labels == self.classes[1],
            costs=np.ones(len(held_out)) if costs is None else costs,
        )
        return self._build_error_curve(accumulator, self.max_C)

    def cross_validate(
        self, cv: CrossValidatorLike = 5, groups: ArrayLike | None = None
    ) -> ErrorCurve:
        """Return the exact cross-validated error as a step function of C, with the best model.

        `cv` and `groups` are as in scikit-learn, and the error is the mean over the folds. Every
        fold uses the kernel parameters and the class weights that were computed from all rows.
        """
        _, X, y, sample_weight = self._input
        folds = list(check_cv(cv, y, classifier=True).split(X, y, groups))
        if not folds:
            raise ValueError("cv gives no folds. Pass a number of folds, or a splitter.")
        with self._problem.limit_blas_threads():
            accumulator, max_C = accumulate_fold_errors(
                self._problem, folds, sample_weight, self.max_C
            )
            return self._build_error_curve(accumulator, max_C)

    def _build_error_curve(self, accumulator: ErrorAccumulator, max_C: float) -> ErrorCurve:
        return accumulator.build_curve(
            max_C=min(max_C, self._problem.max_C),
            default_C=float(self.Cs[-1]) if len(self._indices) else 1.0,
            get_model=lambda C: self.at(C=C),
        )
