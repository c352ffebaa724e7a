"""An IPython shell that acts as Jupyter's does, with the standard streams for its screen."""

import importlib.util
import os
import sys
import warnings
from typing import Any

import IPython
from IPython.core.compilerop import CachingCompiler
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

# A kernel's own magics, which only concern its front end.
_FRONT_END_MAGICS = ("autosave", "clear", "connect_info")


class _Shell(InteractiveShell):  # type: ignore[misc]
    def enable_gui(self, gui: str | None = None) -> None:
        """No window is ever shown."""

    def init_virtualenv(self) -> None:
        """The chosen interpreter's packages count, not those of an activated environment."""

    def showtraceback(self, *arguments: Any, **options: Any) -> None:
        if not isinstance(sys.exc_info()[1], SystemExit):
            super().showtraceback(*arguments, **options)

    def _showtraceback(self, kind: type, error: BaseException, parts: list[str]) -> None:
        sys.stdout.flush()
        print(self.InteractiveTB.stb2text(parts), file=sys.stderr)

    def run(self, source: str) -> Any:
        result = self.run_cell(source, store_history=True)
        before = result.error_before_exec
        return result.error_in_exec if before is None else before


def make_shell(name: str) -> Any:
    class Compiler(CachingCompiler):  # type: ignore[misc]
        def format_code_name(self, filename: str) -> tuple[str, str] | None:
            label = super().format_code_name(filename)
            return (label[0], label[1].replace("In", name)) if label else None

    # As a kernel does, so that `plt.show()` never waits for a window to be closed.
    if not os.environ.get("MPLBACKEND") and importlib.util.find_spec("matplotlib_inline"):
        os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"
    warnings.filterwarnings("ignore", "To exit: use")
    config = Config()
    config.HistoryManager.hist_file = ":memory:"
    config.InteractiveShell.colors = "nocolor" if IPython.version_info[0] >= 9 else "NoColor"
    config.InteractiveShell.separate_in = ""
    shell = _Shell.instance(config=config, compiler_class=Compiler)
    shell.jouleflow_notebook = name  # For the sites of its calls.
    shell.push({"exit": sys.exit, "quit": sys.exit}, interactive=False)
    for magic in _FRONT_END_MAGICS:
        shell.register_magic_function(lambda line: None, "line", magic)
    return shell
