"""The subcommand ``svm``: fit an estimator, cross-validate it, and predict."""

import argparse
from pathlib import Path
from typing import Any

lazy import numpy as np
lazy from numpy.typing import NDArray
lazy from sklearn.base import clone, is_classifier
lazy from sklearn.pipeline import Pipeline, make_pipeline
lazy from sklearn.preprocessing import StandardScaler

from polydist.cli._arguments import (
    DISTANCE_METHOD_CHOICES,
    Subparsers,
    add_input_arguments,
    add_kernel_arguments,
    add_method_arguments,
    add_output_arguments,
    add_subcommand,
    get_kernel_options,
    get_reader_options,
    get_specified_options,
    has_string_kernel,
)
from polydist.cli._output import check_output_paths, is_animation_requested, write_outputs
from polydist.cli._predictions import (
    attach_column_names,
    format_outlier_labels,
    report_score,
    write_predictions,
)
from polydist.cli._report import CommandReport, format_vector, format_with_bounds
from polydist.cli._scoring import (
    LabelledSamples,
    report_classes,
    report_cross_validation,
    report_fit,
)
from polydist.cli._startup import import_scikit_learn
lazy from polydist import plot, svm
lazy from polydist.files import Data, read_together
lazy from polydist.files._sequences import join_sequence_classes, read_sequence_files
lazy from polydist.svm._model_file.archive import write_model_file
lazy from polydist.svm._model_file.inputs import ModelInputs

# The class in `polydist.svm` for each value of --model.
_ESTIMATOR_CLASS_NAMES = {
    "svc": "SVC",
    "hull": "HullSVC",
    "nu": "NuSVC",
    "svr": "SVR",
    "nusvr": "NuSVR",
    "oneclass": "OneClassSVM",
    "svdd": "SVDD",
}
_REGRESSION_MODELS = ("svr", "nusvr")
_UNSUPERVISED_MODELS = ("oneclass", "svdd")
_MAX_COLUMN_RANGE_RATIO = 20  # above this, the column with the largest range dominates a kernel


def add_svm_parser(subparsers: Subparsers) -> None:
    """Declare ``polydist svm``."""
    parser = add_subcommand(
        subparsers,
        "svm",
        run_svm,
        summary="fit a support vector machine, cross-validate it and predict",
        examples=[
            "penguins.csv --label species --ignore year --scale --save penguins.model",
            "positives.fa negatives.fa --kernel spectrum -k 5 --normalize",
            "a9a.gz --test a9a.t.gz --kernel rbf --gamma 0.05 --predictions out.csv",
            "points.csv --mu 0.1 --method gilbert --plot steps.gif",
        ],
        usage="FILE [FILE ...]",
    )
    add = parser.add_argument
    add(
        "files",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="training samples and their labels, or one FASTA file for each class",
    )
    add(
        "--label",
        metavar="COLUMN",
        help="label column, by name or 1-based number (default: detect)",
    )
    add("--test", type=Path, metavar="FILE", help="samples to predict, with or without labels")
    add(
        "--cv",
        type=int,
        metavar="K",
        help="cross-validation folds, or 0 for none (default: 5, or 0 with --test)",
    )
    add("--save", type=Path, metavar="MODEL", help="write a model file for polydist predict")
    add("--scale", action="store_true", help="standardize each column to unit variance")
    add(
        "--model",
        choices=_ESTIMATOR_CLASS_NAMES,
        metavar="NAME",
        help=f"estimator: {', '.join(_ESTIMATOR_CLASS_NAMES)} (default: svc; svr for a continuous "
        "target; hull with --mu or --method)",
    )
    add("-C", "--C", type=float, help="penalty on errors; inf gives the hard margin (default: 1)")
    add("--mu", type=float, help="for hull: maximum weight of each sample (default: automatic)")
    add("--nu", type=float, help="upper bound on the fraction of margin errors (default: 0.5)")
    add("--epsilon", type=float, help="for svr: largest error without a penalty (default: 0.1)")
    add_method_arguments(parser, DISTANCE_METHOD_CHOICES)
    add_kernel_arguments(parser, allow_precomputed=True)
    add_output_arguments(
        parser,
        animation="the iterations of --model hull, or of other models as C increases",
        predictions_help="write a CSV file with a prediction for each row of --test, or of FILE",
    )
    add_input_arguments(parser)


