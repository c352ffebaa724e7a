"""Does in the working folder what one page of the manual says, from top to bottom.

    python -m support.follow_page docs/measuring.md

Its Python blocks share their variables. A C block is a whole program.
"""

import subprocess
import sys
from pathlib import Path

import jouleflow
from support.commands import ROOT
from support.manual import blocks, runs

LIBRARY_FOLDER = Path(jouleflow.__file__).parent / "_native/lib"

# The verdict of a comparison depends on the machine, so any will do. A refusal prints none.
ANY_VERDICT = """
jouleflow() {
    if [ "$1" = compare ]; then (set +o pipefail; command jouleflow "$@" | grep .)
    else command jouleflow "$@"; fi
}
"""


def run_shell(block, _variables):
    subprocess.run(["bash", "-euo", "pipefail", "-c", ANY_VERDICT + block.text], check=True)


def run_python(block, variables):
    if block.text.startswith("%"):
        from IPython import InteractiveShell

        InteractiveShell.instance(user_ns=variables).run_cell(block.text).raise_error()
    else:
        at_its_line = "\n" * (block.line - 1) + block.text
        exec(compile(at_its_line, block.page, "exec"), variables)


def run_c(block, _variables):
    Path("example.c").write_text(block.text)
    strict = "-std=c11", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include"
    library = f"-L{LIBRARY_FOLDER}", f"-Wl,-rpath,{LIBRARY_FOLDER}", "-ljouleflow"
    subprocess.run(["cc", *strict, "example.c", *library, "-o", "example"], check=True)
    subprocess.run(["./example"], check=True)


RUNNERS = {"sh": run_shell, "python": run_python, "c": run_c}


def follow(page):
    for block in blocks(page):
        if block.file:
            Path(block.file).write_text(block.text)
    variables = {"__name__": "__main__"}
    for block in runs(page):
        print(f"Running {block.place}", file=sys.stderr, flush=True)
        RUNNERS[block.language](block, variables)


if __name__ == "__main__":
    follow(Path(sys.argv[1]).absolute())
