"""Reduction of the fixed cost of a command, which exceeds the time to solve a small problem."""

import gc
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_GC_THRESHOLD = 200_000  # allocations. Imports create about this many objects, and no garbage

# What the estimators and the commands use of scikit-learn. Anything else is imported as usual.
_SCIKIT_LEARN_NAMES = {
    "sklearn.base": ["BaseEstimator"],
    "sklearn.model_selection": ["StratifiedKFold", "cross_val_predict"],
    "sklearn.pipeline": ["Pipeline"],
    "sklearn.preprocessing": ["StandardScaler"],
    "sklearn.utils": ["check_array", "compute_class_weight", "indexable"],
    "sklearn.utils.multiclass": ["check_classification_targets"],
}


@contextmanager
def reduce_garbage_collection() -> Iterator[None]:
    """Collect rarely in the block, and never after it. The process should then exit."""
    gc.set_threshold(_GC_THRESHOLD)
    try:
        yield
    finally:
        gc.freeze()  # the collections at exit would visit every object of every library


def import_scikit_learn() -> None:
    """Import scikit-learn with its own imports made lazy.

    Its packages otherwise import nearly all of SciPy, of which the commands use very little.
    """
    previous_mode, previous_filter = sys.get_lazy_imports(), sys.get_lazy_imports_filter()
    sys.set_lazy_imports_filter(lambda importer, *_: str(importer).partition(".")[0] == "sklearn")
    sys.set_lazy_imports("all")
    try:
        for module_name, names in _SCIKIT_LEARN_NAMES.items():
            module = importlib.import_module(module_name)
            for name in names:
                getattr(module, name)
    finally:
        sys.set_lazy_imports(previous_mode)
        sys.set_lazy_imports_filter(previous_filter)
