"""The input and the mutable state of the active-set solver, and the functions that load them.

A caller allocates a state with `create_active_set_state`, loads feasible variables, sets `w` to
match their weights, and calls `active_set.solve_active_set`. NumPy code loads all variables with
`load_variables`. Compiled code, which cannot allocate, loads them singly with `load_variable`.
"""

from typing import NamedTuple

import numpy as np

from polydist._utils.arrays import Indices, Matrix, Vector
from polydist._utils.jit import force_inline

# Indices into `ActiveSetState.counters`. Compiled code can mutate only the arrays of a named tuple.
BASIS_SIZE = 0
PRICING_CURSOR = 1  # the variable at which pricing resumes
PIVOT_COUNT = 2  # variables that have entered the basis
DEGENERATE_PIVOT_COUNT = 3  # pivots since the weights last changed
NEWTON_STEP_COUNT = 4  # full Newton steps since the basis last changed


class ActiveSetState(NamedTuple):
    """A quadratic program and its current solution, in the notation of `active_set`.

    The first six fields have one entry per variable. The solver updates the state in place.
    """

    vectors: Matrix
    """The points xᵢ, scaled to a magnitude near 1, each followed by the indicator of its block."""
    block_indices: Indices
    linear: Vector
    lower: Vector
    upper: Vector
    weights: Vector
    w: Vector
    """Padded with zeros in the indicator columns."""
    multipliers: Vector
    """θ for each block."""
    basis: Indices
    """The first ``counters[BASIS_SIZE]`` entries are the indices of the basic variables."""
    Q: Matrix
    R: Matrix
    """``vectors[basis] == R.T @ Q``; see `qr_update`."""
    step: Vector
    """Per basic variable: first its reduced gradient, and then the step in its weight."""
    w_step: Vector
    """The step in w, in coordinates along the rows of Q."""
    constraint_normals: Matrix
    """Orthonormal normals of the sum constraints, in coordinates along the rows of Q."""
    column_scale: Vector
    """The largest magnitude so far in each column of `vectors`, followed by that in `linear`."""
    counters: Indices


def create_active_set_state(capacity: int, dimension: int, block_count: int) -> ActiveSetState:
    """Allocate a state for `capacity` variables, with w = 0 and an empty basis."""
    column_count = dimension + block_count
    max_basis_size = min(capacity, column_count) + 1
    return ActiveSetState(
        np.empty((capacity, column_count)),  # vectors
        np.empty(capacity, np.intp),  # block_indices
        np.empty(capacity),  # linear
        np.empty(capacity),  # lower
        np.empty(capacity),  # upper
        np.empty(capacity),  # weights
        np.zeros(column_count),  # w
        np.zeros(block_count),  # multipliers
        np.empty(max_basis_size, np.intp),  # basis
        np.empty((max_basis_size, column_count)),  # Q
        np.empty((max_basis_size, max_basis_size)),  # R
        np.zeros(column_count + 1),  # step
        np.zeros(column_count + 1),  # w_step
        np.zeros((block_count, column_count + 1)),  # constraint_normals
        np.zeros(column_count + 1),  # column_scale
        np.zeros(5, np.intp),  # counters
    )


def create_packed_state(capacity: int, dimension: int) -> tuple[Vector, Indices]:
    """Allocate the state of a one-block program in two arrays, for `unpack_state`.

    For a small program, allocating and passing the arrays of a state costs more than solving it.
    """
    float_count = capacity * (dimension + 5) + (dimension + 2) * (2 * dimension + 9)
    return np.zeros(float_count), np.zeros(capacity + dimension + 7, np.intp)


@force_inline
def unpack_state(
    floats: Vector, integers: Indices, capacity: int, dimension: int
) -> ActiveSetState:
    """Return views of the arrays of `create_packed_state`. Compiled code can call this.

    `floats` starts with w and `integers` with the block indices, so a result can overwrite them.
    """
    table_end = (dimension + 8) * (dimension + 2)
    variables_end = table_end + 4 * capacity
    table = floats[:table_end].reshape(dimension + 8, dimension + 2)
    variables = floats[table_end:variables_end].reshape(4, capacity)
    rows = floats[variables_end:].reshape(capacity + dimension + 2, dimension + 1)
    return ActiveSetState(
        vectors=rows[:capacity],
        block_indices=integers[:capacity],
        linear=variables[0],
        lower=variables[1],
        upper=variables[2],
        weights=variables[3],
        w=table[0][:-1],
        multipliers=table[1][:1],
        basis=integers[capacity:-5],
        Q=rows[capacity:],
        R=table[6:],
        step=table[2],
        w_step=table[3],
        constraint_normals=table[4:5],
        column_scale=table[5],
        counters=integers[-5:],
    )


