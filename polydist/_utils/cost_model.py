"""Every cost model, work limit per compiled call, and threading threshold.

The solvers choose a strategy from these models instead of from measured time, so that a call is
reproducible. A name that ends in ``_NS`` is in nanoseconds, the unit of `FeatureVectors.cost`.
Other units are given with each constant. A value is an estimate unless its comment says how it
was measured.
"""

# --- Interpretation and compilation of `jit` functions ---

# These limits are in measured CPU time, because both tiers return the same bits.

# Total time of interpreted calls before Numba is imported: about the time of that import.
MAX_INTERPRETED_SECONDS_WITHOUT_NUMBA = 0.4

# Time of a function's interpreted calls before it is compiled: a constant, and the time per byte of
# the bytecode that it reaches. This is a third of the compile time measured by `polydist compile`,
# because later processes reuse the result.
MAX_INTERPRETED_BASE_SECONDS = 0.03
MAX_INTERPRETED_SECONDS_PER_CODE_BYTE = 1e-4

# Total size of a call's arrays above which it is never interpreted.
MAX_INTERPRETED_BYTES = 2**19

# Loop iterations between two checks of an interpreted call's deadline.
INTERPRETED_ITERATIONS_PER_CHECK = 256

# --- Reference methods ---

# Nanoseconds per kernel value, if a `FeatureVectors` subclass sets no `cost`.
DEFAULT_KERNEL_EVALUATION_NS = 20.0

# Vector length from which BLAS may run a dot product on several threads.
MIN_THREADED_BLAS_DOT_SIZE = 10_000

# Row count from which a reference method is faster if its vertices store only nonzero weights.
MIN_SPARSE_POINT_ROW_COUNT = 5000
# Number of stored weights per row above which such a point is converted to a dense vector.
MAX_SPARSE_POINT_DENSITY = 1 / 32

# --- Kernels ---


# The Gram cache

# Time to read one kernel value from the cache.
GRAM_CACHE_READ_NS = 0.25
# Time per kernel value above which caching is faster than recomputation.
MIN_CACHED_KERNEL_VALUE_NS = 2.0
# Time per kernel value above which a submatrix is read from the cached rows, with a cache miss for
# almost every entry, instead of being computed.
MIN_GATHERED_KERNEL_VALUE_NS = 5.0
# Upper limit on the time per entry that is charged for a submatrix of the Gram matrix.
MAX_GRAM_SUBMATRIX_ENTRY_NS = 2.0
# Duration of one thread-pool task of a kernel sum, and therefore the latency of Ctrl-C.
KERNEL_SUM_TASK_NS = 3e7
# Total time from which a kernel sum is split across threads.
MIN_PARALLEL_KERNEL_SUM_NS = 1.5e5
# Total time from which a submatrix of the Gram matrix is split across threads.
MIN_PARALLEL_GRAM_SUBMATRIX_NS = 1e5

# Kernel rows that compiled code loads on first use

# Fixed part of a computed kernel value, and features per nanosecond.
KERNEL_ROW_BASE_NS = 1.0
KERNEL_ROW_FEATURES_PER_NS = 12
# Time to write one entry of a stored Gram matrix, including page faults.
GRAM_STORE_NS = 2.5
# Typical fraction of the rows that SMO uses.
LOADED_KERNEL_ROW_FRACTION = 0.15
# Time to copy one coordinate into a transposed tile.
TILE_TRANSPOSE_NS = 1.0
# Features above which rows are not computed one at a time, because the tile exceeds the CPU cache.
MAX_KERNEL_ROW_FEATURES = 512

# Size of a Gram matrix up to which a Cholesky factorization is faster than the Lanczos method.
MAX_CHOLESKY_PSD_CHECK_SIZE = 1600

# Sizes of a Gram matrix for which the test for positive semidefiniteness uses one BLAS thread.
SINGLE_THREADED_PSD_CHECK_SIZES = range(200, 5001)

# Full Gram matrices

