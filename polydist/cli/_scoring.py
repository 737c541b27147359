"""Label encoding, scoring and cross-validation for the subcommands that fit an estimator."""

import re
import warnings
from typing import Any

lazy import numpy as np
lazy from numpy.typing import NDArray
lazy from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict

from polydist._utils.output import format_count
from polydist.cli._report import CommandReport
lazy from polydist._utils.arrays import Mask
lazy from polydist.files import Data
lazy from polydist.files._cells import parse_number
lazy from polydist.files._messages import format_line_numbers, format_list

_DEFAULT_FOLD_COUNT = 5
_MAX_CLASS_COUNT = 200  # one-vs-one fits a model for each pair of classes
_INTEGER = re.compile(r"[-+−]?[0-9]{1,15}")


class LabelledSamples:
    """The rows of a file that have a label. The other rows are recorded in ``data.notes``.

    Attributes
    ----------
    is_labelled : ndarray of bool
        For each row of ``data.X``.
    X : ndarray or sparse matrix
    raw_labels : ndarray
        The labels as read from the file.
    y : ndarray
        The labels to fit. Integer class labels are converted from strings to numbers, so that
        they sort numerically and +1 is the positive class.
    """

    def __init__(self, data: Data) -> None:
        self.is_labelled = has_label(data.y)
        if not self.is_labelled.any():
            raise ValueError(f"No point of {data.path} has a label. Choose another --label.")
        rows: Mask | slice = slice(None)
        if not self.is_labelled.all():
            rows = self.is_labelled
            lines = data.lines[~self.is_labelled]
            data.notes.append(
                f"excluded {format_count(len(lines), 'row')} without a label from the fit: "
                f"{format_line_numbers(lines)}"
            )
        self.X = data.X[rows]
        self.raw_labels = self.y = data.y[rows]
        self._integer_classes: tuple[NDArray[np.int_], NDArray[np.str_]] | None = None
        if self.y.dtype != float:
            self._convert_integer_labels()

    def _convert_integer_labels(self) -> None:
        """Convert `y` to integers if its classes are distinct integers without leading zeros."""
        names = np.sort(np.unique_values(self.y))
        if not all(_INTEGER.fullmatch(name) and (name == "0" or name[0] != "0") for name in names):
            return
        numbers = np.array([int(parse_number(name)) for name in names])
        if len(set(numbers)) == len(names):
            order = numbers.argsort()
            self.y = numbers[names.searchsorted(self.y)]
            self._integer_classes = numbers[order], names[order]

    def decode_labels(self, y: NDArray[Any]) -> NDArray[Any]:
        """Convert labels from the encoding of `self.y` back to that of `raw_labels`."""
        if self._integer_classes is None:
            return y
        numbers, names = self._integer_classes
        return names[numbers.searchsorted(y)]


def has_label(y: NDArray[Any]) -> Mask:
    """Return a mask of the labels that are not missing."""
    return np.asarray(~np.isnan(y) if y.dtype == float else y != "")


def report_classes(report: CommandReport, labels: NDArray[Any]) -> None:
    """Add the classes and their sizes. Raise ValueError if there are too few or too many."""
    classes = np.sort(np.unique_values(labels))
    if not 2 <= len(classes) <= _MAX_CLASS_COUNT:
        raise ValueError(
            f"The label has {format_count(len(classes), 'class')} ({format_list(classes, 4)}), but "
            f"a classifier requires 2 to {_MAX_CLASS_COUNT}. Choose another column with --label."
        )
    sizes = np.bincount(classes.searchsorted(labels))
    class_sizes = dict(zip(classes.tolist(), sizes.tolist(), strict=True))
    text = format_list((f"{name} ({size:,})" for name, size in class_sizes.items()), 13)
    report.add_line("classes", text, class_sizes=class_sizes)


def report_fit(report: CommandReport, estimator: Any) -> None:
    """Add the number of support vectors and the duality gap of a fitted estimator."""
    support_count = format_count(len(estimator.support_), "support vector")
    text = f"{support_count}, relative duality gap {estimator.gap_:.1e}"
    report.add_line("fit", text, gap=estimator.gap_)


def report_cross_validation(
    report: CommandReport, model: Any, X: Any, y: NDArray[Any], requested_folds: int | None
) -> NDArray[Any] | None:
    """Add the cross-validated score, and return the held-out predictions.

    Return None if `requested_folds` is 0. If a fold fails, raise ValueError, unless
    `requested_folds` is None: the report then states the failure, and the result is None.
    """
    if requested_folds == 0:
        return None
    is_regression = y.dtype == float
    max_fold_count = len(y) if is_regression else int(np.unique_counts(y).counts.max())
    fold_count = requested_folds or max(2, min(_DEFAULT_FOLD_COUNT, max_fold_count))
    splitter_class = KFold if is_regression or fold_count > max_fold_count else StratifiedKFold
    try:
        splitter = splitter_class(fold_count, shuffle=True, random_state=0)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The (least populated class|number of unique)")
            predictions: NDArray[Any] = cross_val_predict(model, X, y, cv=splitter)
    except ValueError as error:
        if requested_folds is not None:
            raise ValueError(f"With --cv {requested_folds}: {error}") from None
        report.add_line("held out", f"not scored, because a fold failed: {error}", cv=None)
        return None
    text, fields = score_predictions(y, predictions)
    text = f"{text}, {fold_count}-fold cross-validation"
    report.add_line("held out", text, cv={"folds": fold_count, **fields})
    return predictions


def score_predictions(y: NDArray[Any], predictions: NDArray[Any]) -> tuple[str, dict[str, Any]]:
    """Return the accuracy, or the RMSE and R² of a regression, as text and as JSON fields."""
    sample_count = len(y)
    if y.dtype == float:
        mean_squared_error = float(np.mean((y - predictions) ** 2))
        variance = float(y.var())
        rmse = mean_squared_error**0.5
        r2 = 1 - mean_squared_error / variance if variance else np.nan
        return f"RMSE {rmse:.4g}, R2 {r2:.3f}", {"n": sample_count, "rmse": rmse, "r2": r2}
    correct_count = int((y == predictions).sum())
    accuracy = correct_count / sample_count
    fields = {"n": sample_count, "correct": correct_count, "accuracy": accuracy}
    return f"accuracy {accuracy:.2%} ({correct_count:,} of {sample_count:,})", fields
