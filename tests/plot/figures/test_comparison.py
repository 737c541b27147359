"""`plot.curves` and `plot.profile` plot the tables of a comparison."""

import pytest
from numpy.testing import assert_allclose

from polydist import plot
from polydist.experiments import compare, instances


@pytest.fixture(scope="module")
def comparison():
    return compare(["gilbert", "away", "wolfe"], instances.zigzag(), seeds=2, max_iter=100)


def test_curves_plot_the_median_error(comparison):
    table = comparison.curves("oracle_calls").query("method == 'gilbert'")
    series = plot.curves(comparison, "oracle_calls").scene.series_data
    assert_allclose(series["Gilbert"], table[["oracle_calls", "median"]])


def test_profile_counts_the_problems_of_the_selected_methods(comparison):
    scene = plot.profile(comparison, methods=["gilbert", "wolfe"]).scene
    assert list(scene.series_data) == ["Gilbert", "Wolfe"]
    assert scene.series_data["Wolfe"][-1, 1] == 1
    assert scene.note.startswith("2 problems")


@pytest.mark.parametrize("plot_function", [plot.curves, plot.profile])
def test_other_input_is_rejected(plot_function):
    with pytest.raises(ValueError, match="result must be a Comparison, got list"):
        plot_function([])


def test_convergence_of_a_minimization_shows_its_relative_gap():
    case = instances.create_birkhoff_projection(4)[0](seed=0)
    result = case.solve(method="frank_wolfe", max_iter=40, trace=True)
    gaps = plot.convergence(result).scene.series_data["Frank–Wolfe"][:, 1]
    assert gaps[-1] == pytest.approx((result.upper - result.lower) / result.scale)
    assert "minimum" in plot.convergence(result, show="bounds").scene.title
    with pytest.raises(ValueError, match="show='gap'"):
        plot.convergence(result, show="error")


@pytest.mark.parametrize("plot_function", [plot.curves, plot.profile])
def test_many_methods_get_a_legend_and_two_tied_methods_are_named(plot_function):
    methods = ["gilbert", "away", "pairwise", "wolfe", "gjk"]
    scene = plot_function(compare(methods, instances.zigzag(), seeds=1, max_iter=20)).scene
    assert len(scene.legend.entries) == 5
    assert not scene.labels
    assert scene.title.endswith(": Wolfe and GJK")
