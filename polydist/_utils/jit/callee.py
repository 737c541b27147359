"""A Numba pipeline for functions that only compiled code calls.

Numba links a callee's LLVM IR into each caller, where it is optimized and compiled again. This
pipeline omits the optimization and the machine code of the callee alone, which is never run.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class CalleeCompiler(Compiler):  # type: ignore[misc]
    """The ``pipeline_class`` of a callee."""

    def compile_extra(self, function: Any) -> Any:
        """Compile `function` to LLVM IR."""
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), function.__name__)
        return super().compile_extra(function)