def run_svm(arguments: argparse.Namespace) -> None:
    """Fit the selected estimator, score it, and write its predictions and figure."""
    check_output_paths(arguments, *arguments.files, arguments.test)
    kernel_options = get_kernel_options(arguments)
    model_name, training_data, datasets = _read_data_and_choose_model(arguments)
    if training_data.kind == "kernel" or arguments.kernel == "precomputed":
        if arguments.scale or arguments.kernel not in (None, "precomputed"):
            raise ValueError(
                f"{training_data.path} is a precomputed kernel. Omit --scale and --kernel."
            )
        kernel_options = {"kernel": "precomputed"}
    import_scikit_learn()
    estimator = _create_estimator(arguments, model_name, kernel_options)
    scaler = StandardScaler(with_mean=isinstance(training_data.X, np.ndarray))
    model = make_pipeline(scaler, estimator) if arguments.scale else estimator

    def prepare_features(X: Any) -> Any:  # for a figure's axis labels, and for `load_model`
        needs_names = arguments.plot or arguments.save
        return attach_column_names(X, training_data.columns) if needs_names else X

    samples = None if model_name in _UNSUPERVISED_MODELS else LabelledSamples(training_data)
    X = prepare_features(samples.X if samples else training_data.X)
    y = samples.y if samples else None
    report = CommandReport()
    for data in datasets:
        report.add_point_file(data)
    if samples and is_classifier(estimator):
        report_classes(report, samples.raw_labels)
    if is_animation_requested(arguments):
        _configure_for_animation(arguments, estimator, y)

    model.fit(X, y)
    _report_estimator(report, estimator, model_name, arguments.scale)
    if samples and is_classifier(estimator):
        _report_margin(report, estimator, samples.decode_labels(estimator.classes_))
    if kernel_options["kernel"] in ("rbf", "poly") and not arguments.scale:
        _report_unequal_column_ranges(report, training_data)

    def predict_and_score(name: str, data: Data) -> NDArray[Any]:
        predictions = model.predict(prepare_features(data.X))
        labels = (
            samples.decode_labels(predictions) if samples else format_outlier_labels(predictions)
        )
        report_score(report, name, data.y if samples else None, labels)
        return labels

    output_columns = {"predicted": predict_and_score("training", training_data)}
    if samples:
        fold_count = 0 if arguments.test and arguments.cv is None else arguments.cv
        held_out = report_cross_validation(report, model, X, samples.y, fold_count)
        if held_out is not None:
            output_columns["held_out"] = np.full(len(samples.is_labelled), None)
            output_columns["held_out"][samples.is_labelled] = samples.decode_labels(held_out)
    if arguments.test:
        output_columns = {"predicted": predict_and_score("test", datasets[-1])}
    if arguments.predictions:
        predicted_data = datasets[-1] if arguments.test else training_data
        write_predictions(arguments.predictions, predicted_data, output_columns)
        report.add_line("predictions", str(arguments.predictions))
    if arguments.save:
        _save_model(arguments.save, model, training_data, samples)
        report.add_line("saved", str(arguments.save))

    def plot_animation(**style: Any) -> Any:
        if model_name == "hull":
            return plot.steps(estimator, **style)
        parameter = f"{model.steps[-1][0]}__C" if arguments.scale else "C"
        penalties = estimator.C * np.logspace(-3, 0, 10)
        models = (clone(model).set_params(**{parameter: C}).fit(X, y) for C in penalties)
        frames = [plot.margin(fitted, X, y, theme=arguments.theme) for fitted in models]
        return plot.steps(frames, captions=[f"C = {C:.3g}" for C in penalties], **style)

    write_outputs(
        arguments, report, lambda **style: plot.margin(model, X, y, **style), plot_animation
    )


