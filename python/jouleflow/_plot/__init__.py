"""Charts for a paper, drawn with Matplotlib from `--format charts`. See docs/formats/charts.md."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jouleflow._optional import import_optional


def plot(
    data: Mapping[str, Any],
    path: Path | None,
    charts: Sequence[str],
    most_rows: int | None,
    width_in: float | None,
) -> Any:
    import_optional("matplotlib", "plotting")
    from jouleflow._plot import figure

    names = [name for listed in charts for name in listed.split(",")]
    return figure.plot(data, path, names, most_rows, width_in)
