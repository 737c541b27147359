"""Reading a table of edges and a table of node labels, whose cells may all be text."""

import re
from collections.abc import Container
from dataclasses import replace

import numpy as np
lazy import pandas as pd

from polydist._utils.output import format_count
from polydist.files._cells import is_number
from polydist.files._formats import (
    TABLE,
    read_file,
    read_multicolumn_table,
    require_multicolumn_table,
    select_file_type,
)
from polydist.files._labels import read_labels
from polydist.files._messages import format_line_numbers, format_list, quote_cell
from polydist.files._readers.graphs import GraphFile
from polydist.files._row_kinds import check_row_lengths, get_first_cells, is_unchecked_text
from polydist.files._source import Source
from polydist.files._table import Table, normalize_cell
lazy from polydist.kernels._graph.conversion import find_endpoint_columns

_TRAILING_COMMENT = re.compile(r'(?m)^((?:[^\s,;"#%][^\s,;"]*+[ \t]++){2,3})[#%] .*')
_HEADER_NAMES = ("weight", "label", "class")
_MIN_COUNTED_EDGE_COUNT = 10  # with fewer edges, a node's number often equals their count


def read_graph_files(
    edge_source: Source, label_source: Source, weight: str | None
) -> tuple[GraphFile, Table]:
    """Read the edges, in any format, and the table of labels.

    All cells of a table may be text, so a header is detected by containing no node and no label.
    """
    label_source, label_notes = _remove_comments(label_source, name_prefixes="#%")
    label_table = read_multicolumn_table(_set_header(label_source, False))
    listed_nodes = set(label_table.get_text(_find_first_data_column(label_table))[1:])
    prefixes = "".join({node[:1] for node in listed_nodes} & {"#", "%"})
    edge_source, edge_notes = _remove_comments(edge_source, prefixes)
    edges = read_file(_set_header(edge_source, False))
    if not isinstance(edges, GraphFile):
        table = require_multicolumn_table(edges, edge_source)
        columns = _select_endpoint_columns(table)
        nodes = {node for index in columns for node in table.get_text(index)[1:]}
        if _has_header(table, nodes, listed_nodes):
            table = read_multicolumn_table(_set_header(edge_source, True))
        if is_unchecked_text(table, edge_source):
            _check_edge_rows(table, edge_source, nodes)
        edges = _extract_edges(table, weight)
    if _has_header(label_table, set(label_table.get_text(1)[1:]), *edges.node_names.values()):
        label_table = read_multicolumn_table(_set_header(label_source, True))
    edges.notes.extend(edge_notes)
    label_table.notes.extend(label_notes)
    return edges, label_table


def _set_header(source: Source, has_header: bool) -> Source:
    """Return `source` with this ``format.header``, unless the user has specified it."""
    if source.format.header is not None:
        return source
    return replace(source, format=replace(source.format, header=has_header))


def _remove_comments(source: Source, name_prefixes: str) -> tuple[Source, list[str]]:
    """Blank the lines of a table that start with # or %, and return a note on them.

    Node names, such as hashtags, can start with one of `name_prefixes`. A comment then requires a
    space after that character.
    """
    if select_file_type(source) is not TABLE:
        return source, []
    text = source.read_text()
    if "#" not in text and "%" not in text:
        return source, []
    markers = "|".join(rf"{mark}+(?!\S)" if mark in name_prefixes else mark for mark in "#%")
    comment_count = 0

    def replace_comment(match: re.Match[str]) -> str:
        nonlocal comment_count
        names = re.split(r"[\s,;]+", match[1].strip().casefold())
        if len(names) <= 3 and (find_endpoint_columns(names) or names[-1] in _HEADER_NAMES):
            return match[1].strip()  # a header, as numpy.savetxt writes it
        comment_count += 1
        return ""

    text = re.sub(rf"(?m)^[ \t]*(?:{markers})(.*)", replace_comment, text)
    if not name_prefixes:
        text = _TRAILING_COMMENT.sub(r"\1", text)
    notes = [f"skipped {format_count(comment_count, 'comment line')}"] if comment_count else []
    return replace(source, text=text), notes


def _check_edge_rows(table: Table, source: Source, nodes: set[str]) -> None:
    """Raise ValueError if a table without a header seems to have another graph format."""
    check_row_lengths(table)
    cells = get_first_cells(table, source)
    edge_count = len(table.line_numbers) - 1
    declares_counts = len(cells) <= 3 and cells[:1] == [str(len(nodes))]
    if declares_counts and cells[-1] == str(edge_count) and edge_count >= _MIN_COUNTED_EDGE_COUNT:
        raise ValueError(
            f"{table.path}, line {table.line_numbers[0]}: {quote_cell(' '.join(cells))} could be a "
            "count line or an edge. Delete it, or pass --format, or --no-header for an edge."
        )
    if len(table.names) > 2 and table.delimiter in (" ", "\t") and not table.is_numeric(1):
        first, second, third = (set(table.get_distinct_values(index)) for index in range(3))
        if first.isdisjoint(second) and not first.isdisjoint(third):
            raise ValueError(
                f"{table.path} has nodes in columns 1 and 3, like a .sif file. Pass --format sif, "
                "or --no-header if the endpoints are in columns 1 and 2."
            )


