"""The solution path: the two-class SVM at every C and every mu, from one computation.

solution_path.py   the entry point `solution_path`
result.py          `SolutionPath` and `Event`
problem.py         the training problem, with duplicate rows merged
breakpoints.py     the parameterization by λ = 1/C, and the duality gap bound of a segment
exact.py           the exact path, with tracker.py (its state) and homotopy.py (its compiled steps)
gram.py            the points of the exact path, and their inner products
screening.py       batches of the exact path on the points near the margin, with working_set.py
approximate.py     the approximate path
record.py          compact storage of a path, and reconstruction of the weights
locate.py          conversion of a C or a mu to λ
validation.py      held-out and cross-validated errors along a path
error_curve.py     `ErrorCurve`, the error as a step function of C
"""

from polydist.svm._path.error_curve import ErrorCurve
from polydist.svm._path.result import Event, SolutionPath
from polydist.svm._path.solution_path import solution_path

__all__ = ["ErrorCurve", "Event", "SolutionPath", "solution_path"]
