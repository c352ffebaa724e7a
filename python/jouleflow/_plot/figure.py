"""Choosing the charts, and writing them as one figure."""

import io
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure
from matplotlib.text import Text

from jouleflow._files import write_output
from jouleflow._library import Error
from jouleflow._plot import bars, points, timeline
from jouleflow._plot.style import SETTINGS, Drawing, Values

DEFAULT_ROWS, DEFAULT_WIDTH_IN = 12, 5.5

# With no date in it, the same recording gives the same file.
_METADATA_OF_SUFFIX: dict[str, Any] = {
    ".svg": {"Date": None},
    ".pdf": {"CreationDate": None},
    ".png": {},
}
_Draw = Callable[[Any, Drawing, Sequence[Values]], None]


class _Chart(NamedTuple):
    items_of: Callable[[Drawing], Sequence[Values]]
    draw: _Draw
    height_in: Callable[[Sequence[Values]], float]
    needs: str


def _on_axes(draw: _Draw) -> _Draw:
    return lambda panel, drawing, items: draw(panel.subplots(), drawing, items)


def _bar_chart(items_of: Callable[[Drawing], Sequence[Values]], draw: _Draw, needs: str) -> _Chart:
    return _Chart(items_of, _on_axes(draw), lambda items: bars.height_in(len(items)), needs)


def _xy_chart(items_of: Callable[[Drawing], Sequence[Values]], draw: _Draw, needs: str) -> _Chart:
    return _Chart(items_of, _on_axes(draw), lambda _: 2.6, needs)


_CHARTS = {
    "rows": _bar_chart(bars.rows_of, bars.draw_rows, "an energy reading"),
    "phases": _bar_chart(bars.phases_of, bars.draw_rows, "the phases of training"),
    "timeline": _Chart(
        timeline.timelines_of, timeline.draw_timeline, timeline.height_in, "an energy reading"
    ),
    "variants": _bar_chart(bars.variants_of, bars.draw_variants, "several runs"),
    "comparison": _bar_chart(bars.changes_of, bars.draw_changes, "a before and an after"),
    "sweep": _xy_chart(points.sweep_of, points.draw_sweep, "a sweep over a number"),
    "roofline": _xy_chart(points.operators_of, points.draw_roofline, "the run of a model"),
    "trade-off": _xy_chart(points.trials_of, points.draw_trade_off, "a model run by a tuned plan"),
}


def _choose(drawing: Drawing, names: Sequence[str]) -> list[_Chart]:
    available = [name for name, chart in _CHARTS.items() if chart.items_of(drawing)]
    for name in names:
        if name not in _CHARTS:
            raise Error(f"there is no chart {name!r}; the charts are {', '.join(_CHARTS)}")
        if name not in available:
            found = ", ".join(available) or "none"
            raise Error(f"the chart {name} needs {_CHARTS[name].needs}; this recording has {found}")
    if not available:
        raise Error("there is nothing to plot, since the recording has no energy reading")
    says_more = {"sweep", "comparison"}.intersection(available)
    main = [name for name in available if name != "variants" or not says_more]
    return [_CHARTS[name] for name in names or main]


def plot(
    data: Values,
    path: Path | None,
    names: Sequence[str],
    most_rows: int | None,
    width_in: float | None,
) -> Figure:
    suffix = path.suffix.lower() if path else ""
    if path and suffix not in _METADATA_OF_SUFFIX:
        raise Error(f"the name of a plot ends in .svg, .pdf or .png, unlike {path}")
    width_in = width_in or DEFAULT_WIDTH_IN
    drawing = Drawing(data, most_rows or DEFAULT_ROWS, width_in, viewer_has_fonts=suffix == ".svg")
    charts = _choose(drawing, names)
    heights_in = [chart.height_in(chart.items_of(drawing)) for chart in charts]
    with matplotlib.rc_context(SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # Only in an SVG; see Drawing.
        figure = Figure((width_in, sum(heights_in)), layout="constrained")
        panels = figure.subfigures(len(charts), squeeze=False, height_ratios=heights_in)[:, 0]
        for chart, panel in zip(charts, panels, strict=True):
            chart.draw(panel, drawing, chart.items_of(drawing))
        for text in figure.findobj(Text):
            text.set_fontfamily([*drawing.fonts, "sans-serif"])
        if path:
            picture = io.BytesIO()
            figure.savefig(
                picture,
                format=suffix[1:],
                dpi=300,
                metadata=_METADATA_OF_SUFFIX[suffix],
                bbox_inches="tight",
                pad_inches=0.03,
            )
            write_output(path, picture.getvalue())
    return figure