def _read_data_and_choose_model(arguments: argparse.Namespace) -> tuple[str, Data, list[Data]]:
    """Return the model name, the training data, and the data of each file, ending with --test.

    An explicit model determines how the labels are read. Otherwise the labels determine the model.
    """
    model_name = arguments.model
    if model_name is None and get_specified_options(arguments, "mu", "method"):
        model_name = "hull"
    paths = [*arguments.files, *filter(None, [arguments.test])]
    options = get_reader_options(arguments)
    if has_string_kernel(arguments):
        datasets = read_sequence_files(paths, options["format"])
        training_data = _join_training_sequences(datasets[: len(arguments.files)], model_name)
    elif len(arguments.files) > 1:
        raise ValueError(
            "Several training files require a string kernel, such as --kernel spectrum. For "
            "points, pass one file with a label column, and any test file with --test."
        )
    else:
        datasets = read_together(
            paths,
            label=arguments.label or model_name not in _UNSUPERVISED_MODELS,
            quantity=model_name in _REGRESSION_MODELS if model_name else None,
            **options,
        )
        training_data = datasets[0]
    if model_name is None:
        c_model, nu_model = ("svr", "nusvr") if training_data.y.dtype == float else ("svc", "nu")
        model_name = c_model if arguments.nu is None else nu_model
    return model_name, training_data, datasets


def _join_training_sequences(datasets: list[Data], model_name: str | None) -> Data:
    """Return the sequences of one table, or of one FASTA file for each class."""
    if model_name in _REGRESSION_MODELS:
        raise ValueError("The labels of sequences are classes. Choose another --model.")
    if len(datasets) > 1:
        return join_sequence_classes(datasets)
    if datasets[0].y is None and model_name not in _UNSUPERVISED_MODELS:
        raise ValueError(
            f"{datasets[0].path} is one class. Pass a FASTA file for each class, or "
            "--model oneclass."
        )
    return datasets[0]


def _create_estimator(
    arguments: argparse.Namespace, model_name: str, kernel_options: dict[str, Any]
) -> Any:
    """Create the unfitted estimator. Raise ValueError for an option that it does not support."""
    estimator_class = getattr(svm, _ESTIMATOR_CLASS_NAMES[model_name])
    parameters = get_specified_options(
        arguments, "C", "mu", "nu", "epsilon", "method", "tol", "max_iter"
    )
    for parameter in parameters:
        if parameter not in estimator_class().get_params():
            raise ValueError(
                f"The model {model_name} has no --{parameter.replace('_', '-')}. "
                "Omit it, or choose another --model."
            )
    if model_name in _UNSUPERVISED_MODELS and arguments.cv:
        raise ValueError(f"The model {model_name} is unsupervised and has no score. Omit --cv.")
    return estimator_class(**parameters, **kernel_options)


def _save_model(path: Path, model: Any, data: Data, samples: LabelledSamples | None) -> None:
    """Write the estimator with the columns and the scaling that ``polydist predict`` applies."""
    estimator, classes, mean, scale = model, None, None, None
    if isinstance(model, Pipeline):
        scaler, estimator = model
        mean = scaler.mean_.tolist() if scaler.with_mean else None
        scale = scaler.scale_.tolist()
    if samples and is_classifier(estimator):
        classes = samples.decode_labels(estimator.classes_).tolist()
    inputs = ModelInputs(data.kind, data.columns, data.label, classes, mean, scale)
    write_model_file(estimator, path, inputs)