def _has_header(table: Table, *data_values: Container[str]) -> bool:
    """Return whether the first two cells of `table` are neither numbers nor in `data_values`."""
    if table.has_header or not table.has_line_numbers:
        return False
    cells = filter(None, (normalize_cell(column[0]) for column in table.columns[:2]))
    return not any(
        is_number(cell) or any(cell in values for values in data_values) for cell in cells
    )


def _find_first_data_column(table: Table) -> int:
    """Return 1 if `table` starts with an index column, as pandas and R write it, and else 0."""
    return int(table.names[0] == "index" and len(table.names) > 2)


def _select_endpoint_columns(table: Table) -> tuple[int, int]:
    first = _find_first_data_column(table)
    return find_endpoint_columns(table.names) or (first, first + 1)


def _extract_edges(table: Table, weight: str | None) -> GraphFile:
    """Return the edges of the rows without a missing value."""
    indices = list(_select_endpoint_columns(table))
    sources, targets = (table.get_text(index) for index in indices)
    if weight or "weight" in map(str.casefold, table.names):
        indices.append(table.find_column(weight or "weight"))
        weights = table.get_numbers(indices[-1])
    else:
        weights = np.ones(len(sources))
    _record_column_roles(table, indices, ["from", "to", "weight"])
    is_complete = (sources != "") & (targets != "") & ~np.isnan(weights)
    if not is_complete.any():
        raise ValueError(f"No row of {table.path} is a complete edge. Check its columns.")
    if not is_complete.all():
        dropped_lines = table.line_numbers[~is_complete]
        table.notes.append(
            f"dropped {format_count(len(dropped_lines), 'row')} with a missing value: "
            f"{format_line_numbers(dropped_lines)}"
        )
    endpoints = np.concatenate([sources[is_complete], targets[is_complete]])
    node_indices, names = pd.factorize(endpoints, sort=True)
    return GraphFile(
        {"id": names.tolist()},
        sources=node_indices[: len(endpoints) // 2],
        targets=node_indices[len(endpoints) // 2 :],
        get_weights=lambda _: weights[is_complete],
        notes=table.notes,
    )


def extract_labels(table: Table, label_column: str | None) -> tuple[list[str], dict[str, str]]:
    """Return all nodes that `table` lists, and the label of each node that has one."""
    node_index = _find_first_data_column(table)
    if label_column:
        label_index = table.find_column(label_column)
    else:
        matches = [i for i, name in enumerate(table.names) if name.casefold() in ("label", "class")]
        label_index = matches[-1] if matches else node_index + 1
    if node_index == label_index:
        node_index += 1
    _record_column_roles(table, [node_index, label_index], ["node", "label"])
    nodes = table.get_text(node_index).tolist()
    labels = read_labels(table, label_index).tolist()
    label_by_node: dict[str, str] = {}
    for node, label, line_number in zip(nodes, labels, table.line_numbers, strict=True):
        if not node:
            raise ValueError(
                f"{table.path}, line {line_number} has no node. Add it or delete the row."
            )
        if label and label_by_node.setdefault(node, label) != label:
            raise ValueError(
                f"{table.path}, line {line_number} gives {quote_cell(node)} the label "
                f"{quote_cell(label)}, but an earlier line gives it "
                f"{quote_cell(label_by_node[node])}. Delete one of them."
            )
    if not label_by_node:
        name = table.names[label_index]
        raise ValueError(f"Column {name} of {table.path} is empty. Pass --label.")
    if unlabelled_count := len(set(nodes)) - len(label_by_node):
        table.notes.append(f"{format_count(unlabelled_count, 'node')} listed without a label")
    return nodes, label_by_node


def _record_column_roles(table: Table, indices: list[int], roles: list[str]) -> None:
    """Prepend to ``table.notes`` which columns are used, and which are ignored."""
    used = (f"{table.names[index]} ({role})" for index, role in zip(indices, roles, strict=False))
    table.notes.insert(0, f"columns: {format_list(used)}")
    if ignored := [name for index, name in enumerate(table.names) if index not in indices]:
        table.notes.insert(1, f"ignored columns: {format_list(ignored)}")
