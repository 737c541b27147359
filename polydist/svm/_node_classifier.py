"""Node classification on a graph with the heat kernel (Vert 2004)."""

import copy
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pandas import isna

from polydist._utils.arrays import Mask, Matrix, Vector
from polydist._utils.cost_model import GRAPH_NORM_BOUND_RTOLS
from polydist.kernels import Graph, GraphLike, Heat, KernelInput
from polydist.kernels._graph.conversion import as_node_list
from polydist.kernels._graph.features import NodeFeatures
from polydist.kernels._graph.graph import as_graph, sort_graph
from polydist.svm._base import TrainingData
from polydist.svm._svc import SVC
from polydist.svm._validation import ClassWeightLike, DecisionFunctionShape

_MIN_SIGNIFICANT_HEAT = 1e-10  # 100 times the approximation error of the heat kernel
_MAX_VALUES = 2**21  # decision values of `predict`; more are computed in batches


class NodeClassifier(SVC):
    """An `SVC` on the nodes of a graph, with the heat kernel.

    Fitting computes the kernel columns of the labelled nodes. Predicting any number of nodes needs
    one further application of the kernel, and their normalization. Clones made by cross-validation
    and grid search share the cached columns. No result depends on the order of the graph's nodes.

    Parameters
    ----------
    graph : Graph, or any input that `polydist.kernels.Graph` accepts
    t : float
        The diffusion time. With a larger `t`, a label influences more distant nodes.
    C : float
        The penalty on the hinge loss.
    normalize : bool
        Scale the kernel to a unit diagonal. An unnormalized kernel needs a much larger C.
    probes : int or None
        If the exact diagonal of all nodes would take more than a few seconds, the diagonal at
        unlabelled nodes is estimated from this many seeded random ±1 vectors. None always computes
        it exactly, which costs one application of the kernel per node.
    tol, class_weight, decision_function_shape, break_ties
        As in `SVC`.

    Attributes
    ----------
    graph_ : Graph
    labelled_ : list
        The training nodes of positive weight.
    unreached_ : list
        The nodes whose kernel value with every labelled node is negligible. See `reaches`.
    classes_, support_vectors_, dual_coef_, gap_, margin_, kernel_
        These and the other attributes are as in `SVC`.

    Examples
    --------
    >>> from polydist.svm import NodeClassifier
    >>> edges = [("a", "b"), ("b", "c"), ("c", "d"), ("x", "y")]
    >>> model = NodeClassifier(edges).fit(["a", "d"], ["left", "right"])
    >>> model.predict(["b", "c"]).tolist(), model.unreached_
    (['left', 'right'], ['x', 'y'])
    """

    # Parameters of SVC that this class does not expose. `fit` sets the kernel.
    kernel: Any = None
    degree = 3
    gamma = "scale"
    coef0 = 0.0
    cache_size = 200
    verbose = False
    max_iter = -1

    def __init__(
        self,
        graph: GraphLike,
        t: float = 3.0,
        C: float = 1.0,
        *,
        normalize: bool = True,
        probes: int | None = 64,
        tol: float = 1e-3,
        class_weight: ClassWeightLike = None,
        decision_function_shape: DecisionFunctionShape = "ovr",
        break_ties: bool = False,
    ) -> None:
        self._set_parameters(locals())
        # The last `Graph` converted from `graph`, if any. Clones share this list.
        self._graph_cache: list[Graph] = []

    def __sklearn_clone__(self) -> Self:
        """Return a clone that shares the graph, which is never modified, and its cached columns."""
        parameters = self.get_params(deep=False)
        clone = type(self)(parameters.pop("graph"), **copy.deepcopy(parameters))
        clone._graph_cache = self._graph_cache
        if hasattr(self, "_metadata_request"):
            clone._metadata_request = copy.deepcopy(self._metadata_request)
        return clone

    def fit(
        self,
        X: KernelInput | Mapping[Hashable, object],
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit the classifier on the labelled nodes.

        Parameters
        ----------
        X : sequence of nodes, or a dict or Series from node to label
        y : array_like of shape (n_samples,), optional
            Labels of any type, of two or more classes. Omit it if X contains the labels.
        sample_weight : array_like of shape (n_samples,), optional

        Returns
        -------
        self
        """
        labels: Any = y
        if y is None and hasattr(X, "items") and getattr(X, "ndim", 1) == 1:
            items = list(X.items())
            X = [node for node, _ in items]
            labels = [label for _, label in items]
        if labels is not None and isna(np.asarray(labels, dtype=object)).any():
            raise ValueError("Some labels are missing from y. Pass only the labelled nodes to fit.")
        return super().fit(as_node_list(X), labels, sample_weight)

    def _validate_training_data(self, X: Any, sample_weight: Any) -> TrainingData:
        self.__dict__.pop("_expansion", None)
        graph = as_graph(self.graph)  # convert at every fit: the caller may have modified it
        if graph is not self.graph:
            graph = next((old for old in self._graph_cache if old.is_equal_to(graph)), graph)
            self._graph_cache[:] = [graph]
        self.graph_ = graph
        self.kernel = Heat(graph, self.t, self.normalize, self.probes)
        data = super()._validate_training_data(X, sample_weight)
        self.labelled_ = [
            node for node, weight in zip(X, data.sample_weight, strict=True) if weight
        ]
        return data

    def _resolve_nodes(self, X: Any) -> list[Any]:
        """Return X as a list of nodes, or all nodes if X is None."""
        self._get_expansion()
        return as_node_list(self.graph_.nodes if X is None else X)

    def predict(self, X: KernelInput | None = None) -> NDArray[Any]:
        """Predict the class of each node in X, by default in ``graph_.nodes``."""
        nodes = self._resolve_nodes(X)
        support, weights, intercepts = self._get_expansion()
        assert isinstance(support, NodeFeatures)
        space = support.space
        # For few nodes, as in cross-validation, the exact scales also cache the next fit's columns.
        is_supported = len(space.training_nodes) < len(nodes) <= _MAX_VALUES // len(intercepts)
        if self.break_ties or not len(support) or not is_supported:
            return super().predict(nodes)
        indices = support.transform(nodes).nodes
        sums = support.compute_unscaled_sum(weights, indices).T
        class_indices = np.empty(len(nodes), np.intp)
        undecided = np.arange(len(nodes))

        def compute_values(scales: Vector) -> Matrix:
            return np.asarray(sums[undecided] * scales[:, np.newaxis] + intercepts)

        # Each decision value is monotone in its node's scale, even after rounding, so bounds on the
        # scale give the same class as its exact value if they give one at all.
        for rtol in GRAPH_NORM_BOUND_RTOLS:
            if (scale_bounds := space.bound_scales(indices[undecided], rtol)) is None:
                break
            first, second = map(compute_values, scale_bounds)
            class_indices[undecided] = self._predict_class_indices(first)
            undecided = undecided[~self._has_constant_class(first, second)]
        values = compute_values(space.compute_scales(indices[undecided]))
        class_indices[undecided] = self._predict_class_indices(values)
        return self.classes_.take(class_indices)

    def _has_constant_class(self, first: Matrix, second: Matrix) -> Mask:
        """Return whether all decision values between `first` and `second` give a row one class."""
        if len(self.classes_) == 2:
            return np.asarray((first[:, 0] >= 0) == (second[:, 0] >= 0))
        min_votes = np.minimum(self._count_votes(first > 0), self._count_votes(second > 0))
        wins_all_pairs = min_votes.max(axis=1) == len(self.classes_) - 1
        return np.asarray(wins_all_pairs | ((first > 0) == (second > 0)).all(axis=1))

    def decision_function(self, X: KernelInput | None = None) -> Matrix:
        """Return `SVC.decision_function` for each node in X, by default in ``graph_.nodes``."""
        return super().decision_function(self._resolve_nodes(X))

    def reaches(self, X: Iterable[Hashable] | None = None) -> Mask:
        """Return whether each node has a significant kernel value with the labelled nodes.

        The value is negligible if the node's connected component has no labelled node, or if all
        labelled nodes are too far away for the diffusion time `t`. The decision value of such a
        node equals the intercept, so its prediction is meaningless.

        Parameters
        ----------
        X : sequence of nodes, optional
            The default is ``graph_.nodes``.

        Returns
        -------
        ndarray of bool, of shape (n_nodes,)
        """
        nodes = self._resolve_nodes(X)
        assert isinstance(self.kernel_, Heat)
        graph = sort_graph(self.graph_)  # its operator is cached since the fit
        heat = Heat(graph, self.kernel_.t).spread(self.labelled_)
        return np.asarray(heat[graph.index(nodes)] > _MIN_SIGNIFICANT_HEAT)

    @property
    def unreached_(self) -> list[Hashable]:
        """The nodes for which `reaches` is false."""
        return [self.graph_.nodes[i] for i in np.flatnonzero(~self.reaches()).tolist()]
