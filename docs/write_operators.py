"""Rewrites the list at the end of graphs/operators.md, from the installed package's registry."""

import textwrap
from pathlib import Path

from jouleflow.onnx_backend import operators

PAGE = Path(__file__).parent / "graphs/operators.md"
HEADING = "## The list\n"


def current_page() -> str:
    domains: dict[str, list[str]] = {"": []}
    for name in operators():
        domain, _, op_type = name.rpartition(".")
        domains.setdefault(domain, []).append(op_type)
    parts = [PAGE.read_text().partition(HEADING)[0] + HEADING]
    parts.append("`python docs/write_operators.py` writes it from the engine's registry.\n")
    for domain, names in domains.items():
        parts.append(f"### {domain or 'ai.onnx'} ({len(names)})\n")
        parts.append(textwrap.fill(", ".join(names), 100) + "\n")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(current_page())