# Duration of one thread-pool task, and therefore the latency of Ctrl-C.
GRAM_MATRIX_TASK_NS = 5e7
# Total time above which the matrix is split across threads.
MIN_PARALLEL_GRAM_MATRIX_NS = 1e6
# Time per kernel value above which only the upper triangle of a symmetric matrix is computed.
MIN_MIRRORED_KERNEL_VALUE_NS = 100

# Features from which NumPy's symmetric matrix product is faster than the general one.
MIN_MIRRORED_FEATURE_COUNT = 100

# Time per kernel value (`FeatureVectors.cost`) of vector and composite kernels

# One lookup in a stored Gram matrix.
GRAM_LOOKUP_NS = 1.5
# Addition or multiplication of one term of a composite or normalized kernel.
KERNEL_TERM_NS = 1
# Features per nanosecond in a dense BLAS product.
DENSE_KERNEL_FEATURES_PER_NS = 50
# Fixed part of a dot product of explicit features.
EXPLICIT_KERNEL_BASE_NS = 0.3
# Fixed part of a kernel value of dense rows.
DENSE_KERNEL_BASE_NS = 1.5
# Fixed part of a kernel value of CSR rows in SciPy. Each nonzero of a row adds 1 ns.
SPARSE_KERNEL_BASE_NS = 5
# Fixed part of a kernel value in the compiled tile loop.
TILED_KERNEL_BASE_NS = 0.5
# Nonzeros of a row per nanosecond in the compiled tile loop.
TILED_KERNEL_NONZEROS_PER_NS = 25
# Rows from which it pays to translate a dense matrix to its column modes, and to tile it if about
# half of its entries are then zero, up to a number of nonzeros per row. Measured on real tables.
MIN_SPARSIFIED_ROWS = 1400
MAX_TILED_NONZEROS = 64
# Linear kernel on tiled rows. It is constant because a kernel sum adds the rows first.
TILED_LINEAR_KERNEL_NS = 1.5
# Additional time of a narrow Gaussian, which recomputes nearby pairs from their differences.
NARROW_GAUSSIAN_EXTRA_NS = 5
# One step of the centered polynomial recurrence, which has one step per degree.
CENTERED_POLYNOMIAL_STEP_NS = 5.0

# String kernels

# Fixed part of every kernel value.
STRING_KERNEL_BASE_NS = 1.0
# Columns of a dense k-mer count matrix per nanosecond.
SPECTRUM_KMERS_PER_NS = 30
# Distinct k-mers of one string per nanosecond, in the mismatch kernel's sparse products.
MISMATCH_KMERS_PER_NS = 3
# Pairs of k-mers per nanosecond, in the mismatch kernel's Hamming distances.
MISMATCH_KMER_PAIRS_PER_NS = 2
# Number of strings across which the mismatch kernel amortizes one Hamming distance.
MISMATCH_AMORTIZED_STRING_COUNT = 256
# Dynamic-programming cells per nanosecond, in the subsequence kernel.
SUBSEQUENCE_CELLS_PER_NS = 6
# String positions per nanosecond, in the weighted degree kernel.
WEIGHTED_DEGREE_POSITIONS_PER_NS = 4
# Inner-loop iterations in one compiled call, which bounds the latency of Ctrl-C.
MAX_STRING_OPERATIONS_PER_CALL = 5e7
# Nonzeros times strings from which a sparse product is worth the latency of JIT compilation.
MIN_COMPILED_SPECTRUM_OPERATIONS = 1e6

# Graph kernels

