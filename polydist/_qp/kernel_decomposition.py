"""The decomposition method of the kernel solver.

Each round selects a working set of a few hundred variables, solves for them with the others fixed,
and updates the inner products of all points with w. The other decisions compare estimated costs
and never measure time, so a run is reproducible:

- Rounds use SMO until it has cost more than the active-set method would, without halving the
  duality gap. They then use the active-set method (exact rounds) for as long as it decreases the
  objective more per unit of cost than SMO did.
- If convergence is still slow, as with a very large C, and the Gram matrix has a low rank, the
  solver computes explicit coordinates and calls the linear solver.
- When most variables are in no violating pair, the rounds continue without them (shrinking).
- After the tolerance is reached, more exact rounds run if they are inexpensive (polishing).
"""

import math
from collections.abc import Callable

import numpy as np

from polydist._core.feature_vectors import FeatureVectors
from polydist._core.results import Status
from polydist._qp.gram_active_set import solve_gram_active_set
from polydist._qp.kernel_working_set import SHRINKABLE, KernelIterate, KKTStatistics
from polydist._qp.linear_solver import solve_linear_qp
from polydist._qp.problem import QuadraticProgram
from polydist._qp.smo import create_smo_state, run_smo
from polydist._utils.arrays import EPS, Indices, Vector
from polydist._utils.cost_model import (
    EXACT_ROUND_NS_FACTOR,
    KERNEL_ROUND_NS_PER_VARIABLE,
    KERNEL_ROUND_OVERHEAD_NS,
    LOW_RANK_FACTORIZATION_NS_FACTOR,
    SMO_STEP_NS_PER_VARIABLE,
    SMO_STEP_OVERHEAD_NS,
)
from polydist.kernels._cache import MAX_DENSE_GRAM_SIZE, GramCache
from polydist.kernels._low_rank import compute_low_rank_coordinates

_MAX_EXACT_SIZE = 1536  # variables in an exact round
_MAX_ALWAYS_POLISHED = 48  # free variables up to which polishing runs regardless of its cost
_MAX_STALLED_ROUNDS = 40  # consecutive rounds that decrease neither objective nor KKT violation
_MIN_RANK_LIMIT = 32  # the low-rank factorization is attempted once this rank is affordable


def estimate_gradient_error(l1_norm: float, max_inner_product: float, max_linear: float) -> float:
    """Return the rounding error in a gradient, given Σ|βᵢ|, max |Kᵢⱼ| and max |pᵢ|."""
    return 4 * EPS * (l1_norm * max_inner_product + max_linear)


def estimate_smo_step_cost(variable_count: int) -> float:
    """Return the estimated nanoseconds of one SMO step."""
    return SMO_STEP_OVERHEAD_NS + SMO_STEP_NS_PER_VARIABLE * variable_count


def compute_smo_regularization(max_inner_product: float) -> float:
    """Return a positive curvature that is negligible relative to `max_inner_product`."""
    return 1e-15 * max_inner_product + 1e-300


def compute_objective(qp: QuadraticProgram, weights: Vector, inner_products: Vector) -> float:
    """Return f(β), given the `inner_products` of all points with w."""
    return float((weights * (inner_products[qp.point_indices] / 2 - qp.linear)).sum())


