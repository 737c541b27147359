"""The record types of format version 1: each stored class, with its name and fields.

These names are part of the format. A class can be renamed or moved freely. A change to its fields
needs a `get_fields` and a `build` that convert, or a new `FORMAT_VERSION` with a migration.
"""

from collections.abc import Callable
from functools import partial
from types import MethodType
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from polydist import kernels
from polydist._ball.result import EnclosingBall
from polydist._bodies.hulls import ReducedHull
from polydist._core.point_sets import BoundedWeightPoints
from polydist._core.results import Distance
from polydist._core.trace import BallRecord, DistanceRecord, Sample, Trace, Transfer
from polydist._distance.feature_space import FeatureHull
from polydist.kernels._base import CompositeFeatures, NormalizedFeatures
from polydist.kernels._callable import FunctionFeatures, PrecomputedFeatures
from polydist.kernels._graph.features import NodeFeatures, NodeFeatureSpace
from polydist.kernels._string.compiled import fill_subsequence_gram, fill_weighted_degree_gram
from polydist.kernels._string.encoding import KmerCounts, as_strings, count_kmers
from polydist.kernels._string.features import (
    GappedSpectrumFeatures,
    MismatchFeatures,
    SequenceFeatures,
    SpectrumFeatures,
)
from polydist.kernels._string.kernels import _as_strings_of_length
from polydist.kernels._vector.compiled import PackedRows
from polydist.kernels._vector.dot_products import (
    DenseFeatures,
    DenseGaussianFeatures,
    DotProductFeatures,
    KernelParameters,
)
from polydist.kernels._vector.explicit_features import AffineFeatureMap, ExplicitFeatures
from polydist.kernels._vector.features import NarrowGaussianFeatures
from polydist.kernels._vector.mixed_scale import MixedScaleFeatures
from polydist.kernels._vector.polynomial_features import (
    CenteredPolynomialFeatures,
    MonomialFeatureMap,
)
from polydist.kernels._vector.tiled import TiledFeatures
from polydist.svm._base import FitResult
from polydist.svm._core_vector.augmented import AugmentedFeatures, TrainingSet
from polydist.svm._expansion import FittedFunction, KernelExpansion
from polydist.svm._one_vs_one import BinaryModel

type Fields = dict[str, Any]


class RecordType(NamedTuple):
    """How instances of `cls` are stored.

    Attributes
    ----------
    cls : type
    field_names : list of str
    get_fields : callable
        Return the fields of an instance.
    build : callable
        Return an instance with the given fields.
    """

    cls: type
    field_names: list[str]
    get_fields: Callable[[Any], Fields]
    build: Callable[[Fields], Any]


def _define_record(
    cls: type,
    names: str,
    get_fields: Callable[[Any], Fields] | None = None,
    build: Callable[[Fields], Any] | None = None,
) -> RecordType:
    """Return a record type. By default its fields are the attributes with the given `names`."""
    field_names = names.split()
    return RecordType(
        cls,
        field_names,
        get_fields or partial(_get_attributes, field_names),
        build or partial(_build_from_attributes, cls),
    )


def _get_attributes(names: list[str], instance: Any) -> Fields:
    return {name: getattr(instance, name) for name in names}


def _build_from_attributes(cls: type, fields: Fields) -> Any:
    if issubclass(cls, tuple):
        return cls(**fields)
    instance: Any = object.__new__(cls)
    for name, value in fields.items():
        object.__setattr__(instance, name, value)  # also sets frozen dataclasses and slots
    return instance


def _build_sparse(cls: Any, fields: Fields) -> Any:
    matrix = cls((fields["data"], fields["indices"], fields["indptr"]), shape=fields["shape"])
    matrix.check_format(full_check=True)
    return matrix


def _get_tiled_fields(features: TiledFeatures) -> Fields:
    """Store the rows as CSR. The packed buffers can also hold training rows that are not used."""
    return _get_attributes(_DOT_PRODUCT_FIELDS.split(), features) | {"X": features.to_matrix()}


def _build_tiled(fields: Fields) -> Any:
    matrix = fields["X"]
    if matrix.shape != (len(fields["offsets"]), len(fields["origin"])):
        raise ValueError("the rows do not match their offsets and origin")
    indptr = matrix.indptr.astype(np.intp)
    rows = PackedRows(
        starts=indptr[:-1],
        stops=indptr[1:],
        offsets=fields["offsets"],
        columns=matrix.indices.astype(np.int32),
        values=matrix.data,
        feature_count=matrix.shape[1],
        max_row_nonzeros=int(np.diff(indptr).max(initial=0)),
    )
    return _build_from_attributes(TiledFeatures, fields | {"X": rows})


