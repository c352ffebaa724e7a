"""The charts that have a bar or a mark for each row or variant."""

from collections.abc import Sequence
from typing import Any

from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from jouleflow._plot.style import COLOURS, GREY, INK, Drawing, Values, add_legend, intervals

_ERROR_BARS: dict[str, Any] = {"ecolor": INK, "elinewidth": 0.7, "capsize": 2, "capthick": 0.7}
_DOUBTFUL: dict[str, Any] = {"facecolor": "white", "edgecolor": COLOURS[0], "hatch": "/////"}


def height_in(count: int) -> float:
    return 0.75 + 0.17 * count


def _name_rows(axes: Any, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", color="#e6e6e6", linewidth=0.5)
    axes.set_axisbelow(True)


def _row_name(drawing: Drawing, row: Values) -> str:
    return drawing.name(row["name"]) + (f"  {drawing.name(row['site'])}" if row["site"] else "")


def _with_readings(rows: Sequence[Values]) -> list[Values]:
    known = [row for row in rows if row["net_joules"] is not None]
    return sorted(known, key=lambda row: -row["net_joules"])


def rows_of(drawing: Drawing) -> list[Values]:
    return _with_readings(drawing.report["rows"])[: drawing.most_rows]


def phases_of(drawing: Drawing) -> list[Values]:
    return _with_readings(drawing.data["phases"])[: drawing.most_rows]


def draw_rows(axes: Any, drawing: Drawing, rows: Sequence[Values]) -> None:
    per = drawing.report["per"] if all(row["per"] for row in rows) else None
    joules, errors = intervals([row["per"] if per else row for row in rows], "net_joules")
    bars = axes.barh(range(len(rows)), joules, 0.7, color=COLOURS[0], linewidth=0.6)
    whiskers = axes.errorbar(joules, range(len(rows)), xerr=errors, fmt="none", **_ERROR_BARS)
    legend = [(whiskers, "95% interval")]
    for bar, row in zip(bars, rows, strict=True):
        if not row["resolved"]:
            bar.set(**_DOUBTFUL)
    if not all(row["resolved"] for row in rows):
        legend.append((Patch(linewidth=0.6, **_DOUBTFUL), "? unresolved"))
    _name_rows(axes, [_row_name(drawing, r) + ("" if r["resolved"] else " ?") for r in rows])
    axes.set_xlabel(drawing.energy_title("net energy", per and per["unit"]))
    add_legend(axes, legend)


def cost_of(run: Values) -> Values:
    """Its joules per unit of work, if it has one."""
    cost: Values = run["per"] or run
    return cost


def variant_name(variant: Values) -> str:
    settings = (f"{name}={value}" for name, value in variant["parameters"].items())
    return " ".join(filter(None, (variant["label"], *settings))) or "(no label)"


def variants_of(drawing: Drawing) -> list[Values]:
    variants = [v for v in drawing.report["variants"] if cost_of(v)["joules"] is not None]
    return variants if drawing.report["runs"] > 1 else []


def draw_variants(axes: Any, drawing: Drawing, variants: Sequence[Values]) -> None:
    joules, errors = intervals([cost_of(variant) for variant in variants], "joules")
    places = range(len(variants))
    axes.barh(places, joules, 0.7, color=COLOURS[4])
    whiskers = axes.errorbar(joules, places, xerr=errors, fmt="none", **_ERROR_BARS)
    place_of = {variant_name(variant): place for place, variant in enumerate(variants)}
    runs = [run for run in drawing.report["each_run"] if variant_name(run) in place_of]
    (dots,) = axes.plot(
        [cost_of(run)["joules"] for run in runs],
        [place_of[variant_name(run)] for run in runs],
        ".",
        color=INK,
    )
    is_mixed = len({variant["estimated"] for variant in variants}) > 1
    marks = [" (estimated)" if is_mixed and variant["estimated"] else "" for variant in variants]
    _name_rows(axes, [drawing.name(variant_name(v)) + marks[i] for i, v in enumerate(variants)])
    axes.set_xlabel(drawing.energy_title("energy", cost_of(variants[0]).get("unit")))
    add_legend(axes, [(whiskers, "95% interval of the mean"), (dots, "one run")])


def changes_of(drawing: Drawing) -> list[Values]:
    comparison = drawing.data["comparison"]
    changes = [comparison["total"], *comparison["rows"]] if comparison else []
    return [change for change in changes if change["change"] is not None][: drawing.most_rows + 1]


def draw_changes(axes: Any, drawing: Drawing, changes: Sequence[Values]) -> None:
    comparison = drawing.data["comparison"]
    shares, errors = intervals(changes, "change")
    looks = {"higher": (COLOURS[5], ">"), "lower": (COLOURS[2], "<")}
    axes.axvline(0, color=INK, linewidth=0.6)
    places = range(len(changes))
    whiskers = axes.errorbar(100 * shares, places, xerr=100 * errors, fmt="none", **_ERROR_BARS)
    legend = {"95% interval": whiskers}
    for place, change in enumerate(changes):
        colour, marker = looks.get(change["verdict"], (GREY, "o"))
        axes.plot(100 * shares[place], place, marker, color=colour, zorder=3)
        legend[change["verdict"]] = Line2D([], [], color=colour, marker=marker, linestyle="")
    _name_rows(axes, [_row_name(drawing, change) or "(whole job)" for change in changes])
    quality = "estimated" if comparison["estimated"] else "measured"
    what = "CPU time" if comparison["compared"] == "cpu_seconds" else f"{quality} energy"
    base, new = (drawing.name(comparison[side]) for side in ("base_title", "new_title"))
    doubt = ", inconclusive" if comparison["inconclusive"] else ""
    axes.set_xlabel(f"Change in {what} (%)\nfrom {base} to {new}{doubt}")
    add_legend(axes, [(mark, verdict) for verdict, mark in legend.items()])
