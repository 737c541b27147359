"""The interpreted and the compiled `Lanes` operations, and the kernel values that use them."""

from decimal import Decimal

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from polydist._utils.arrays import as_read_only
from polydist._utils.jit.interpreter import interpret_call
from polydist.kernels import Gaussian, Polynomial
from polydist.kernels._vector import compiled
from polydist.kernels._vector.tiled import TiledFeatures


def exponentiate(exponents, call=compiled.convert_to_gaussian):
    """Return the exponentials, and check that no entry after them is written."""
    buffer = np.append(exponents, np.full(20, 7.0))
    zeros = as_read_only(np.zeros(len(exponents)))
    call(buffer[np.newaxis, : len(exponents)], zeros[:1], zeros)
    assert (buffer[len(exponents) :] == 7).all()
    return buffer[: len(exponents)]


def test_exponential_is_within_its_error_bound():
    exponents = np.r_[0, -np.random.default_rng(0).exponential(1, 3000), -np.arange(1, 200)]
    values = exponentiate(exponents)
    errors = [abs(Decimal(x).exp() - Decimal(y)) for x, y in zip(exponents, values, strict=True)]
    assert values[0] == 1
    assert max(errors) < 5e-16
    assert values == pytest.approx(np.exp(exponents), rel=1e-14, abs=0)
    assert exponentiate([-201, -800, -1e30, -1e300]).tolist() == [0, 0, 0, 0]


@pytest.mark.parametrize("length", [1, 15, 16, 17, 47])
def test_both_tiers_give_the_same_bits_for_any_length(length):
    def interpret(*args):
        interpret_call(compiled.convert_to_gaussian.__wrapped__, args, timeout=10)

    exponents = -np.random.default_rng(length).exponential(100, length)
    assert np.array_equal(exponentiate(exponents, interpret), exponentiate(exponents))


@pytest.mark.parametrize("feature_count", [40, 300], ids=["unmapped", "mapped"])
@pytest.mark.parametrize("degree", [2, 5, 6])
def test_tiled_powers_equal_the_definition(feature_count, degree):
    rng = np.random.default_rng(degree)
    X = rng.normal(size=(150, feature_count)) * (rng.random((150, feature_count)) < 0.1)
    X[3] = 0
    points = Polynomial(degree, gamma=0.1).lift(csr_array(X), use_jit=True)
    assert isinstance(points, TiledFeatures)
    np.testing.assert_allclose(
        points.compute_gram(points), (0.1 * X @ X.T + 1) ** degree, 1e-12, 1e-14
    )


def test_standardized_dummy_columns_are_stored_as_sparse_rows():
    rng = np.random.default_rng(0)
    X = np.c_[rng.random((1500, 40)) < 0.1, rng.normal(size=(1500, 3))]
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    points = Gaussian(gamma=0.02).lift(X, use_jit=True)
    assert points.mean_nonzeros < 9
    expected = np.exp(-0.02 * cdist(X, X[:70], "sqeuclidean"))
    for queries in X[:70], csr_array(X[:70]):
        np.testing.assert_allclose(points.compute_gram(points.transform(queries)), expected, 1e-13)
