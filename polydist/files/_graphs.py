"""Reading a partially labelled graph from a graph file and a table of labels."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
lazy import pandas as pd

from polydist._utils.output import format_count
from polydist.files._edge_tables import extract_labels, read_graph_files
from polydist.files._labels import check_label_spelling, normalize_label
from polydist.files._messages import format_list, quote_cell
from polydist.files._readers.graphs import GraphFile
from polydist.files._source import Format, PathLike, Source
lazy from polydist.kernels import Graph
lazy from polydist.kernels._graph.conversion import convert_indexed_edges


@dataclass(frozen=True, eq=False)
class LabelledGraph:
    r"""A graph and its known labels, with a record of how they were read.

    Attributes
    ----------
    graph : Graph
        Its nodes are the strings in the files.
    labels : dict of str to str
        The label of each labelled node.
    edge_notes, label_notes : list of str
        For each file, the columns that were used and everything that was dropped or assumed.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from polydist.files import read_labelled_graph
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     edges, labels = pathlib.Path(directory, "edges"), pathlib.Path(directory, "labels")
    ...     _ = edges.write_text("a b\nb c\n"), labels.write_text("node,class\na,left\nc,right\n")
    ...     result = read_labelled_graph(edges, labels)
    >>> result.labels["c"], "b" in result.labels
    ('right', False)
    """

    graph: Graph
    labels: dict[str, str]
    edge_notes: list[str]
    label_notes: list[str]


def read_labelled_graph(
    edges: PathLike,
    labels: PathLike,
    *,
    label: str | None = None,
    weight: str | None = None,
    format: Format | None = None,
) -> LabelledGraph:
    r"""Read an undirected graph, and labels for some of its nodes.

    Parameters
    ----------
    edges : path-like
        A table with the endpoints in the columns ``source`` and ``target``, or ``from`` and
        ``to``, or otherwise in its first two columns. Or a GraphML, GML, SIF, Matrix Market or
        adjacency list file.
    labels : path-like
        A table with the nodes in its first column, or in its second if the labels are first.
    label : str, optional
        The label column of `labels`. The default is ``label`` or ``class``, or else the second.
    weight : str, optional
        The weight column or edge attribute of `edges`. The default is ``weight``, if it exists.
    format : Format, optional
        Its `name` applies only to `edges`.

    Returns
    -------
    LabelledGraph

    Examples
    --------
    >>> from polydist.files import read_labelled_graph
    >>> import pathlib, tempfile
    >>> directory = tempfile.TemporaryDirectory()
    >>> edges, labels = (pathlib.Path(directory.name, name) for name in ("edges", "labels"))
    >>> _ = edges.write_text("a b\nb c\n"), labels.write_text("node,class\na,left\nc,right\n")
    >>> result = read_labelled_graph(edges, labels)
    >>> result.graph, result.labels
    (Graph(3 nodes, 2 edges), {'a': 'left', 'c': 'right'})
    >>> directory.cleanup()
    """
    format = format or Format()
    file, label_table = read_graph_files(
        Source(Path(edges), format), Source(Path(labels), replace(format, name=None)), weight
    )
    listed_nodes, label_by_node = extract_labels(label_table, label)
    names = _select_node_names(file, label_by_node, edges, labels)
    codes, distinct_names = pd.factorize(np.array([*listed_nodes, *names], object))
    nodes = distinct_names.tolist()
    indices = codes[len(listed_nodes) :]
    isolated_nodes = sorted(distinct_names[np.bincount(indices, minlength=len(nodes)) == 0])
    if isolated_nodes and file.is_numbered:
        raise ValueError(
            f"{labels} has the node {quote_cell(isolated_nodes[0])}, but the nodes of {edges} are "
            f"its row numbers. Number the nodes from 1 to {len(names)}."
        )
    if not format.exact_labels:
        check_label_spelling(label_by_node.values(), str(labels))
        if not file.is_numbered:
            _check_node_spelling(names, isolated_nodes, edges, labels)
    if isolated_nodes:
        node_count = format_count(len(isolated_nodes), "node")
        label_table.notes.append(f"{node_count} without an edge: {format_list(isolated_nodes)}")

    weights = file.get_weights(weight or "weight")
    if weights is None and weight:
        raise ValueError(
            f"No edge of {edges} has the attribute {weight!r}. Omit or change --weight."
        )
    if weights is None:
        weights = np.ones(len(file.sources))
    try:
        _, adjacency = convert_indexed_edges(
            indices[file.sources], indices[file.targets], weights, nodes
        )
    except ValueError as error:
        raise ValueError(f"{edges}: {error}") from None
    if dropped_count := len(weights) - adjacency.nnz // 2:
        edge_count = format_count(dropped_count, "edge")
        file.notes.append(f"dropped {edge_count}: self-loops, duplicates or zero weights")
    graph = Graph.__new__(Graph)  # the constructor would validate `adjacency` again
    graph._set_edges(nodes, adjacency)
    return LabelledGraph(graph, label_by_node, file.notes, label_table.notes)


def _select_node_names(
    file: GraphFile, label_by_node: dict[str, str], edges: PathLike, labels: PathLike
) -> list[str]:
    """Return the names of the nodes, from the first attribute that has a labelled node."""
    if not len(file.sources):
        raise ValueError(f"{edges} has no edges. Check the file, or pass --format.")
    for attribute, names in file.node_names.items():
        if not label_by_node.keys().isdisjoint(names):
            if list(file.node_names) != ["id"]:
                file.notes.insert(0, f"nodes are identified by their {attribute}")
            return names
    examples = " or ".join(quote_cell(names[0]) for names in file.node_names.values())
    raise ValueError(
        f"No labelled node of {labels} is in {edges}: their first nodes are "
        f"{quote_cell(next(iter(label_by_node)))} and {examples}. Put the nodes in the first "
        "column, and use the same spelling in both files."
    )


def _check_node_spelling(
    names: list[str], isolated_nodes: list[str], edges: PathLike, labels: PathLike
) -> None:
    """Raise ValueError if two node names are variants of one spelling."""
    check_label_spelling(names, str(edges), "node")
    check_label_spelling(isolated_nodes, str(labels), "node")
    name_by_key = {normalize_label(name): name for name in names} if isolated_nodes else {}
    for node in isolated_nodes:
        if variant := name_by_key.get(normalize_label(node)):
            raise ValueError(
                f"{labels} has the node {quote_cell(node)} and {edges} has {quote_cell(variant)}. "
                "Use one spelling, or pass --exact-labels."
            )