# Nominal time per kernel value for nodes without a stored Gram matrix. One operator application
# yields the values of all nodes, so the value is small enough that the work is never split.
GRAPH_OPERATOR_VALUE_NS = 1e-6
# Multiplications in one compiled call of Clenshaw's recurrence, which bounds the latency of Ctrl-C.
MAX_CHEBYSHEV_OPERATIONS_PER_CALL = 1e8
# Groups of four matrix entries by which prefetching runs ahead of the product. Measured with 2 to
# 16 groups on a random graph of 100,000 nodes, where it saves a third of the time.
CHEBYSHEV_PREFETCH_GROUPS = 8
# Multiplications up to which predictions are normalized by the exact diagonal of all nodes: about
# three CPU seconds.
MAX_EXACT_DIAGONAL_OPERATIONS = 2e10
# Errors of the successive bounds on √K(x, x) that decide most predictions, relative to the median
# of the training nodes. A smaller error needs a longer series, and leaves fewer nodes undecided.
GRAPH_NORM_BOUND_RTOLS = 0.4, 0.02
# Nodes up to which their exact diagonal is about as fast as bounds on it.
MAX_UNBOUNDED_NORM_NODES = 32
# Terms up to which a series typically reaches only a small part of a graph.
MAX_LOCAL_SERIES_TERMS = 12
# Nodes from which batches have half the width, so that more of each stays in the last-level cache.
MIN_NARROW_BATCH_NODES = 60_000
# Stored matrix entries times series terms, above which batches run on several threads.
MIN_PARALLEL_CHEBYSHEV_OPERATIONS = 1e5
# Operations of a series per column, in units of n², above which an eigendecomposition is faster.
EIGENDECOMPOSITION_COST_FACTOR = 4
# Sum of the squared row bandwidths of a Laplacian (the operations of a banded factorization), from
# which conjugate gradients are used instead of a sparse LU factorization.
MAX_LAPLACIAN_FACTORIZATION_OPERATIONS = 2e10

# --- Quadratic programs and enclosing balls ---


# Active-set solver. The unit is one floating-point multiplication.

# Operations per compiled call, which delays Ctrl-C by some tens of milliseconds.
MAX_ACTIVE_SET_OPERATIONS = 1e8

# Overhead of one loop over a vector, as a number of additional vector entries.
ACTIVE_SET_LOOP_OVERHEAD = 16

# Loops over each basis vector in one iteration of the active-set solver.
ACTIVE_SET_LOOPS_PER_ITERATION = 8

# Minimum number of operations of the active-set solver between two scans of all points.
MIN_CORE_SET_ROUND_OPERATIONS = 2e7

# Operations of the active-set solver between two scans, per operation of one scan.
CLOSEST_PAIR_OPERATIONS_PER_SCAN_OPERATION = 4.0
BALL_OPERATIONS_PER_SCAN_OPERATION = 8.0

# Active-set operations that take as long as one interior-point warm start: a constant, and a
# factor on (variable count + 3 * dimension) * (dimension + loop overhead)².
INTERIOR_POINT_FIXED_OPERATIONS = 4e6
INTERIOR_POINT_OPERATION_FACTOR = 5.0

# Solved core sets after which the closest pair of reduced hulls is left to the linear solver, which
# takes as long as 50 to 400 of them.
MAX_CLOSEST_PAIR_CORE_SETS = 100

# Points, in total and per column, from which one C-SVM finds the critical mu faster than a
# sequence of closest pairs.
MIN_HINGE_LOSS_POINTS = 400
MIN_HINGE_LOSS_POINTS_PER_COLUMN = 2

# Rows times columns times the smaller of the two, up to which the critical mu of linear features
# is computed from dense coordinates, and so exactly.
MAX_EXPLICIT_CRITICAL_MU_OPERATIONS = 5e8

# Rows and columns above which an estimator finds the closest pair of coordinates with a kernel
# solver, because the basis of the active-set method can become that large.
MAX_EXACT_REDUCED_HULL_SIZE = 1000

# Iteration limit of each kernel solve in an estimator's search for the critical mu: a constant, and
# the iterations per point.
CRITICAL_MU_BASE_ITERATIONS = 100_000
CRITICAL_MU_ITERATIONS_PER_POINT = 50

# Operations in one step of the path homotopy, per basis vector and point.
HOMOTOPY_STEP_OPERATION_FACTOR = 8

