"""`SVC` on real tables against LIBSVM and oneDAL: fit, predict, grid search and command line."""

import subprocess
import sys
import tempfile
import warnings
from functools import cache, partial
from pathlib import Path

import pandas as pd
import sklearn.svm
from sklearn.datasets import load_digits
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV

import polydist.svm
from benchmarks import labelled_tables
from benchmarks.harness import (
    DATA_DIRECTORY,
    format_ratio,
    format_time,
    measure_time,
    print_header,
    print_row,
    print_summary,
)
from benchmarks.labelled_tables import CELLS, HELD_OUT_TABLES, JUICE, LEAVES, TUNING_TABLES
from benchmarks.peer_process import PeerProcess
from benchmarks.svm import load_libsvm_file

GRID = {"C": [0.1, 1, 10], "gamma": [0.01, 0.1]}
FOLD_COUNT = 3
MAX_QUICK_ROWS = 6000
PREDICTION_ROW_COUNT = 1000
DURATION = 0.5  # seconds of repeats for each time
TIME_COLUMNS = "polydist", "LIBSVM", "oneDAL", "Speedup"

PEER_SCRIPT = """
import sys
import pandas as pd
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.svm import SVC
X = pd.read_csv(sys.argv[1])
y = X.pop("label")
print(SVC().fit(X, y).score(X, y), cross_val_score(SVC(), X, y, cv=StratifiedKFold(5)).mean())
"""

load_table = cache(labelled_tables.load_labelled_table)


def iter_special_cases():
    """Yield (name, X, y, parameters) for many classes, few rows and a Gram matrix."""
    X, y = load_table(LEAVES)
    for parameters in {"kernel": "linear"}, {}, {"nu": 0.3}:
        yield "leaf_id_flavia", X[:600], y[:600], parameters
    yield "leaf_id_flavia", X, y, {}
    if DATA_DIRECTORY.exists():
        X, y = load_libsvm_file("pendigits.gz")
        yield "pendigits", X.toarray() / 100, y, {}
    X, y = load_digits(return_X_y=True)
    for parameters in {}, {"kernel": "poly"}, {"nu": 0.1}:
        yield "digits", X[:1000], y[:1000], parameters
    X, y = load_table(JUICE)
    for parameters in {"kernel": "linear"}, {}:
        yield "OJ", X[:60], y[:60], parameters
    X, y = load_table(CELLS)
    yield "cells", rbf_kernel(X), y, {"kernel": "precomputed"}


def load_cases(tables, quick):
    cases = [(table.name, *load_table(table), {}) for table in tables]
    return [case for case in cases if not quick or len(case[1]) <= MAX_QUICK_ROWS]


def format_times(polydist_time, *peer_times):
    """Return the speedup over the faster peer, and the cells of `TIME_COLUMNS`."""
    ratio = min(peer_times) / polydist_time
    return ratio, [*map(format_time, (polydist_time, *peer_times)), format_ratio(ratio)]


def compare_fits(onedal, title, cases):
    """Time each fit. Return (name, X, y, polydist's model, LIBSVM's model) for each case."""
    print_header(title, "Table", "Shape", "Classes", "Parameters", *TIME_COLUMNS, "Duality gap")
    ratios, fits = [], []
    for name, X, y, parameters in cases:
        estimator_name = "NuSVC" if "nu" in parameters else "SVC"
        (polydist_time, model), (libsvm_time, libsvm_model) = (
            measure_time(
                partial(getattr(library, estimator_name)(**parameters).fit, X, y), DURATION
            )
            for library in (polydist.svm, sklearn.svm)
        )
        onedal_time = float("inf")
        if parameters.get("kernel") != "precomputed":  # for which `sklearnex` calls LIBSVM
            onedal_time, _ = onedal.measure(
                "time_onedal_fit", estimator_name, X, y, parameters, DURATION
            )
        ratio, cells = format_times(polydist_time, libsvm_time, onedal_time)
        ratios.append(ratio)
        fits.append((name, X, y, model, libsvm_model))
        shape = "{:,} × {:,}".format(*X.shape)
        description = ", ".join(f"`{key}={value!r}`" for key, value in parameters.items()) or "–"
        print_row(name, shape, len(model.classes_), description, *cells, f"{model.gap_:.0e}")
    print_summary(ratios)
    return fits


def compare_predictions(onedal, fits):
    title = f"Prediction of up to {PREDICTION_ROW_COUNT:,} rows"
    print_header(title, "Table", *TIME_COLUMNS, "Equal predictions")
    ratios = []
    for name, X, y, *models in fits:
        X_test = X[:PREDICTION_ROW_COUNT]
        (polydist_time, labels), (libsvm_time, libsvm_labels) = (
            measure_time(partial(model.predict, X_test), DURATION) for model in models
        )
        onedal_time, _ = onedal.measure("time_onedal_predict", "SVC", X, y, {}, X_test, DURATION)
        ratio, cells = format_times(polydist_time, libsvm_time, onedal_time)
        ratios.append(ratio)
        print_row(name, *cells, f"{(labels == libsvm_labels).mean():.1%}")
    print_summary(ratios)


def compare_grid_searches(onedal, cases):
    print_header("Grid search", "Table", *TIME_COLUMNS, "Best accuracy", "LIBSVM's")
    ratios = []
    for name, X, y, _ in cases:
        (polydist_time, search), (libsvm_time, libsvm_search) = (
            measure_time(partial(GridSearchCV(library.SVC(), GRID, cv=FOLD_COUNT).fit, X, y), 0)
            for library in (polydist.svm, sklearn.svm)
        )
        onedal_time, _ = onedal.measure("time_onedal_grid_search", X, y, GRID, FOLD_COUNT)
        ratio, cells = format_times(polydist_time, libsvm_time, onedal_time)
        ratios.append(ratio)
        print_row(name, *cells, f"{search.best_score_:.4f}", f"{libsvm_search.best_score_:.4f}")
    print_summary(ratios)


def measure_process(*arguments):
    command = [sys.executable, *arguments]
    return measure_time(partial(subprocess.run, command, capture_output=True, check=True), 0)[0]


def compare_commands(cases):
    print_header("Command line", "Table", "polydist", "pandas and LIBSVM", "Speedup")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "table.csv"
        for name, X, y, _ in cases:
            frame = pd.DataFrame(X).add_prefix("x").assign(label=[f"class {k}" for k in y])
            frame.to_csv(path, index=False)
            arguments = "svm", path, "--label", "label", "--kernel", "rbf"
            polydist_time = measure_process("-m", "polydist", *arguments)
            _, cells = format_times(polydist_time, measure_process("-c", PEER_SCRIPT, path))
            print_row(name, *cells)


def run_suite(quick):
    warnings.simplefilter("ignore")
    cases = load_cases(HELD_OUT_TABLES, quick)
    with PeerProcess("sklearnex") as onedal:
        for _, X, y, _ in cases:  # load the compiled code of both libraries
            polydist.svm.SVC().fit(X, y).predict(X[:PREDICTION_ROW_COUNT])
        onedal.measure("time_onedal_predict", "SVC", *cases[0][1:3], {}, cases[0][1], 0)
        compare_predictions(onedal, compare_fits(onedal, "Training time on held-out tables", cases))
        compare_grid_searches(onedal, cases[:3] if quick else cases[:-2])
        compare_fits(onedal, "Training time on tuning tables", load_cases(TUNING_TABLES, quick))
        compare_fits(onedal, "Many classes, few rows and a Gram matrix", iter_special_cases())
    compare_commands(cases[:1] if quick else cases[:-2])
