"""Power over the time of one run, with its calls and temperatures beneath."""

from collections import Counter
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from jouleflow._plot.style import (
    COLOURS,
    GREY,
    INK,
    Drawing,
    Values,
    add_legend,
    numbers,
)

MOST_LANES = 6


def timelines_of(drawing: Drawing) -> list[Values]:
    return [timeline for timeline in drawing.data["timelines"][:1] if timeline["sensors"]]


def _times_s(timeline: Values, steps: Sequence[object]) -> Any:
    return timeline["start_s"] + timeline["step_s"] * (numpy.arange(len(steps)) + 0.5)


def _draw_power(axes: Any, drawing: Drawing, timeline: Values) -> None:
    legend = []
    for sensor, colour in zip(timeline["sensors"], cycle(COLOURS), strict=False):
        times_s = _times_s(timeline, sensor["watts"])
        least, most = numbers(sensor["least_watts"]), numbers(sensor["most_watts"])
        axes.fill_between(times_s, least, most, color=colour, alpha=0.2, linewidth=0)
        (line,) = axes.plot(times_s, numbers(sensor["watts"]), color=colour, linewidth=0.8)
        if sensor["idle_watts"] is not None:
            axes.axhline(sensor["idle_watts"], color=colour, linewidth=0.6, linestyle=":")
        label = f"{drawing.name(sensor['name'])}, "
        label += "estimated" if sensor["estimated"] else "measured"
        legend.append((line, label if sensor["in_total"] else f"{label}, not in total"))
    legend.append((Line2D([], [], color=INK, linewidth=0.6, linestyle=":"), "idle"))
    axes.set_ylim(bottom=0)
    axes.set_ylabel("Power (W)")
    add_legend(axes, legend)


def _draw_temperatures(axes: Any, drawing: Drawing, timeline: Values) -> None:
    legend = []
    for sensor, colour in zip(timeline["temperatures"], cycle(COLOURS), strict=False):
        celsius = numbers(sensor["celsius"])
        (line,) = axes.plot(_times_s(timeline, celsius), celsius, color=colour, linewidth=0.8)
        legend.append((line, drawing.name(sensor["name"])))
    axes.set_ylabel("°C")
    add_legend(axes, legend)


def _draw_calls(axes: Any, drawing: Drawing, timeline: Values) -> None:
    lanes = [
        list(zip(lane["start_s"], lane["end_s"], lane["name"], strict=True))
        for lane in timeline["lanes"][:MOST_LANES]
    ]
    seconds: Counter[int] = Counter()
    for start_s, end_s, name in (bar for lane in lanes for bar in lane):
        seconds[name] += end_s - start_s
    colour_of = {name: c for (name, _), c in zip(seconds.most_common(), COLOURS, strict=False)}
    for place, lane in enumerate(lanes):
        axes.broken_barh(
            [(start_s, end_s - start_s) for start_s, end_s, _ in lane],
            (place - 0.45, 0.9),
            facecolors=[colour_of.get(name, GREY) for _, _, name in lane],
        )
    axes.set(ylim=(len(lanes) - 0.5, -0.5), yticks=[], ylabel="Calls")
    axes.spines["left"].set_visible(False)
    legend = [(Patch(color=c), drawing.name(timeline["names"][n])) for n, c in colour_of.items()]
    if len(seconds) > len(colour_of):
        legend.append((Patch(color=GREY), "others"))
    add_legend(axes, legend)


def height_in(timelines: Sequence[Values]) -> float:
    return 2 + 0.9 * bool(timelines[0]["temperatures"]) + 1.1 * bool(timelines[0]["lanes"])


def draw_timeline(panel: Any, drawing: Drawing, timelines: Sequence[Values]) -> None:
    timeline = timelines[0]
    strips = [(_draw_power, 1.0)]
    if timeline["lanes"]:
        strips.append((_draw_calls, 0.15 + 0.06 * len(timeline["lanes"][:MOST_LANES])))
    if timeline["temperatures"]:
        strips.append((_draw_temperatures, 0.4))
    heights = [height for _, height in strips]
    column = panel.subplots(len(strips), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, (draw, _) in zip(column, strips, strict=True):
        draw(axes, drawing, timeline)
        axes.margins(x=0)
    run = f" in run {timeline['run']}" if drawing.report["runs"] > 1 else ""
    column[-1].set_xlabel(f"Time{run} (s)")
