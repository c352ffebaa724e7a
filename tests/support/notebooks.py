"""Writing notebooks, and running them in a real kernel."""

import json
import sys
import textwrap


def notebook(*sources, **metadata):
    """A source may come with its tags, as a tuple."""
    cells = [{"cell_type": "markdown", "id": "title", "metadata": {}, "source": ["# Café\n"]}]
    for number, source in enumerate(sources):
        text, *tags = source if isinstance(source, tuple) else (source,)
        cells.append(
            {
                "cell_type": "code",
                "id": f"cell{number}",
                "execution_count": None,
                "metadata": {"tags": tags},
                "outputs": [],
                "source": textwrap.dedent(text).strip("\n").splitlines(keepends=True),
            }
        )
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    metadata = {"kernelspec": kernel, **metadata}
    return {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}


def write_notebook(workspace, *sources, name="book.ipynb"):
    """Also keeps Jupyter's and IPython's own files in the workspace, and picks our interpreter."""
    launch = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    kernel = {"argv": launch, "display_name": "Python 3", "language": "python"}
    workspace.write("jupyter/kernels/python3/kernel.json", json.dumps(kernel))
    for variable in ("JUPYTER_PATH", "JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR", "IPYTHONDIR"):
        workspace.environment[variable] = str(workspace.folder / "jupyter")
    return workspace.write(name, json.dumps(notebook(*sources), indent=1, ensure_ascii=False))


def calls_by_site(report):
    return {(row["site"], row["name"]): row["calls"] for row in report["rows"] if row["site"]}
