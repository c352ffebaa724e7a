"""The figures of a report. docs/trust.md says what each means."""

import dataclasses
import io
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from jouleflow._formats import NOTEBOOK_ROWS, Analysis, Formattable
from jouleflow._library import Error, positive_count
from jouleflow._optional import import_optional

if TYPE_CHECKING:
    from jouleflow.cluster import Job


@dataclass(frozen=True)
class Energy:
    """Each figure is None where the recording has no reading to give it."""

    joules: float | None
    net_joules: float | None
    net_joules_low: float | None
    net_joules_high: float | None


@dataclass(frozen=True)
class Idle:
    """A sensor's power while nothing ran, averaged over steps of `step_seconds`."""

    seconds: float
    step_seconds: float
    mean_watts: float
    deviation_watts: float
    least_watts: float
    most_watts: float


@dataclass(frozen=True)
class Sensor(Energy):
    name: str
    kind: str
    source: str
    detail: str
    estimated: bool
    in_total: bool
    idle_watts: float
    gap_seconds: float
    idle: Idle | None


@dataclass(frozen=True)
class Arguments:
    """The mean size of a call's arguments, and their commonest shapes, from samples."""

    bytes: float
    shapes: str


@dataclass(frozen=True)
class Part:
    """What the total holds of one kind of hardware.

    Its status is "measured", "estimated", "partly estimated" or "not covered".
    """

    status: str
    joules: float | None
    measured_joules: float | None
    estimated_joules: float | None


@dataclass(frozen=True)
class Stretch:
    """The time that a report is of, in seconds from the job's start."""

    from_s: float
    to_s: float


@dataclass(frozen=True)
class PerUnit(Energy):
    """The figures for each of a run's `amount` units, which were "counted" or "given"."""

    unit: str
    amount: float
    source: str
    seconds: float


@dataclass(frozen=True)
class RowPerUnit(Energy):
    """A row's joules over all the units of the run."""

    inclusive: Energy


@dataclass(frozen=True)
class Row(Energy):
    """Its joules are its own, without those of nested spans; `inclusive` has them too."""

    name: str
    type: str
    site: str
    depth: int
    calls: float
    seconds: float
    own_seconds: float
    resolved: bool
    deviation_joules: float | None
    inclusive: Energy
    by_kind: Mapping[str, Energy]
    arguments: Arguments | None
    per: RowPerUnit | None


@dataclass(frozen=True)
class Metric:
    """The last values that `runs` runs gave to `jf.metric`. The mean is None if one was not finite.

    `unbeaten` says that no other variant is better in both joules and this metric. It is None where
    that is not known.
    """

    mean: float | None
    deviation: float | None
    runs: int
    better: str | None
    unbeaten: bool | None


@dataclass(frozen=True)
class RunPerUnit:
    unit: str
    joules: float | None
    joules_low: float | None
    joules_high: float | None


@dataclass(frozen=True)
class Run(Energy):
    """One run; or the means of a variant, whose runs have the same label and parameters."""

    parameters: Mapping[str, float | str]
    runs: int
    seconds: float
    label: str
    estimated: bool
    joules_low: float | None
    joules_high: float | None
    per: RunPerUnit | None
    change: float | None
    metrics: Mapping[str, Metric]
    notes: Mapping[str, str] = dataclasses.field(repr=False)


@dataclass(frozen=True)
class Growth:
    """How a call's joules grow with a parameter or, where that is None, with argument bytes."""

    name: str
    site: str
    parameter: str | None
    points: int
    exponent: float | None
    exponent_low: float | None
    exponent_high: float | None
    r_squared: float | None
    joules_per_unit: float
    joules_at_zero: float


@dataclass(frozen=True)
class Isolated:
    """The means for each call of a name that `--isolate` chose."""

    name: str
    calls: int
    seconds: float
    joules: float | None
    net_joules: float | None
    tail_seconds: float | None
    tail_net_joules: float | None
    with_tail: Energy


@dataclass(frozen=True)
class RecordedHistory:
    """One quantity of a subject, such as an operator's "latency_s", over one run.

    The statistics are of all `count` points, and `seconds` and `values` hold at most 200 of them.
    """

    subject: str
    type: str
    site: str
    quantity: str
    run: int
    count: int
    median: float
    p95: float
    p99: float
    least: float
    most: float
    last: float
    trend: float | None
    seconds: list[float] = dataclasses.field(repr=False)
    values: list[float] = dataclasses.field(repr=False)


@dataclass(frozen=True)
class PowerStep:
    """The mean power over one step of a running process's recording; None in a gap."""

    run: int
    start_seconds: float
    seconds: float
    watts: float | None
    watts_by_kind: Mapping[str, float]
    cpus: float | None


@dataclass(frozen=True)
class Finding:
    """Something to try, with the joules at stake in a run. `row` names its call or phase, if any.

    Its kind is "idle_gpu", "spinning", "throttling", "growth" or "straggler".
    """

    kind: str
    title: str
    evidence: str
    advice: str
    joules: float
    estimated: bool
    row: str | None


@dataclass(frozen=True)
class FootprintAmounts:
    """`kwh` includes the PUE. The others are None unless their rate was given."""

    kwh: float | None
    grams_co2e: float | None
    cost: float | None


@dataclass(frozen=True)
class Footprint(FootprintAmounts):
    """The carbon and the cost of a run, as far as the sensors cover it. `per` is of one unit."""

    pue: float
    grams_per_kwh: float | None
    price_per_kwh: float | None
    currency: str
    estimated: bool
    per: FootprintAmounts | None