def _build_precomputed(fields: Fields) -> Any:
    _check_indices(fields["rows"], fields["training_count"])
    return _build_from_attributes(PrecomputedFeatures, fields)


def _build_nodes(fields: Fields) -> Any:
    _check_indices(fields["nodes"], len(fields["space"].kernel.graph))
    return NodeFeatures(**fields)


def _check_indices(indices: Any, count: int) -> None:
    """Check indices that compiled code uses without a bounds check."""
    if len(indices) and not 0 <= indices.min() <= indices.max() < count:
        raise ValueError(f"an index is outside range({count})")


def _build_graph(fields: Fields) -> kernels.Graph:
    graph = object.__new__(kernels.Graph)
    graph.__setstate__(fields)
    return graph


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "multiply": np.multiply,
    "count_kmers": count_kmers,
    "subsequence": fill_subsequence_gram,
    "weighted_degree": fill_weighted_degree_gram,
    "validate_strings": as_strings,
    "validate_length": _as_strings_of_length,
}
"""The only functions that a stored estimator can refer to."""

_DOT_PRODUCT_FIELDS = "parameters origin mean_nonzeros cost X offsets"
_STEP_FIELDS = "iteration lower upper kind support_size oracle_calls kernel_evaluations seconds"
_RUN_FIELDS = "lower status n_iter method trace note"

