"""The subcommand ``nodes``: node classification on a graph."""

import argparse
from pathlib import Path
from typing import Any

lazy import numpy as np

from polydist._utils.output import format_count
from polydist.cli._arguments import (
    Subparsers,
    add_input_arguments,
    add_output_arguments,
    add_subcommand,
    get_reader_options,
    get_specified_options,
)
from polydist.cli._output import check_output_paths, write_outputs
from polydist.cli._report import CommandReport
from polydist.cli._scoring import report_classes, report_cross_validation, report_fit
from polydist.cli._startup import import_scikit_learn
lazy from polydist import plot
lazy from polydist.files import read_labelled_graph, write_table
lazy from polydist.files._messages import format_list
lazy from polydist.svm import NodeClassifier

_MAX_RINGED_GRAPH_SIZE = 300  # in a graph with more nodes, the figure marks none with a ring


def add_nodes_parser(subparsers: Subparsers) -> None:
    """Declare ``polydist nodes``."""
    parser = add_subcommand(
        subparsers,
        "nodes",
        run_nodes,
        summary="predict the labels of a graph's unlabelled nodes",
        examples=[
            "edges.csv labels.csv --predictions all.csv",
            "yeast_edges.csv yeast_labels.csv --missing U --plot yeast.png",
        ],
        usage="EDGES LABELS",
    )
    add = parser.add_argument
    add("edges", type=Path, metavar="EDGES", help="table with the two endpoints of an edge per row")
    add("labels", type=Path, metavar="LABELS", help="table with a node and its label per row")
    add("--label", metavar="COLUMN", help="label column (default: label, class, or the second)")
    add("--weight", metavar="COLUMN", help="edge weight column (default: weight, or all weights 1)")
    add("-t", "--t", type=float, help="diffusion time of the heat kernel (default: 3)")
    add("-C", "--C", type=float, help="penalty on training errors (default: 1)")
    add("--cv", type=int, metavar="K", help="cross-validation folds, or 0 for none (default: 5)")
    add_output_arguments(
        parser,
        animation="the predictions as t increases",
        predictions_help="write a CSV file with one row per node",
    )
    add_input_arguments(parser, has_coordinates=False)


def run_nodes(arguments: argparse.Namespace) -> None:
    """Fit a `NodeClassifier`, cross-validate it, and predict every node."""
    check_output_paths(arguments, arguments.edges, arguments.labels)
    data = read_labelled_graph(
        arguments.edges,
        arguments.labels,
        **get_specified_options(arguments, "label", "weight"),
        **get_reader_options(arguments),
    )
    import_scikit_learn()
    graph, labels = data.graph, data.labels
    report = CommandReport()
    node_count = len(graph)
    edge_count = graph.adjacency.nnz // 2
    summary = f"{format_count(node_count, 'node')}, {format_count(edge_count, 'edge')}"
    report.add_file(
        arguments.edges, summary, data.edge_notes, n_nodes=node_count, n_edges=edge_count
    )
    summary = format_count(len(labels), "labelled node")
    report.add_file(arguments.labels, summary, data.label_notes, n_labels=len(labels))
    X = list(labels)
    y = np.array(list(labels.values()))
    report_classes(report, y)

    model = NodeClassifier(graph, **get_specified_options(arguments, "t", "C")).fit(X, y)
    report.add_line("model", f"heat kernel, t = {model.t:g}, C = {model.C:g}")
    report_fit(report, model)
    report.add_attributes(model, "t", "C", "classes_")
    report_cross_validation(report, model, X, y, arguments.cv)

    results = zip(graph.nodes, model.predict().tolist(), model.reaches(), strict=True)
    predictions = {node: label if is_reached else None for node, label, is_reached in results}
    _report_node_predictions(report, predictions, labels)
    if arguments.predictions:
        known_labels = [labels.get(str(node)) for node in predictions]
        header = ["node", "label", "predicted"]
        write_table(
            arguments.predictions, header, [predictions, known_labels, predictions.values()]
        )
        report.add_line("predictions", str(arguments.predictions))

    def plot_figure(estimator: NodeClassifier = model, **style: Any) -> Any:
        ringed: list[str] | None = None if node_count <= _MAX_RINGED_GRAPH_SIZE else []
        return plot.graph(graph, estimator, ringed=ringed, **style)

    def plot_animation(**style: Any) -> Any:
        times = model.t * np.logspace(-2, 0, 8)
        estimators = (NodeClassifier(graph, t, model.C).fit(X, y) for t in times)
        frames = [plot_figure(estimator, theme=arguments.theme) for estimator in estimators]
        return plot.steps(frames, captions=[f"t = {t:.2g}" for t in times], **style)

    write_outputs(arguments, report, plot_figure, plot_animation)


def _report_node_predictions(
    report: CommandReport, predictions: dict[Any, str | None], labels: dict[str, str]
) -> None:
    """Add the predictions for the nodes not in `labels`, and the nodes whose prediction is None."""
    new_labels = {
        node: label for node, label in predictions.items() if label and node not in labels
    }
    text = format_count(len(new_labels), "node")
    if new_labels:
        text += f" ({format_list((f'{node}: {label}' for node, label in new_labels.items()), 6)})"
    report.add_line("predicted", text, predicted=new_labels)
    unreached = [node for node, label in predictions.items() if label is None]
    report.fields["unreached"] = unreached
    if unreached:
        text = f"{format_count(len(unreached), 'node')} ({format_list(unreached, 6)})"
        report.add_line("unreached", text)
