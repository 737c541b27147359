import math
import re
import subprocess
import sys

import pytest
from PIL import Image

from polydist.cli import main
from polydist.datasets import iris_petals

LARGE_LIBRARIES = {"matplotlib", "numba", "numpy", "pandas", "scipy", "shapely", "sklearn"}


def test_demo_prints_bounds_and_writes_figures(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["demo"]) == 0
    report = capsys.readouterr().out
    lower, upper = map(float, re.search(r"\[(.*), (.*)\]", report).groups())
    assert lower <= math.dist([1.9, 0.4], [3.0, 1.1]) <= upper < lower + 1e-12
    assert "mu = 0.1923" in report
    assert str((tmp_path / "polydist-demo").resolve()) in report
    names = re.findall(r"\S+\.png", report)
    assert len(names) == 6
    for name in names:
        with Image.open(tmp_path / "polydist-demo" / name) as image:
            assert image.width == 1220


def test_invalid_output_directory_is_reported(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert main(["demo", "--out", str(tmp_path / "file")]) == 1
    assert "Choose another directory" in capsys.readouterr().err


@pytest.mark.parametrize("arguments", [[], ["--help"], ["svm", "--help"]], ids=str)
def test_help_imports_no_large_library(arguments):
    code = f"""
import contextlib, sys
from polydist.cli import main
with contextlib.suppress(SystemExit):
    main({arguments})
imported = {LARGE_LIBRARIES} & set(sys.modules)
assert not imported, imported
"""
    assert "examples:" in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_unknown_iris_species_is_rejected():
    with pytest.raises(ValueError, match=r"Choose from .*setosa"):
        iris_petals("rose")
