"""The quadratic program behind every SVM, closest pair and smallest ball, and its solvers.

Definition and entry points:

- `problem`: `QuadraticProgram`, `QPSolution` and the optimality conditions.
- `programs`: the programs of the C-SVM and of the distance between hulls.
- `duality_gap`: the certificate of a solution.
- `solve`: `solve_qp`, which selects one of the solvers below.
- `staged`: `solve_qp` at decreasing tolerances, for traces and stepping.
- `small_solver`: SMO with Newton steps, which compiled code calls for many small programs.
- `closest_pair`: the closest points of two (reduced) hulls, with `wide_pair` as its shortcut for
  few points in many dimensions.

Solvers for large programs, which repeatedly solve for a working set of variables:

- `linear_solver` and `linear_working_set`: points with explicit coordinates.
- `kernel_solver`, `kernel_decomposition` and `kernel_working_set`: points that are known only
  through a kernel.
- `mixed_scale_solver`: wide rows with a few very large columns.
- `warm_start`: initial weights from the solution on a random sample.

Building blocks:

- `active_set`: the exact active-set method, with its data in `active_set_state` and its
  factorization in `qr_update`.
- `gram_active_set`: the same method, given a Gram matrix.
- `smo`: sequential minimal optimization on a dense Gram matrix.
- `interior_point`: an approximate solver that warm-starts the active-set method.
- `refinement`: correcting the weights so that their weighted sum reproduces w.
- `weights`: constructing feasible weights, and rounding weights to their bounds.
"""