@dataclass(frozen=True)
class Report(Energy, Formattable):
    """Printing it gives the table. With several runs, its figures are means per run."""

    program: str
    runs: int
    seconds: float
    estimated: bool
    deviation_joules: float | None
    sum_of_calls: Energy
    sensors: list[Sensor]
    rows: list[Row]
    counts: Mapping[str, float]
    per: PerUnit | None
    stretch: Stretch | None
    parts: Mapping[str, Part]
    warnings: list[str]
    method: str = dataclasses.field(repr=False)
    calibration: Mapping[str, str] | None
    settle: Mapping[str, bool | float] | None
    label: str
    metrics: Mapping[str, Metric]
    notes: Mapping[str, str]
    each_run: list[Run]
    variants: list[Run]
    points: list[Run]
    growth: list[Growth]
    isolated: list[Isolated]
    findings: list[Finding]
    footprint: Footprint | None
    partial: bool
    jobs: "list[Job]"
    histories: list[RecordedHistory] = dataclasses.field(repr=False)
    timeline: list[PowerStep] = dataclasses.field(repr=False)
    _table: str = dataclasses.field(repr=False)
    analysis: dataclasses.InitVar[Analysis]

    # IPython would take the __repr__ of a dataclass before a method that it inherits.
    _repr_pretty_ = Formattable._repr_pretty_

    def _repr_html_(self) -> str:
        from jouleflow._notebook import page_view, table_view

        table = self.format(rows=NOTEBOOK_ROWS)
        try:
            return page_view(self.format("html"), table)
        except Error as error:
            return table_view(f"{table}\nThere are no charts: {error}\n")

    def plot(
        self,
        path: str | os.PathLike[str] | None = None,
        chart: str | Sequence[str] = (),
        *,
        width_in: float | None = None,
        rows: int | None = None,
        run: int | None = None,
    ) -> Any:
        """The Matplotlib figure that `jouleflow plot` draws. A path saves it too."""
        from jouleflow._plot import plot

        data = json.loads(self.format("charts", run=run, source=False))
        charts = [chart] if isinstance(chart, str) else chart
        most_rows = positive_count("rows", rows)
        return plot(data, None if path is None else Path(path), charts, most_rows, width_in)

    def to_pandas(self) -> Any:
        """The rows as a DataFrame, with the columns of the CSV. Names are exactly as recorded."""
        pandas = import_optional("pandas", "to_pandas()")
        frame = pandas.read_csv(
            io.StringIO(self.format("csv")), dtype=dict.fromkeys(("unit", "argument_shapes"), str)
        )
        texts = {key: [getattr(row, key) for row in self.rows] for key in ("name", "type", "site")}
        return frame.assign(**texts)


_Figures = TypeVar("_Figures")


def build(kind: type[_Figures], values: Mapping[str, Any], **parts: Any) -> _Figures:
    """A dataclass from the JSON object of the same keys, and parts that replace some of them."""
    merged = {**values, **parts}
    return kind(**{name: merged[name] for name in vars(kind)["__dataclass_fields__"]})


def _row(values: Mapping[str, Any]) -> Row:
    per = values["per"]
    return build(
        Row,
        values,
        inclusive=build(Energy, values["inclusive"]),
        by_kind={kind: build(Energy, energy) for kind, energy in values["by_kind"].items()},
        arguments=values["arguments"] and build(Arguments, values["arguments"]),
        per=per and build(RowPerUnit, per, inclusive=build(Energy, per["inclusive"])),
    )


def _metrics(values: Mapping[str, Any]) -> dict[str, Metric]:
    return {name: build(Metric, metric) for name, metric in values["metrics"].items()}


def _run(values: Mapping[str, Any]) -> Run:
    per = values["per"] and build(RunPerUnit, values["per"])
    return build(Run, values, per=per, metrics=_metrics(values))


def _footprint(values: Mapping[str, Any]) -> Footprint:
    return build(Footprint, values, per=values["per"] and build(FootprintAmounts, values["per"]))


def report_from(values: Mapping[str, Any], table: str, analysis: Analysis) -> Report:
    from jouleflow.cluster import job_from  # It builds on this module

    return build(
        Report,
        values,
        sum_of_calls=build(Energy, values["sum_of_calls"]),
        sensors=[
            build(Sensor, sensor, idle=sensor["idle"] and build(Idle, sensor["idle"]))
            for sensor in values["sensors"]
        ],
        per=values["per"] and build(PerUnit, values["per"]),
        stretch=values["stretch"] and build(Stretch, values["stretch"]),
        parts={kind: build(Part, part) for kind, part in values["parts"].items()},
        rows=[_row(row) for row in values["rows"]],
        metrics=_metrics(values),
        each_run=[_run(run) for run in values["each_run"]],
        variants=[_run(variant) for variant in values["variants"]],
        points=[_run(point) for point in values["points"]],
        growth=[build(Growth, fit) for fit in values["growth"]],
        isolated=[
            build(Isolated, call, with_tail=build(Energy, call["with_tail"]))
            for call in values["isolated"]
        ],
        findings=[build(Finding, finding) for finding in values["findings"]],
        footprint=values["footprint"] and _footprint(values["footprint"]),
        jobs=[job_from(job) for job in values["jobs"]],
        histories=[build(RecordedHistory, history) for history in values["histories"]],
        timeline=[build(PowerStep, step) for step in values["timeline"]],
        _table=table,
        analysis=analysis,
    )