# Kernel QP solver. The unit is one nanosecond.

# Python overhead of one round, and the cost per variable of the round's passes over all variables.
KERNEL_ROUND_OVERHEAD_NS = 5e4
KERNEL_ROUND_NS_PER_VARIABLE = 10

# One SMO step: a constant, and the cost per variable of the working set.
SMO_STEP_OVERHEAD_NS = 50
SMO_STEP_NS_PER_VARIABLE = 0.5

# A Newton step on f free variables: the factors on f² and f³.
NEWTON_STEP_QUADRATIC_NS = 5.0
NEWTON_STEP_CUBIC_NS = 0.03

# Time that a small program may always spend on Newton steps that make its solution exact.
SMALL_QP_POLISHING_NS = 3e5

# Time after which the solver of small programs pauses, which bounds the latency of Ctrl-C.
MAX_SMALL_QP_CALL_NS = 2e7

# Factor on (working set size) * rank² in the cost of an exact round.
EXACT_ROUND_NS_FACTOR = 0.6

# Factor on (point count) * rank² in the cost of a low-rank Cholesky factorization.
LOW_RANK_FACTORIZATION_NS_FACTOR = 0.5

# Rows and columns up to which `enclosing_ball` solves in one compiled call. All rows must fit in
# one core set.
MAX_SMALL_BALL_POINTS = 256
MAX_SMALL_BALL_DIMENSION = 32

# Threading thresholds.

# Nanoseconds of kernel evaluations above which the QP solvers use a thread pool.
MIN_PARALLEL_KERNEL_QP_NS = 4e6

# Array entries above which a scan of the enclosing ball solver uses a thread pool.
MIN_PARALLEL_BALL_SCAN_SIZE = 1_500_000

# Array entries in one job of such a scan, which bounds the delay of Ctrl-C.
MAX_BALL_SCAN_JOB_SIZE = 25_000_000

# Training rows above which the Core Vector Machine's Newton solver uses a thread pool.
MIN_PARALLEL_NEWTON_ROWS = 2000

# --- Hulls and the solution path ---


# Work per compiled call in the hull algorithms. Ctrl-C waits for a compiled call to return, so
# each limit should keep a call within some tens of milliseconds.

# Matrix entries that the Gaussian elimination of an affine frame visits.
MAX_ELIMINATION_ENTRIES_PER_CALL = 2**24

# Points that the interior filter looks up in its grid.
MAX_PREFILTER_POINTS_PER_CALL = 2**15

# Points that the 2-D monotone chain processes.
MAX_MONOTONE_CHAIN_POINTS_PER_CALL = 2**18

# Point-against-plane tests of Quickhull.
MAX_QUICKHULL_TESTS_PER_CALL = 2**20

# The cost of a new simplex in four or more dimensions, in such tests.
QUICKHULL_TESTS_PER_SIMPLEX = 32

# Hyperplane fits per simplex above which the input is so thin that Qhull is faster.
QUICKHULL_FITS_PER_SIMPLEX = 8

# Point-against-plane tests of `contains` in two and three dimensions.
MAX_HALFSPACE_TESTS_PER_CALL = 2**25

# Query points whose ray is traced to a triangle of a 3-D hull.
MAX_RAY_CASTS_PER_CALL = 2**12

# Candidate points and directions that the batched support function of a reduced hull visits.
MAX_EXTREME_POINT_ROWS_PER_CALL = 2**19

# Thresholds between hull algorithms.

# Target number of floats in a temporary array of a blocked hull computation.
HULL_TEMPORARY_ARRAY_SIZE = 2**18

# For each dimension, the points up to which the grid filter costs more than it saves on a hull.
MAX_UNFILTERED_HULL_POINTS = {2: 20_000, 3: 3000}

# Point counts for which the 2-D hull removes the points inside triangles before it sorts.
TRIANGLE_FILTER_POINT_COUNTS = range(150, 20_001)

# Points up to which that filter does not divide a group further.
MAX_UNDIVIDED_FILTER_POINTS = 8