RECORD_TYPES: dict[str, RecordType] = {
    # Kernels.
    "Linear": _define_record(kernels.Linear, ""),
    "Polynomial": _define_record(kernels.Polynomial, "degree gamma coef0"),
    "Gaussian": _define_record(kernels.Gaussian, "gamma"),
    "Precomputed": _define_record(kernels.Precomputed, ""),
    "Function": _define_record(kernels.Function, "function"),
    "Sum": _define_record(kernels.Sum, "parts"),
    "Product": _define_record(kernels.Product, "parts"),
    "Normalized": _define_record(kernels.Normalized, "kernel"),
    "Spectrum": _define_record(kernels.Spectrum, "k normalize"),
    "Mismatch": _define_record(kernels.Mismatch, "k m alphabet normalize"),
    "Subsequence": _define_record(kernels.Subsequence, "k decay normalize"),
    "WeightedDegree": _define_record(kernels.WeightedDegree, "degree normalize"),
    "Graph": _define_record(kernels.Graph, "nodes adjacency", build=_build_graph),
    "Heat": _define_record(kernels.Heat, "graph t normalize probes"),
    "RegularizedLaplacian": _define_record(kernels.RegularizedLaplacian, "graph t normalize"),
    "RandomWalk": _define_record(kernels.RandomWalk, "graph p a normalize"),
    "CommuteTime": _define_record(kernels.CommuteTime, "graph normalize"),
    "ShortestPathGaussian": _define_record(kernels.ShortestPathGaussian, "graph sigma"),
    # Inputs in a kernel's feature space.
    "KernelParameters": _define_record(KernelParameters, "degree gamma coef0"),
    "DenseFeatures": _define_record(DenseFeatures, _DOT_PRODUCT_FIELDS),
    "DenseGaussianFeatures": _define_record(DenseGaussianFeatures, _DOT_PRODUCT_FIELDS),
    "SparseFeatures": _define_record(DotProductFeatures, _DOT_PRODUCT_FIELDS),
    "TiledFeatures": _define_record(
        TiledFeatures, _DOT_PRODUCT_FIELDS, _get_tiled_fields, _build_tiled
    ),
    "NarrowGaussianFeatures": _define_record(NarrowGaussianFeatures, "X gamma approximation cost"),
    "MixedScaleFeatures": _define_record(MixedScaleFeatures, "rows large_columns cost"),
    "ExplicitFeatures": _define_record(ExplicitFeatures, "features feature_map cost"),
    "AffineFeatureMap": _define_record(AffineFeatureMap, "origin scale"),
    "MonomialFeatureMap": _define_record(
        MonomialFeatureMap, "parameters feature_count monomials coefficients origin_features origin"
    ),
    "CenteredPolynomialFeatures": _define_record(
        CenteredPolynomialFeatures, "centered_rows origin parameters cost"
    ),
    "CompositeFeatures": _define_record(
        CompositeFeatures, "terms operation constant cost thread_safe"
    ),
    "NormalizedFeatures": _define_record(
        NormalizedFeatures, "points inverse_norms cost thread_safe"
    ),
    "PrecomputedFeatures": _define_record(
        PrecomputedFeatures, "gram rows training_count is_training", build=_build_precomputed
    ),
    "FunctionFeatures": _define_record(FunctionFeatures, "kernel inputs"),
    "KmerCounts": _define_record(KmerCounts, "matrix kmers"),
    "SpectrumFeatures": _define_record(
        SpectrumFeatures, "count_kmers counts squared_norms cost strings"
    ),
    "GappedSpectrumFeatures": _define_record(
        GappedSpectrumFeatures, "spectra coefficients validate cost"
    ),
    "MismatchFeatures": _define_record(
        MismatchFeatures, "counts common_neighbor_counts validate cost"
    ),
    "SequenceFeatures": _define_record(
        SequenceFeatures, "strings fill_gram validate max_lanes cost"
    ),
    "NodeFeatureSpace": _define_record(
        NodeFeatureSpace, "kernel training_nodes training_scales allow_estimates"
    ),
    "NodeFeatures": _define_record(NodeFeatures, "space nodes gram gram_rows", build=_build_nodes),
    "AugmentedFeatures": _define_record(
        AugmentedFeatures, "data row_indices extra_coordinates cost thread_safe"
    ),
    "TrainingSet": _define_record(TrainingSet, "points y C"),
    # Decision functions.
    "KernelExpansion": _define_record(KernelExpansion, "support weights intercepts"),
    "FittedFunction": _define_record(FittedFunction, "rows weights w intercept"),
    "FitResult": _define_record(FitResult, "function gap n_iter status"),
    "BinaryModel": _define_record(BinaryModel, "fit margin C mu nu bounds distance ball"),
    # The geometric results in `distance_` and `ball_`.
    "Distance": _define_record(
        Distance,
        f"value upper points weights normal intersecting bodies _slab_normal {_RUN_FIELDS}",
    ),
    "EnclosingBall": _define_record(
        EnclosingBall, f"center radius points _support_indices _support_weights {_RUN_FIELDS}"
    ),
    "ReducedHull": _define_record(ReducedHull, "point_set mu sample_weight"),
    "BoundedWeightPoints": _define_record(BoundedWeightPoints, "points max_weights"),
    "FeatureHull": _define_record(FeatureHull, "features max_weights"),
    "Trace": _define_record(Trace, "_records"),
    "DistanceRecord": _define_record(
        DistanceRecord, f"value points vertices simplex away transfer sample {_STEP_FIELDS}"
    ),
    "BallRecord": _define_record(
        BallRecord, f"center radius core_set farthest away sample {_STEP_FIELDS}"
    ),
    "Sample": _define_record(Sample, "rows violators doubled earlier n k"),
    "Transfer": _define_record(Transfer, "body source target"),
    # Types of Python and SciPy.
    "range": _define_record(
        range, "start stop step", build=lambda f: range(f["start"], f["stop"], f["step"])
    ),
    "partial": _define_record(
        partial,
        "func args keywords",
        build=lambda fields: partial(fields["func"], *fields["args"], **fields["keywords"]),
    ),
    "AlphabetValidator": _define_record(
        MethodType,
        "kernel",
        lambda method: {"kernel": method.__self__},
        lambda fields: fields["kernel"]._validate_strings,
    ),
} | {
    cls.__name__: _define_record(
        cls, "data indices indptr shape", build=partial(_build_sparse, cls)
    )
    for cls in (sparse.csr_array, sparse.csc_array, sparse.csr_matrix, sparse.csc_matrix)
}

_FIELD_DEFAULTS: dict[str, Fields] = {
    "Distance": {"_slab_normal": None},
    "MonomialFeatureMap": {"origin": None},
}
"""The values of fields that older files do not have."""

_NAMES_BY_CLASS = {record_type.cls: name for name, record_type in RECORD_TYPES.items()}


def find_record_name(value: object) -> str | None:
    """Return the key of `RECORD_TYPES` under which `value` is stored, if there is one."""
    if isinstance(value, MethodType) and value.__func__ is not kernels.Mismatch._validate_strings:
        return None
    return _NAMES_BY_CLASS.get(type(value))


def build_record(name: str, fields: Fields) -> Any:
    """Return an instance of the record type `name`. Fields that it does not have are ignored."""
    record_type = RECORD_TYPES[name]
    fields = _FIELD_DEFAULTS.get(name, {}) | fields
    return record_type.build({field: fields[field] for field in record_type.field_names})
