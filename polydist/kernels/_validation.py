"""Tests of a Gram matrix for symmetry and positive semidefiniteness."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.linalg import eigh, qr
lazy from scipy.linalg.blas import dnrm2
lazy from scipy.linalg.lapack import spotrf

from polydist._core.feature_vectors import FeatureVectors
from polydist._utils.arrays import Matrix, Vector, freeze_array
from polydist._utils.cost_model import MAX_CHOLESKY_PSD_CHECK_SIZE, SINGLE_THREADED_PSD_CHECK_SIZES
from polydist._utils.parallel import create_thread_pool
from polydist._utils.validation import as_points
from polydist.kernels._base import KernelFunction, KernelInput

MAX_CHECKED_INPUTS = 20_000
"""The largest number of inputs that `check_kernel` accepts."""

PSD_CHECK_SAMPLE_SIZE = 1000
"""The largest number of inputs that `require_psd_kernel` tests."""

_ENTRY_RTOL = 1e-6  # relative to the largest entry: several rounding errors in float32
_MAX_DECIMAL_UNIT = 1e-3  # relative to the largest entry. Coarser entries are taken to be exact

_LANCZOS_BLOCK_SIZE = 16
_LANCZOS_STEP_COUNT = 8
_MAX_STORED_GRAM_SIZE = 5000  # above this, each Lanczos step evaluates the kernel again


@dataclass(frozen=True, eq=False, repr=False)
class KernelReport:
    """The result of `check_kernel`. Its truth value is `is_kernel`.

    Attributes
    ----------
    is_kernel : bool
        Whether the matrix is symmetric and positive semidefinite, up to the rounding of its
        entries to float32 or to the decimal digits that they have.
    symmetric : bool
        Whether `asymmetry` is within rounding errors.
    asymmetry : float
        The maximum of ``abs(K[i, j] - K[j, i])``.
    least_eigenvalue : float
        The smallest eigenvalue of ``(K + K.T) / 2``.
    witness : ndarray or None
        If `least_eigenvalue` is negative beyond rounding errors, a unit vector v with
        ``v @ K @ v == least_eigenvalue``: a linear combination of the inputs whose squared norm
        would be negative.

    Examples
    --------
    >>> from polydist.kernels import check_kernel
    >>> check_kernel([[2, 1], [1, 2]])
    KernelReport(a kernel: symmetric, least eigenvalue 1)
    """

    is_kernel: bool
    symmetric: bool
    asymmetry: float
    least_eigenvalue: float
    witness: Vector | None

    def __bool__(self) -> bool:
        return self.is_kernel

    def __repr__(self) -> str:
        symmetry = "symmetric" if self.symmetric else f"asymmetric by {self.asymmetry:.3g}"
        status = "a kernel" if self else "not a kernel"
        return f"KernelReport({status}: {symmetry}, least eigenvalue {self.least_eigenvalue:.6g})"


def check_kernel(kernel: ArrayLike | KernelFunction, X: KernelInput | None = None) -> KernelReport:
    """Test whether a matrix, or a kernel on given inputs, is symmetric and positive semidefinite.

    Parameters
    ----------
    kernel : array_like of shape (n, n), or callable
        A Gram matrix, or a kernel to evaluate on `X`.
    X : collection, optional
        Required if and only if `kernel` is callable. At most 20,000 inputs.

    Returns
    -------
    KernelReport

    Examples
    --------
    >>> from polydist.kernels import check_kernel
    >>> report = check_kernel([[1, 2], [2, 1]])
    >>> report, report.witness.round(4)
    (KernelReport(not a kernel: symmetric, least eigenvalue -1), array([ 0.7071, -0.7071]))
    """
    if callable(kernel) == (X is None):
        raise ValueError("Pass either a Gram matrix without X, or a callable kernel and inputs X.")
    inputs: Any = kernel if X is None else X
    input_count = inputs.shape[0] if hasattr(inputs, "shape") else len(inputs)
    if input_count > MAX_CHECKED_INPUTS:
        raise ValueError(
            f"{input_count:,} inputs are over the limit of {MAX_CHECKED_INPUTS:,}. Check a sample."
        )
    gram = as_points(kernel(X, X) if callable(kernel) else kernel, "The Gram matrix", borrow=True)
    if gram.shape[0] != gram.shape[1]:
        raise ValueError(f"The matrix has shape {gram.shape}. A Gram matrix must be square.")
    asymmetry = _compute_asymmetry(gram)
    tolerances = _compute_tolerances(gram)
    decimal_unit = _find_decimal_unit(gram)
    (eigenvalue,), vectors = eigh((gram + gram.T) / 2, subset_by_index=(0, 0), overwrite_a=True)
    # Make the sign reproducible: the first entry of the largest magnitude is positive.
    eigenvector = vectors[:, 0] * np.sign(vectors[np.abs(vectors[:, 0]).round(9).argmax(), 0])
    tolerance = tolerances.eigenvalue + _bound_rounding_effect(decimal_unit, eigenvector)
    witness = freeze_array(eigenvector) if eigenvalue < -tolerance else None
    is_symmetric = asymmetry <= tolerances.entry + decimal_unit
    return KernelReport(
        is_kernel=is_symmetric and witness is None,
        symmetric=is_symmetric,
        asymmetry=asymmetry,
        least_eigenvalue=float(eigenvalue),
        witness=witness,
    )


def require_psd_kernel(points: FeatureVectors) -> None:
    """Raise ValueError if the Gram matrix of `points` is asymmetric or indefinite.

    Of more than `PSD_CHECK_SAMPLE_SIZE` points, only an evenly spaced sample is tested.
    """
    gram = _compute_sample_gram(points)
    if _has_cholesky_factor(gram):
        return
    report = check_kernel(gram)
    if not report.symmetric:
        raise ValueError(
            "The kernel is not symmetric: K(x, y) and K(y, x) differ by up to "
            f"{report.asymmetry:.3g}. A kernel must be symmetric and positive semi-definite; see "
            "check_kernel."
        )
    if not report:
        raise _create_indefinite_error(len(gram), report.least_eigenvalue)


def require_psd_on_all_points(points: FeatureVectors) -> None:
    """Like `require_psd_kernel`, but search all `points` for a negative eigenvalue.

    Beyond `MAX_CHOLESKY_PSD_CHECK_SIZE` points this uses the block Lanczos method, which can miss a
    negative eigenvalue that is small relative to the positive ones.
    """
    point_count = len(points)
    if point_count <= PSD_CHECK_SAMPLE_SIZE:
        require_psd_kernel(points)
        return
    gram = points.compute_gram(points) if point_count <= _MAX_STORED_GRAM_SIZE else None
    if (
        gram is not None
        and point_count <= MAX_CHOLESKY_PSD_CHECK_SIZE
        and _has_cholesky_factor(gram)
    ):
        return
    block = np.random.default_rng(0).normal(size=(_LANCZOS_BLOCK_SIZE, point_count))
    basis = products = np.empty((0, point_count))
    with _limit_to_one_blas_thread(point_count):
        for _ in range(_LANCZOS_STEP_COUNT):
            # The second pass restores orthogonality if `block` is rank deficient.
            for _ in range(2):
                block = qr((block - block @ basis.T @ basis).T, mode="economic")[0].T
            basis = np.vstack([basis, block])
            block = points.compute_kernel_sum(block, points) if gram is None else block @ gram
            products = np.vstack([products, block])
        projection = products @ basis.T
        ritz_vector = np.linalg.eigh(projection + projection.T)[1][:, 0]
    witness = ritz_vector @ basis
    eigenvalue = float(ritz_vector @ projection @ ritz_vector)
    tolerance = _compute_tolerances(products).eigenvalue
    if eigenvalue < -tolerance:
        decimal_unit = _find_decimal_unit(_compute_sample_gram(points))
        if eigenvalue < -tolerance - _bound_rounding_effect(decimal_unit, witness):
            raise _create_indefinite_error(point_count, eigenvalue)


def require_psd_after_solve(points: FeatureVectors, weights: Vector) -> None:
    """Extend `require_psd_kernel` from its sample to all `points`, or to those with `weights`.

    Beyond `_MAX_STORED_GRAM_SIZE` points, a test of all would take far longer than the solve.
    """
    if len(points) > _MAX_STORED_GRAM_SIZE:
        require_psd_on_all_points(points.take(np.flatnonzero(weights)))
    elif len(points) > PSD_CHECK_SAMPLE_SIZE:
        require_psd_on_all_points(points)


def _has_cholesky_factor(gram: Matrix) -> bool:
    """Return whether `gram` is symmetric, and positive definite after a shift by its tolerance.

    This is far cheaper than the smallest eigenvalue. The tolerances allow for entries that were
    rounded to float32, so float32 is accurate enough. False is inconclusive.
    """
    scaled = np.empty(gram.shape, np.float32)
    with np.errstate(all="ignore"), _limit_to_one_blas_thread(len(gram)):
        np.multiply(gram, 1 / gram.diagonal().max(), out=scaled, casting="same_kind")
        frobenius_norm = np.linalg.norm(scaled)
        if not (np.isfinite(frobenius_norm) and gram.diagonal().max() > 0):
            return False
        if _compute_asymmetry(scaled) > 15 * _ENTRY_RTOL:
            return False
        scaled.flat[:: len(gram) + 1] += 0.8 * _ENTRY_RTOL * frobenius_norm
        return not spotrf(scaled.T, lower=1, clean=0, overwrite_a=1)[1]


def _limit_to_one_blas_thread(gram_size: int) -> AbstractContextManager[object]:
    """NumPy and SciPy each have a BLAS, and the idle threads of one slow down the other."""
    return create_thread_pool(gram_size in SINGLE_THREADED_PSD_CHECK_SIZES)


def _compute_sample_gram(points: FeatureVectors) -> Matrix:
    sample_size = min(len(points), PSD_CHECK_SAMPLE_SIZE)
    sample = points.take(np.linspace(0, len(points) - 1, sample_size).round().astype(np.intp))
    return sample.compute_gram(sample)


def _create_indefinite_error(input_count: int, eigenvalue: float) -> ValueError:
    return ValueError(
        f"The kernel is indefinite: on {input_count} of the inputs its Gram matrix has an "
        f"eigenvalue of {eigenvalue:.6g} or less, so a squared distance would be negative. "
        "Use a positive semi-definite kernel; check_kernel returns the witness."
    )


def _find_decimal_unit(gram: Matrix) -> float:
    """Return the unit of the last digit if `gram` was rounded to a few decimal digits, or else 0.

    This covers a fixed number of decimals and a fixed number of significant digits. Integers, and
    entries as coarse as those of a handwritten matrix, are taken to be exact.
    """
    magnitudes = np.abs(gram[:: 1 + len(gram) // 128]).ravel()
    magnitudes = magnitudes[magnitudes > 1e-30]
    units = 10 ** np.floor(np.log10(magnitudes * (1 + _ENTRY_RTOL)))
    max_unit = _MAX_DECIMAL_UNIT * magnitudes.max(initial=0.0) * (1 + _ENTRY_RTOL)
    for _ in range(6):  # with more significant digits, `_ENTRY_RTOL` covers the error
        multiples = magnitudes / units
        has_more_digits = np.abs(multiples - np.rint(multiples)) > 1e-7 * multiples  # float32
        if not has_more_digits.any():
            unit = float(units.max(initial=0.0))
            return unit if unit < 1 and unit <= max_unit else 0.0
        magnitudes, units = magnitudes[has_more_digits], units[has_more_digits] / 10
    return 0.0


def _bound_rounding_effect(decimal_unit: float, vector: Vector) -> float:
    """Return the largest change in ``vector @ K @ vector`` from rounding K to `decimal_unit`."""
    return decimal_unit / 2 * float(np.abs(vector).sum()) ** 2


class _RoundingTolerances(NamedTuple):
    """Bounds on the change of an entry and of an eigenvalue that rounding can cause."""

    entry: float
    eigenvalue: float


def _compute_tolerances(gram: Matrix) -> _RoundingTolerances:
    max_magnitude = float(max(gram.max(), -gram.min()))
    frobenius_norm = float(dnrm2(gram.ravel()))
    return _RoundingTolerances(16 * _ENTRY_RTOL * max_magnitude, _ENTRY_RTOL * frobenius_norm)


def _compute_asymmetry(gram: NDArray[np.floating]) -> float:
    """Return ``abs(gram - gram.T).max()``, in blocks of 64 rows to limit temporary memory."""
    starts = range(0, len(gram), 64)
    return float(max(np.abs(gram[i : i + 64, i:] - gram[i:, i : i + 64].T).max() for i in starts))