# Quickhull replaces the faces that are coplanar with a new vertex, which saves a second run without
# the vertices that are not extreme. These are the limits: on the replaced faces in 3-D, and on the
# input points in four or more dimensions.
MAX_REPLACED_COPLANAR_FACES = 2000
MAX_COPLANAR_REPLACEMENT_POINTS = 100

# Matrix entries up to which the determinants of a boundary use a `jit` loop instead of LAPACK.
MAX_LOOP_DETERMINANT_ENTRIES = 5000

# Vertices times facets up to which a dense incidence matrix tests whether all vertices are extreme.
MAX_DENSE_INCIDENCE_ENTRIES = 2**14

# Dimension up to which the compiled Quickhull runs before Qhull.
MAX_COMPILED_QUICKHULL_DIMENSION = 10

# For each dimension, the edges or triangles up to which `contains` tests all of them, with SIMD
# instructions, instead of locating one.
MAX_SCANNED_CONTAINMENT_FACETS = {2: 100, 3: 300}

# Points up to which the interior filter costs more than it saves on a reduced hull.
MAX_UNFILTERED_REDUCED_HULL_POINTS = 1000

# Points up to which the arrays of the 3-D Quickhull stay in the CPU cache.
MAX_CACHE_RESIDENT_HULL_POINTS = 2**17

# Pairs of a vertex and a facet that are tested after Qhull has merged facets.
MAX_QHULL_VERIFICATION_TESTS = 10**8

# Worst-case facet count from which Qhull runs in a daemon thread, so that Ctrl-C returns.
MIN_BACKGROUND_QHULL_FACETS = 10_000

# Worst-case facets per query point up to which `contains` uses facets instead of distances.
FACET_TESTS_PER_DISTANCE_QUERY = 20

# Facets up to which `contains` uses the facets of a hull in four to six dimensions.
MAX_CONTAINMENT_FACETS = 100_000

# Fixed cost of enumerating the vertices of a reduced hull, in distance queries.
REDUCED_HULL_SETUP_QUERY_COUNT = 30

# Vertices of a reduced hull that can be enumerated for the cost of one distance query.
REDUCED_HULL_VERTICES_PER_QUERY = 10

# The solution path.

# Distinct points above which an exact path limits BLAS to one thread.
MAX_PATH_POINTS_WITHOUT_BLAS_LIMIT = 300

# The minimum size of a working set of the exact path is this factor times (√n + d).
PATH_WORKING_SET_FACTOR = 5

# The largest fraction of the points for which a working set is faster than the full problem.
MAX_PATH_WORKING_SET_FRACTION = 0.25

# The minimum number of breakpoints that a batch on a working set attempts.
MIN_SCREENED_BATCH_SIZE = 16

# Target number of floats in a temporary array of breakpoints by points.
MAX_PATH_BLOCK_ENTRIES = 2**18

# --- Batched distances ---


# Batched distances. The unit of cost is one input point of a pair that is solved by GJK.

# The fixed cost of one pair, in points.
BATCH_PAIR_OVERHEAD = 60

# Outside 2-D and 3-D, a point costs ``(d + offset)**2 / divisor`` units.
BATCH_WOLFE_DIMENSION_OFFSET = 4
BATCH_WOLFE_COST_DIVISOR = 8

# The total cost, in points, above which a call uses threads.
BATCH_MIN_PARALLEL_COST = 3e5

# The cost, in points, of one compiled call: a few milliseconds.
BATCH_MAX_COST_PER_CALL = 1e6

# The same limit if the points are copied for each call and should stay in cache.
BATCH_MAX_COPIED_COST_PER_CALL = 1e5

# Up to this number of points, a scalar loop finds the support point, not SIMD.
MAX_SCALAR_SCAN_POINTS = 20

# The number of points from which a hull can use hill climbing instead of a scan.
MIN_MESH_POINTS = 500

