"""The charts that set one figure against another."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from jouleflow._plot.bars import cost_of, variant_name
from jouleflow._plot.style import (
    COLOURS,
    GREY,
    INK,
    MARKERS,
    Drawing,
    Values,
    add_legend,
    intervals,
    numbers,
    use_log_scale,
)

WIDEST_LINEAR_RANGE = 30


def _swept_parameter(points: Sequence[Values]) -> str | None:
    """Of those that are numbers at every point, the one with the most values."""
    counts = {}
    for name in points[0]["parameters"] if points else ():
        values = {point["parameters"].get(name) for point in points}
        if len(values) > 1 and all(isinstance(value, int | float) for value in values):
            counts[name] = len(values)
    return max(counts, key=counts.__getitem__, default=None)


def sweep_of(drawing: Drawing) -> list[Values]:
    points = [point for point in drawing.report["points"] if cost_of(point)["joules"] is not None]
    return points if _swept_parameter(points) else []


def draw_sweep(axes: Any, drawing: Drawing, points: Sequence[Values]) -> None:
    swept = _swept_parameter(points) or ""
    curves, legend = defaultdict(list), []
    for point in sorted(points, key=lambda point: point["parameters"][swept]):
        others = {name: value for name, value in point["parameters"].items() if name != swept}
        name = variant_name({**point, "parameters": others}) if others or point["label"] else ""
        curves[name].append(point)
    for (name, curve), colour, marker in zip(curves.items(), cycle(COLOURS), cycle(MARKERS)):
        joules, errors = intervals([cost_of(point) for point in curve], "joules")
        values = [point["parameters"][swept] for point in curve]
        line = axes.errorbar(values, joules, errors, color=colour, marker=marker, capsize=2)
        legend.append((line, drawing.name(name) or "mean and 95% interval"))
    values = [point["parameters"][swept] for point in points]
    if 0 < WIDEST_LINEAR_RANGE * min(values) < max(values):
        use_log_scale(axes, "x")
        use_log_scale(axes, "y")
    else:
        axes.set_ylim(bottom=0)
    axes.set_xlabel(drawing.name(swept))
    axes.set_ylabel(drawing.energy_title("energy", cost_of(points[0]).get("unit")))
    add_legend(axes, legend)


def operators_of(drawing: Drawing) -> list[Values]:
    return [
        o for o in drawing.data["roofline"] if o["operations_per_byte"] and o["operations_per_s"]
    ]


def draw_roofline(axes: Any, drawing: Drawing, operators: Sequence[Values]) -> None:
    joules = numpy.nan_to_num(numbers(operator["joules"] for operator in operators)).clip(0)
    areas = 8 + 120 * joules / (joules.max() or 1)
    types = [operators[index]["type"] for index in numpy.argsort(-joules)]
    look_of = dict(zip(dict.fromkeys(types), zip(COLOURS, MARKERS, strict=True), strict=False))
    legend = {}
    for name in dict.fromkeys(types):
        colour, marker = look_of.get(name, (GREY, "o"))
        chosen = [index for index, operator in enumerate(operators) if operator["type"] == name]
        axes.scatter(
            [operators[index]["operations_per_byte"] for index in chosen],
            [operators[index]["operations_per_s"] for index in chosen],
            areas[chosen],
            color=colour,
            marker=marker,
            alpha=0.7,
            linewidths=0,
        )
        label = drawing.name(name) if name in look_of else "others"
        legend[label] = Line2D([], [], color=colour, marker=marker, linestyle="")
    if peak := max(operator["peak_operations_per_s"] or 0 for operator in operators):
        legend["peak"] = axes.axhline(peak, color=INK, linewidth=0.8, linestyle="--")
    use_log_scale(axes, "x")
    use_log_scale(axes, "y")
    quality = "estimated" if drawing.report["estimated"] else "measured"
    axes.set_xlabel(f"Operations per byte; a larger mark is more {quality} energy")
    axes.set_ylabel("Operations per second")
    add_legend(axes, [(mark, label) for label, mark in legend.items()])


def trials_of(drawing: Drawing) -> list[Values]:
    results = (drawing.data["trade_off"] or {}).get("results", [])
    return [result for result in results if None not in (result["joules"], result["error"])]


def _name_results(axes: Any, drawing: Drawing, results: Sequence[Values]) -> None:
    """Results that lie close together share a label."""
    places = numpy.array([(result["error"], result["joules"]) for result in results])
    near = abs(places).max(axis=0) * (0.12, 0.06)
    names_at: dict[int, dict[str, None]] = {}
    for index, result in enumerate(results):
        first = next((i for i in names_at if all(abs(places[i] - places[index]) <= near)), index)
        names_at.setdefault(first, {})[result["name"]] = None
    for index, names in names_at.items():
        label = drawing.name(", ".join(names))
        axes.annotate(label, places[index], (5, 3), textcoords="offset points", fontsize=7)


def draw_trade_off(axes: Any, drawing: Drawing, results: Sequence[Values]) -> None:
    tuning, legend = drawing.data["trade_off"], []
    groups = {
        "over budget": ([r for r in results if not r["within_budget"]], GREY, "x", 4),
        "within budget": ([r for r in results if r["within_budget"]], COLOURS[0], "o", 4),
        "chosen": ([r for r in results if r["chosen"]], COLOURS[5], "*", 10),
    }
    for label, (group, colour, marker, size) in groups.items():
        if group:
            errors, joules = ([result[key] for result in group] for key in ("error", "joules"))
            (marks,) = axes.plot(errors, joules, marker, color=colour, markersize=size)
            legend.append((marks, label))
    _name_results(axes, drawing, results)
    if tuning["max_error"] is not None:
        budget = axes.axvline(tuning["max_error"], color=INK, linewidth=0.8, linestyle="--")
        legend.append((budget, "budget"))
    axes.margins(0.12)
    axes.set_ylim(bottom=min(0, *(result["joules"] for result in results)))
    axes.set_xlabel(f"Error ({drawing.name(tuning['metric'] or 'relative')})")
    quality = "Estimated" if tuning["estimated"] else "Measured"
    axes.set_ylabel(f"{quality} {'net ' if tuning['net'] else ''}energy (J / sample)")
    axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    add_legend(axes, legend)
