"""A command in its own process, where the imports of scikit-learn are lazy."""

import subprocess
import sys

import numpy as np

from polydist.cli import main

PROCESS_SOURCE = """
import sys
from polydist.cli import _run_process
assert _run_process() == 0
assert sys.get_lazy_imports() == "normal" and sys.get_lazy_imports_filter() is None
imported = {"scipy.optimize", "scipy.stats"} & set(sys.modules)
assert not imported, imported
"""


def test_svm_skips_unused_imports_and_prints_the_same_report(tmp_path, capsys):
    X = np.random.default_rng(0).normal(size=(30, 2))
    path = tmp_path / "table.csv"
    np.savetxt(path, np.c_[X, X[:, 0] > 0], "%g", ",", header="x,y,label", comments="")
    arguments = ["svm", str(path), "--label", "label", "--kernel", "rbf", "--scale"]
    assert main(arguments) == 0
    report = subprocess.check_output([sys.executable, "-c", PROCESS_SOURCE, *arguments], text=True)
    assert report == capsys.readouterr().out