def resize_variable_arrays(state: ActiveSetState, capacity: int) -> ActiveSetState:
    """Return a state with `capacity` unloaded variables that shares w and the basis of `state`."""
    return state._replace(
        vectors=np.empty((capacity, len(state.w))),
        block_indices=np.empty(capacity, np.intp),
        linear=np.empty(capacity),
        lower=np.empty(capacity),
        upper=np.empty(capacity),
        weights=np.empty(capacity),
    )


def load_variables(
    state: ActiveSetState,
    points: Matrix | float,
    *,
    scale: float = 1.0,
    block_indices: Indices | int = 0,
    linear: Vector | float = 0.0,
    lower: Vector | float = 0.0,
    upper: Vector | float = np.inf,
    weights: Vector | float = 0.0,
    indicator_value: float = 1.0,
) -> None:
    """Load every variable of `state`, with the coordinates ``scale * points``.

    Scalars are broadcast. `indicator_value` should be near the norm of a scaled point.
    """
    block_count = len(state.multipliers)
    dimension = len(state.w) - block_count
    np.multiply(points, scale, out=state.vectors[:, :dimension])
    state.block_indices[:] = block_indices
    for block in range(block_count):
        state.vectors[:, dimension + block] = (block_indices == block) * indicator_value
    state.linear[:] = linear
    state.lower[:] = lower
    state.upper[:] = upper
    state.weights[:] = weights


@force_inline
def load_variable(
    state: ActiveSetState,
    index: int,
    point: Vector,
    origin: Vector,
    scale: float,
    block_index: int,
    upper: float,
    weight: float,
) -> None:
    """Load the variable at `index`, with the coordinates ``scale * (point - origin)``.

    Its lower bound and its linear coefficient are set to 0.
    """
    dimension = len(point)
    for j in range(dimension):
        state.vectors[index, j] = scale * (point[j] - origin[j])
    for block in range(len(state.multipliers)):
        state.vectors[index, dimension + block] = 1.0 if block == block_index else 0.0
    state.block_indices[index] = block_index
    state.linear[index] = 0.0
    state.lower[index] = 0.0
    state.upper[index] = upper
    state.weights[index] = weight


def compact_basis(state: ActiveSetState, point_indices: Indices) -> int:
    """Renumber the basic variables as 0, 1, ..., and return their number.

    `point_indices` maps each variable to the caller's point, and is permuted to match. The caller
    then reloads the basic variables, followed by any others. The factorization stays valid.
    """
    basis = state.basis
    basis_size = state.counters[BASIS_SIZE]
    for k in range(basis_size):
        basis[k] = point_indices[basis[k]]
    for k in range(basis_size):
        point_indices[k] = basis[k]
        basis[k] = k
    return int(basis_size)


@force_inline
def reset_state(state: ActiveSetState) -> None:
    """Empty the basis and clear the statistics, so that `state` can hold an unrelated program."""
    for k in range(len(state.counters)):
        state.counters[k] = 0
    for j in range(len(state.column_scale)):
        state.column_scale[j] = 0.0


def copy_basis(source: ActiveSetState, target: ActiveSetState) -> Indices:
    """Copy the basis and its factorization. Return a view of the copied indices, to renumber."""
    size = target.counters[BASIS_SIZE] = source.counters[BASIS_SIZE]
    target.Q[:size] = source.Q[:size]
    target.R[:size, :size] = source.R[:size, :size]
    target.column_scale[:] = source.column_scale
    target.basis[:size] = source.basis[:size]
    return target.basis[:size]


def restart_basis(state: ActiveSetState, index: int) -> None:
    """Reset the counters, and make the variable at `index` the only basic variable."""
    state.counters[:] = 0
    state.counters[BASIS_SIZE] = 1
    state.basis[0] = index
    state.R[0, 0] = np.linalg.norm(state.vectors[index])
    state.Q[0] = state.vectors[index] / state.R[0, 0]