def _configure_for_animation(arguments: argparse.Namespace, estimator: Any, y: Any) -> None:
    """Enable the trace of a binary `HullSVC`, or check that the estimator has a C to vary."""
    if isinstance(estimator, svm.HullSVC) and len(np.unique(y)) == 2:
        estimator.set_params(method=arguments.method or "wolfe", trace=True)
    elif not 0 < (estimator.get_params().get("C") or 0) < np.inf:
        raise ValueError(
            "An animation requires a model with a finite C, or --model hull with two classes. "
            "For a static figure, use .png or .pdf."
        )


def _report_estimator(report: CommandReport, estimator: Any, model_name: str, scaled: bool) -> None:
    """Add the parameters, the duality gap and the fitted coefficients."""
    all_parameters = estimator.get_params()
    parameters = {
        name: value
        for name in ("C", "mu", "nu", "epsilon", "method")
        if (value := all_parameters.get(name))
    }
    if model_name == "svdd" and "C" in parameters:
        del parameters["nu"]  # C overrides it
    if model_name == "hull" and len(estimator.classes_) == 2:
        parameters["mu"] = estimator.mu_
    parts = [type(estimator).__name__]
    for name, value in parameters.items():
        parts.append(f"{name} {value}" if isinstance(value, str) else f"{name} = {value:.6g}")
    parts.append(repr(estimator.kernel_))
    if scaled:
        parts.append("on scaled columns")
    report.add_line(
        "model",
        ", ".join(parts),
        model=model_name,
        parameters=parameters,
        kernel=repr(estimator.kernel_),
        scaled=scaled,
    )
    report_fit(report, estimator)
    report.add_attributes(estimator, "n_iter_", "support_")
    is_linear = all_parameters["kernel"] == "linear"
    if model_name == "svdd":
        report.add_line("radius", f"{estimator.radius_:.10g}", radius=estimator.radius_)
        if is_linear:
            report.add_line("center", format_vector(estimator.center_), center=estimator.center_)
        return
    report.add_attributes(estimator, "intercept_")
    if is_linear:
        report.add_attributes(estimator, "coef_")
        if len(estimator.coef_) == 1:
            text = f"{format_vector(estimator.coef_[0])}, {estimator.intercept_[0]:.7g}"
            report.add_line("w, b", text)


def _report_margin(report: CommandReport, classifier: Any, classes: NDArray[Any]) -> None:
    """Add the margin and the hull distance. For multiclass, the text has the smallest margin."""
    report.add_attributes(classifier, "margin_", "C_", "mu_", "nu_")
    is_binary = len(classes) == 2
    distances = [classifier.distance_] if is_binary else classifier.distance_
    bounds = [{"value": d.value, "lower": d.lower, "upper": d.upper} for d in distances]
    report.fields.update(classes=classes, distance=bounds[0] if is_binary else bounds)
    if is_binary:
        text = f"{classifier.margin_:.7g}, with {classes[1]} on the positive side"
        report.add_line("margin", text)
        text = format_with_bounds(distances[0].value, distances[0])
        report.add_line(
            "distance", f"{text}, between the hulls at mu = {min(classifier.mu_, 1):.4g}"
        )
    else:
        pair_index = classifier.margin_.argmin()
        first, second = (classes[side[pair_index]] for side in np.triu_indices(len(classes), 1))
        text = f"minimum {classifier.margin_[pair_index]:.7g}, between {first} and {second}"
        report.add_line("margin", text)


def _report_unequal_column_ranges(report: CommandReport, data: Data) -> None:
    """Suggest ``--scale`` if the ranges of two nonconstant columns differ by a large factor."""
    if not isinstance(data.X, np.ndarray):
        return
    ranges = np.ptp(data.X, axis=0)
    widest = ranges.argmax()
    narrowest = np.where(ranges > 0, ranges, np.inf).argmin()
    if ranges[widest] > _MAX_COLUMN_RANGE_RATIO * ranges[narrowest]:
        text = (
            f"the range of column {data.columns[widest]} is "
            f"{ranges[widest] / ranges[narrowest]:,.0f} times that of column "
            f"{data.columns[narrowest]}, so it dominates the kernel; try --scale"
        )
        report.add_line("note", text, note=text)
