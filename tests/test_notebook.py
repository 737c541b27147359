from pathlib import Path

import nbformat
from nbclient import NotebookClient


def test_the_first_lesson_runs_and_shows_each_picture_once(tmp_path):
    notebook = nbformat.read(Path(__file__).parents[1] / "demos" / "first_lesson.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    for cell in notebook.cells:
        if cell.cell_type == "code" and "plot." in cell.source:
            (output,) = cell.outputs
            assert {"image/png", "text/html"} & set(output.data)