# The number of pairs in one call that amortizes computing a hull's edges.
MIN_MESH_USES = 200

# --- Inequalities and measures ---

# Entries of a constraint matrix above which HiGHS can take a tenth of a second, and so runs in a
# thread that Ctrl-C does not wait for.
MIN_BACKGROUND_LP_SIZE = 20_000

# Worst-case vertex count up to which enumeration costs less than the linear programs of a distance.
MAX_ENUMERATED_SUPPORT_VERTICES = 5000

# Points per block of the diameter search. The distances between two blocks fit in the CPU cache.
DIAMETER_BLOCK_SIZE = 256

# --- Enclosing ellipsoid ---
# Tuned on the cases of `python -m benchmarks ellipsoid`. An operation is one multiply-add.

# Coordinates per block of a scan of all points. The block and its image stay in the CPU cache.
ELLIPSOID_SCAN_BLOCK_SIZE = 2**15

# Points per homogeneous coordinate that a scan adds to the working set.
ELLIPSOID_CANDIDATES_PER_DIMENSION = 8

# A Newton step on s points takes as long as OVERHEAD + s³ / SPEEDUP first-order operations.
ELLIPSOID_NEWTON_OVERHEAD = 400_000
ELLIPSOID_NEWTON_SPEEDUP = 3

# The largest support for a Newton step, whose Hessian then takes up to 0.5 GB.
MAX_ELLIPSOID_NEWTON_POINTS = 4000

# Operations per compiled call of first-order steps: some tens of milliseconds.
MAX_ELLIPSOID_OPERATIONS_PER_CALL = 10**8

# --- Exact arithmetic ---

# Up to this number of points, exact pivots from the first rows take milliseconds, which is less
# than loading a compiled solver for a floating-point start.
MAX_EXACT_COLD_START_POINTS = 40

# --- Estimators ---


# Prediction cost from which threads are used, in nanoseconds.
MIN_PARALLEL_PREDICTION_COST = 6e5

# Target cost of one batch of rows in a parallel prediction, in nanoseconds.
PREDICTION_BATCH_COST = 3e7

# Fixed cost of predicting one row, in kernel evaluations.
PREDICTION_ROW_OVERHEAD = 64

# Cost of the full Gram matrix above which one-vs-one problems are fitted concurrently, in
# nanoseconds.
MIN_PARALLEL_ONE_VS_ONE_COST = 2e7

# Cost limit of a class pair in a batch, after which a general solver takes over: a constant, and
# the time per entry of the pair's Gram matrix, with a kernel and with explicit features.
BATCHED_PAIR_BASE_NS = 5e5
BATCHED_KERNEL_NS_PER_GRAM_ENTRY = 25.0
BATCHED_LINEAR_NS_PER_GRAM_ENTRY = 3.0

# Typical time of a very small class pair in a batch.
BATCHED_PAIR_OVERHEAD_NS = 1e4

# Target time of one batch of class pairs. Several batches run on threads.
PAIR_BATCH_NS = 6e5

# Time of all kernel rows of a pair above which the decomposition method is faster, because it
# computes blocks of rows with BLAS. Measured on 4,000 rows of 69 and 85 columns.
MAX_BATCHED_PAIR_GRAM_NS = 8e7

# Points above which the decomposition method on two threads is faster for a two-class problem.
# Measured on ten real tables of 1,500 to 7,000 rows.
MAX_BATCHED_KERNEL_BINARY_SIZE = 3200

# Points of one of several pairs above which the default cache would limit a batch to one thread.
MAX_BATCHED_KERNEL_PAIR_SIZE = 4096

# Points above which the linear solver is faster than a batch: for a two-class problem, and for one
# of several pairs.
MAX_BATCHED_LINEAR_BINARY_SIZE = 512
MAX_BATCHED_LINEAR_PAIR_SIZE = 2048

# One-vs-one problems are fitted concurrently only if every class has less than this fraction of
# the samples.
MAX_PARALLEL_CLASS_FRACTION = 0.6
