"""Reporting and writing predictions, for the subcommands ``svm`` and ``predict``."""

from pathlib import Path
from typing import Any

lazy import numpy as np
lazy import pandas as pd
lazy from numpy.typing import NDArray

from polydist._utils.output import format_count
from polydist.cli._report import CommandReport
from polydist.cli._scoring import has_label, score_predictions
lazy from polydist.files import Data, write_table
lazy from polydist.files._messages import format_list
lazy from polydist.svm._model_file.inputs import has_feature_names


def attach_column_names(X: Any, names: list[str]) -> Any:
    """Return X as a DataFrame, unless `names` has duplicates or consists of column numbers."""
    return pd.DataFrame(X, columns=names) if has_feature_names(names) else X


def format_outlier_labels(predictions: NDArray[Any]) -> NDArray[np.str_]:
    """Convert the predictions of an unsupervised estimator from ±1 to text."""
    return np.where(predictions > 0, "inlier", "outlier")


def report_score(
    report: CommandReport, name: str, y: NDArray[Any] | None, predictions: NDArray[Any]
) -> None:
    """Add the score on the labelled rows or, if there are none, a count of the predictions."""
    if y is not None and (is_labelled := has_label(y)).any():
        text, fields = score_predictions(y[is_labelled], predictions[is_labelled])
        if not is_labelled.all():
            text += f"; {format_count(int((~is_labelled).sum()), 'row')} without a label"
    elif predictions.dtype == float:
        text = format_count(len(predictions), "prediction")
        fields = {"n": len(predictions)}
    else:
        labels, counts = np.unique_counts(predictions)
        class_sizes = dict(zip(labels.tolist(), counts.tolist(), strict=True))
        text = format_list(f"{label} ({size:,})" for label, size in sorted(class_sizes.items()))
        fields = {"n": len(predictions), "predicted": class_sizes}
    report.add_line(name, text, **{name: fields})


def write_predictions(path: Path, data: Data, output_columns: dict[str, NDArray[Any]]) -> None:
    """Write one row per input row. A row that was dropped has only its line number."""
    label_columns = [(data.label, data.y)] if data.label else []
    named_columns = [*data.ids.items(), *label_columns, *output_columns.items()]
    lines = np.concatenate([data.lines, data.left_out])
    order = lines.argsort()
    padding = np.full(len(data.left_out), None)
    columns = [
        np.concatenate([column.astype(object), padding])[order] for _, column in named_columns
    ]
    header = ["line", *(name for name, _ in named_columns)]
    write_table(path, header, [lines[order].tolist(), *columns])
