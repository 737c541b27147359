"""The subcommand ``predict``: apply a model file to the samples of another file."""

import argparse
from pathlib import Path
from typing import Any

lazy import numpy as np
lazy from sklearn.base import is_classifier, is_regressor

from polydist.cli._arguments import (
    Subparsers,
    add_input_arguments,
    add_subcommand,
    get_reader_options,
)
from polydist.cli._output import check_output_paths
from polydist.cli._predictions import (
    attach_column_names,
    format_outlier_labels,
    report_score,
    write_predictions,
)
from polydist.cli._report import CommandReport
from polydist.cli._startup import import_scikit_learn
lazy from polydist.files import Data
lazy from polydist.files._labels import check_label_spelling
lazy from polydist.files._messages import format_list
lazy from polydist.files._points import read_named_columns
lazy from polydist.files._sequences import read_sequence_files
lazy from polydist.kernels._string.kernels import StringKernel
lazy from polydist.svm import NodeClassifier
lazy from polydist.svm._model_file.archive import read_model_file
lazy from polydist.svm._model_file.inputs import ModelInputs


def add_predict_parser(subparsers: Subparsers) -> None:
    """Declare ``polydist predict``."""
    parser = add_subcommand(
        subparsers,
        "predict",
        run_predict,
        summary="apply a saved model to new samples, matching their columns by name",
        examples=["penguins.model new.csv --predictions out.csv"],
        usage="MODEL FILE",
    )
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="file from svm --save, or from save_model")
    add("file", type=Path, metavar="FILE", help="samples to predict, with or without labels")
    add(
        "--columns",
        type=lambda text: text.split(","),
        metavar="A,B",
        help="columns of FILE, in the order of the model's (default: those with the same names)",
    )
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print the full result as JSON")
    add("--predictions", type=Path, metavar="OUT", help="write a CSV file with one row per sample")
    add_input_arguments(parser, has_coordinates=False)


def run_predict(arguments: argparse.Namespace) -> None:
    """Predict each sample, and score the predictions if the file has the label column."""
    check_output_paths(arguments, arguments.model, arguments.file)
    import_scikit_learn()
    estimator, inputs = read_model_file(arguments.model)
    data = _read_samples(arguments, estimator, inputs)
    model = inputs.attach_scaler(estimator) if inputs else estimator
    names = getattr(model, "feature_names_in_", None)
    predictions = model.predict(data.X if names is None else attach_column_names(data.X, [*names]))
    y = data.y
    if is_classifier(estimator):
        classes = np.array((inputs and inputs.classes) or estimator.classes_, str)
        predictions = classes[estimator.classes_.searchsorted(predictions)]
        if y is not None and not arguments.exact_labels:
            labels = [*classes.tolist(), *np.unique_values(y).tolist()]
            check_label_spelling(labels, f"{arguments.model} and {data.path}")
    elif not is_regressor(estimator):
        predictions, y = format_outlier_labels(predictions), None

    report = CommandReport()
    report.add_point_file(data)
    is_scaled = model is not estimator
    text = f"{type(estimator).__name__}, {estimator.kernel_!r}"
    report.add_line("model", f"{text}, on scaled columns" if is_scaled else text, scaled=is_scaled)
    report_score(report, "test", y, predictions)
    text = format_list(predictions.round(7) if predictions.dtype == float else predictions)
    report.add_line("predicted", text, predicted=predictions, lines=data.lines)
    if arguments.predictions:
        write_predictions(arguments.predictions, data, {"predicted": predictions})
        report.add_line("predictions", str(arguments.predictions))
    print(report.to_json() if arguments.json else report)


def _read_samples(
    arguments: argparse.Namespace, estimator: Any, inputs: ModelInputs | None
) -> Data:
    """Read the columns in `inputs` or, for a file from `save_model`, the estimator's features."""
    format = get_reader_options(arguments)["format"]
    if isinstance(estimator.kernel_, StringKernel):
        support_sequences = np.ravel(getattr(estimator, "support_vectors_", [])).tolist()
        return read_sequence_files([arguments.file], format, support_sequences)[0]
    if inputs:
        columns = inputs.columns
    elif hasattr(estimator, "n_features_in_") and not isinstance(estimator, NodeClassifier):
        numbers = range(1, estimator.n_features_in_ + 1)
        columns = list(map(str, getattr(estimator, "feature_names_in_", numbers)))
    else:
        raise ValueError(
            f"The samples of {arguments.model} are neither points nor sequences. "
            "Apply it in Python, with polydist.svm.load_model."
        )
    if arguments.columns and len(arguments.columns) != len(columns):
        raise ValueError(
            f"--columns has {len(arguments.columns)} names. Pass one for each column of the "
            f"model: {format_list(columns)}."
        )
    return read_named_columns(
        arguments.file,
        arguments.columns or columns,
        format,
        kind=inputs.kind if inputs else None,
        label=inputs.label if inputs else None,
        continuous=is_regressor(estimator),
        is_explicit=bool(arguments.columns),
    )
