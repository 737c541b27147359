import re
import sys
from contextlib import contextmanager
from pathlib import Path

import polydist
from polydist._utils.jit import jit
from polydist.cli import _compile, main


@contextmanager
def record_jit_calls():
    """Yield the set to which the name of each `jit` function is added when Python calls it."""
    names, monitoring, wrapper_code = set(), sys.monitoring, jit(record_jit_calls).__code__
    tool_id, event = monitoring.OPTIMIZER_ID, monitoring.events.PY_START
    monitoring.use_tool_id(tool_id, "record_jit_calls")
    monitoring.register_callback(
        tool_id, event, lambda *_: names.add(sys._getframe(1).f_locals["function"].__name__)
    )
    monitoring.set_local_events(tool_id, wrapper_code, event)
    try:
        yield names
    finally:
        monitoring.free_tool_id(tool_id)


def test_every_jit_function_is_called_and_the_cache_is_filled(capsys):
    with record_jit_calls() as called_names:
        assert main(["compile"]) == 0
    sources = (path.read_text() for path in Path(polydist.__file__).parent.rglob("*.py"))
    names = re.findall(r"^@jit\n(?:@\w+\n)*def (\w+)", "\n".join(sources), re.MULTILINE)
    assert len(names) > 30
    assert set(names) - called_names == set()
    *timings, summary = capsys.readouterr().out.splitlines()
    assert [line[:18].strip() for line in timings] == list(_compile.WORKLOADS)
    cache_directory = _compile.get_cache_directory()
    assert summary.endswith(str(cache_directory))
    assert any(cache_directory.rglob("active_set.solve_active_set_*.nbc"))


def test_missing_cache_directory_is_an_error(monkeypatch, capsys):
    monkeypatch.setattr(_compile, "get_cache_directory", lambda: None)
    assert main(["compile"]) == 1
    assert "NUMBA_CACHE_DIR" in capsys.readouterr().err