def _choose_working_set_size(variable_count: int, free_count: int, is_caching: bool) -> int:
    """Return the size of an SMO round. A larger one needs fewer rounds but more kernel values."""
    if variable_count <= MAX_DENSE_GRAM_SIZE:
        return variable_count
    min_size = 256 if variable_count < 3000 else 384 if variable_count < 20_000 else 512
    return min(max(min_size, (free_count + 300) // 128 * 128), 512 if is_caching else 1024)


class DecompositionSolver:
    """The stopping criteria and cost estimates for one program and its shrunk subproblems.

    The parameters are those of `solve_kernel_qp`. Each method takes the iterate of the program or
    of a subproblem, and the Gram cache of that program's points. Costs are in nanoseconds.
    """

    def __init__(
        self,
        points: FeatureVectors,
        qp: QuadraticProgram,
        tol: float,
        max_iter: int | None = None,
        progress: Callable[[float], None] | None = None,
        shrinking: bool = True,
    ) -> None:
        self._tol = tol
        self._violation_scale = qp.violation_scale
        self._max_steps = math.inf if max_iter is None else max_iter
        self._progress = progress
        self._shrinking = shrinking
        self._max_inner_product = points.max_inner_product
        self._max_linear = float(np.abs(qp.linear).max())

        self.step_count = 0  # SMO steps and pivots
        self.objective = 0.0
        self.l1_norm = 0.0  # Σ|βᵢ|
        self.accumulated_update_norm = 0.0  # Σ|Δβᵢ| since the inner products were recomputed

        self._rank_estimate = _MAX_EXACT_SIZE  # lowered when an exact round is rank deficient
        self._estimated_cost = 0.0
        self._cost_at_last_progress = 0.0  # at the last halving of the gap or exact round
        self._gap_target = math.inf
        self._next_rank_check = math.inf  # in steps
        self._smo_decrease_per_cost = 0.0
        self._exact_decrease_per_cost = 0.0

    def recompute_inner_products(self, gram: GramCache, iterate: KernelIterate) -> None:
        """Recompute the inner products and the objective from the weights."""
        iterate.inner_products = gram.sum_rows(iterate.qp.point_indices, iterate.weights)
        self.objective = compute_objective(iterate.qp, iterate.weights, iterate.inner_products)
        self.l1_norm = float(np.abs(iterate.weights).sum())
        self.accumulated_update_norm = 0.0

    def is_converged(self, statistics: KKTStatistics) -> bool:
        """Return whether the stopping criteria hold, or a distance is below its rounding error."""
        is_objective_negligible = (
            not self._violation_scale and abs(self.objective) <= self._gradient_error * self.l1_norm
        )
        return is_objective_negligible or statistics.violation <= self._compute_target(statistics)

    def solve(self, gram: GramCache, iterate: KernelIterate) -> Status:
        """Run rounds to convergence, and periodically attempt a low-rank solve if that is slow."""
        point_count = len(gram.points)
        if self._max_steps == math.inf:
            self._next_rank_check = 10 * len(iterate.weights)
        while (
            status := self.run_rounds(gram, iterate)
        ) == "max_iter" and self.step_count < self._max_steps:
            self._next_rank_check = 3 * self.step_count
            # The factorization may cost as much as all rounds so far, and use 1/4 of the cache.
            max_rank = int(
                min(
                    math.sqrt(
                        self._estimated_cost / LOW_RANK_FACTORIZATION_NS_FACTOR / point_count
                    ),
                    gram.cache_bytes / 32 / point_count,
                    point_count + 1,
                )
            )
            if max_rank < _MIN_RANK_LIMIT:
                continue
            coordinates = compute_low_rank_coordinates(gram.points, max_rank)
            if coordinates is not None:
                solution = solve_linear_qp(coordinates, iterate.qp, self._tol, None, self._progress)
                iterate.weights[:] = solution.weights
                self.recompute_inner_products(gram, iterate)
                self._next_rank_check = math.inf
        self._next_rank_check = math.inf
        return status

    def run_rounds(
        self, gram: GramCache, iterate: KernelIterate, max_violation: float = 0.0
    ) -> Status:
        """Run rounds until convergence, or until the KKT violation is at most `max_violation`.

        Returns ``"max_iter"`` at the step limit, and also when a rank check is due.
        """
        variable_count = len(iterate.weights)
        stalled_count = 0
        violation_to_improve = math.inf
        shrinkable_cost = 0.0  # the cost so far of updating shrinkable variables
        while True:
            statistics = iterate.update_statistics()
            previous_objective = self.objective
            previous_gram_cost = gram.estimated_cost
            if statistics.violation <= max_violation or self.is_converged(statistics):
                return "converged"
            if self.step_count >= min(self._max_steps, self._next_rank_check):
                return "max_iter"
            if stalled_count > _MAX_STALLED_ROUNDS:
                return "stalled"
            self._record_progress(statistics.gap)

            if self._should_shrink(gram, statistics, variable_count, shrinkable_cost):
                target = max(max_violation, statistics.violation / 30)
                if self._solve_shrunk_problem(gram, iterate, target) == "max_iter":
                    return "max_iter"
            else:
                self._select_and_run_round(gram, iterate, statistics, max_violation, stalled_count)
                update_cost = (
                    gram.estimated_cost
                    - previous_gram_cost
                    + KERNEL_ROUND_NS_PER_VARIABLE * variable_count
                )
                shrinkable_cost += update_cost * statistics.shrinkable_count / variable_count

            has_improved = (
                previous_objective - self.objective > 16 * EPS * abs(previous_objective)
                or statistics.violation < violation_to_improve
            )
            stalled_count = 0 if has_improved else stalled_count + 1
            violation_to_improve = min(violation_to_improve, 0.9 * statistics.violation)

    def refine_solution(self, gram: GramCache, iterate: KernelIterate) -> None:
        """Polish a converged iterate with exact rounds, for up to a tenth of the cost so far."""
        remaining_cost = self._estimated_cost / 10
        for _ in range(6):
            statistics = iterate.update_statistics()
            size = statistics.free_count + 32
            update_cost = statistics.free_count * len(gram.points) * gram.points.cost
            remaining_cost -= self._estimate_exact_cost(size) + update_cost
            is_affordable = statistics.free_count <= _MAX_ALWAYS_POLISHED or (
                remaining_cost > 0 and size <= _MAX_EXACT_SIZE
            )
            if statistics.violation <= 16 * self._gradient_error or not is_affordable:
                break
            working_set = iterate.select_working_set(size, include_all_free=True)
            self._run_round(gram, iterate, working_set, smo_tol=None)
        self.run_rounds(gram, iterate)

    @property
    def _gradient_error(self) -> float:
        return estimate_gradient_error(self.l1_norm, self._max_inner_product, self._max_linear)

    def _compute_target(self, statistics: KKTStatistics) -> float:
        """Return the KKT violation at which both it and the gap should be within tolerance."""
        max_gap = self._tol * abs(self.objective)
        if self._violation_scale:
            target = self._tol * self._violation_scale
        else:
            target = max_gap / self.l1_norm
        if statistics.gap > max_gap:
            target = min(target, 0.7 * statistics.violation * max_gap / statistics.gap)
        return max(target, self._gradient_error)

    def _estimate_exact_cost(self, size: int) -> float:
        rank = min(size, self._rank_estimate)
        return EXACT_ROUND_NS_FACTOR * size * rank**2 + 4 * KERNEL_ROUND_OVERHEAD_NS

    def _record_progress(self, gap: float) -> None:
        """Report the relative gap, and record the cost each time that `gap` has halved."""
        if self._progress:
            self._progress(gap / max(abs(self.objective), abs(self.objective - gap), 1e-300))
        if gap < self._gap_target:
            self._gap_target = gap / 2
            self._cost_at_last_progress = self._estimated_cost

    def _should_shrink(
        self,
        gram: GramCache,
        statistics: KKTStatistics,
        variable_count: int,
        shrinkable_cost: float,
    ) -> bool:
        """Return whether the shrinkable variables have cost more than a subproblem's setup."""
        active_count = variable_count - statistics.shrinkable_count
        cache_fill_cost = (
            gram.is_caching * 3 * statistics.free_count * active_count * gram.points.cost
        )
        return (
            self._shrinking
            and variable_count > MAX_DENSE_GRAM_SIZE
            and active_count < 0.6 * variable_count
            and shrinkable_cost > cache_fill_cost + 10 * KERNEL_ROUND_OVERHEAD_NS
        )

    def _select_and_run_round(
        self,
        gram: GramCache,
        iterate: KernelIterate,
        statistics: KKTStatistics,
        max_violation: float,
        stalled_count: int,
    ) -> None:
        """Run an exact round if SMO is making too little progress, and otherwise an SMO round."""
        variable_count = len(iterate.weights)
        free_count = statistics.free_count
        smo_size = _choose_working_set_size(variable_count, free_count, gram.is_caching)
        exact_size = min(max(smo_size, free_count + 64), _MAX_EXACT_SIZE, variable_count)
        cost_without_progress = self._estimated_cost - self._cost_at_last_progress
        if (
            cost_without_progress > 2 * self._estimate_exact_cost(exact_size)
            or stalled_count > 3
            or self._exact_decrease_per_cost > self._smo_decrease_per_cost
        ):
            working_set = iterate.select_working_set(
                exact_size, include_all_free=exact_size > free_count + 8
            )
            self._run_round(gram, iterate, working_set, smo_tol=None)
            self._cost_at_last_progress = self._estimated_cost
        else:
            smo_tol = max(self._compute_target(statistics), max_violation)
            diversify = 2 * free_count < smo_size and statistics.violation > 16 * smo_tol
            if smo_size != variable_count:  # the fixed variables limit the useful accuracy
                smo_tol = max(smo_tol, statistics.violation / 16)
            working_set = iterate.select_working_set(smo_size, diversify=diversify)
            self._run_round(gram, iterate, working_set, smo_tol)

    def _run_round(
        self, gram: GramCache, iterate: KernelIterate, working_set: Indices, smo_tol: float | None
    ) -> None:
        """Solve for `working_set` by SMO, or exactly if `smo_tol` is None, and update `iterate`."""
        qp = iterate.qp
        size = len(working_set)
        previous_cost = self._estimated_cost
        previous_gram_cost = gram.estimated_cost
        point_indices = qp.point_indices[working_set]
        split = int(working_set.searchsorted(qp.split))
        K = gram.get_submatrix(point_indices)
        gradient = iterate.gradient[working_set]
        old_weights = iterate.weights[working_set]
        lower, upper = qp.lower[working_set], qp.upper[working_set]
        if smo_tol is None:
            new_weights, step_count, rank = solve_gram_active_set(
                K, gradient, lower, upper, old_weights, split
            )
            self._rank_estimate = 2 * rank + 8 if 2 * rank < size else _MAX_EXACT_SIZE
            change = new_weights - old_weights
            decrease = -float(change.dot(gradient + K.dot(change) / 2))
            self._estimated_cost += self._estimate_exact_cost(size)
            if decrease < -self._gradient_error * np.abs(change).sum():
                # The objective increased: K is indefinite, or has curvature below its numerical
                # rank. SMO cannot follow such a direction, so minimize along it.
                slope = float(change.dot(gradient))
                if slope >= 0:
                    self._exact_decrease_per_cost = 0.0
                    return
                step_size = slope / (2 * (decrease + slope))
                new_weights = np.clip(old_weights + step_size * change, lower, upper)
                change = new_weights - old_weights
                decrease = -step_size * slope / 2
        else:
            state = create_smo_state(gradient, lower, upper, old_weights)
            max_steps = int(min(8 * size, self._max_steps - self.step_count))
            regularization = compute_smo_regularization(self._max_inner_product)
            step_count = run_smo(K, state, split, regularization, smo_tol, max_steps)
            new_weights = state.weights
            change = new_weights - old_weights
            decrease = -float(change.dot(gradient + state.gradient)) / 2
            self._estimated_cost += step_count * estimate_smo_step_cost(size)

        iterate.weights[working_set] = new_weights
        iterate.inner_products += gram.sum_rows(point_indices, change)
        self.objective -= decrease
        self.step_count += step_count
        self.accumulated_update_norm += float(np.abs(change).sum())
        self.l1_norm += float((np.abs(new_weights) - np.abs(old_weights)).sum())
        self._estimated_cost += (
            gram.estimated_cost
            - previous_gram_cost
            + KERNEL_ROUND_OVERHEAD_NS
            + KERNEL_ROUND_NS_PER_VARIABLE * len(iterate.weights)
        )
        decrease_per_cost = max(decrease, 0.0) / (self._estimated_cost - previous_cost)
        if smo_tol is None:
            self._exact_decrease_per_cost = decrease_per_cost
        else:
            self._smo_decrease_per_cost = decrease_per_cost
            self._exact_decrease_per_cost = 0.0

    def _solve_shrunk_problem(
        self, gram: GramCache, iterate: KernelIterate, max_violation: float
    ) -> Status:
        """Run rounds without the shrinkable variables, and then update their inner products."""
        qp = iterate.qp
        point_count = len(iterate.inner_products)
        active_variables = np.flatnonzero(iterate.variable_status != SHRINKABLE)
        active_points, subproblem = qp.restrict_to_variables(
            active_variables, iterate.weights, point_count
        )
        shrunk_points = np.delete(np.arange(point_count), active_points)
        shrunk_iterate = KernelIterate(
            subproblem, subproblem.initial_weights.copy(), iterate.inner_products[active_points]
        )
        status = self.run_rounds(gram.create_subset(active_points), shrunk_iterate, max_violation)
        iterate.weights[active_variables] = shrunk_iterate.weights
        iterate.inner_products[active_points] = shrunk_iterate.inner_products
        if len(shrunk_points):
            change = shrunk_iterate.weights - subproblem.initial_weights
            iterate.inner_products[shrunk_points] += gram.sum_rows(
                qp.point_indices[active_variables], change, shrunk_points
            )
        return status
