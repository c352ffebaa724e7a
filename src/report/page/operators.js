// For models: each operator's histories, the roofline, and the tuner's trade-off.

const HISTORY_CHARTS = [
  { caption: "Latency", series: { latency_s: "" }, unit: "s" },
  { caption: "Throughput", series: { operations_per_s: "" }, unit: "op/s" },
  {
    caption: "Energy of a call",
    series: {
      joules: "measured",
      unresolved_joules: "not resolved",
      estimated_joules: "estimated",
    },
    unit: "J",
  },
  { caption: "Relative error against fp32", series: { error: "" }, unit: "" },
];
const BANDWIDTH_CHART = { caption: "Throughput", series: { bytes_per_s: "" }, unit: "B/s" };

function historyFigure({ caption, series, unit }, histories) {
  const describe = (value) => (unit ? withUnit(value, unit) : plainNumber(value));
  const found = histories.filter(({ quantity }) => Object.hasOwn(series, quantity));
  if (!found.length)
    return element("figure", {}, element("figcaption", {}, caption), note("None was recorded."));
  const datasets = found.map(({ quantity, seconds, values }, index) => ({
    ...inSeriesColour(index),
    label: series[quantity],
    showLine: true,
    pointRadius: values.length > 40 ? 1 : 3,
    data: values.map((y, at) => ({ x: seconds[at], y: y ?? NaN, text: describe(y) })),
  }));
  const scales = { x: unitAxis("", "s"), y: axis("", describe, { beginAtZero: true }) };
  const summary = found.map(({ quantity, median }) =>
    `${describe(median)} ${series[quantity]}`.trim(),
  );
  return chartFigure(`${caption}: median ${summary.join(", ")}`, {
    datasets,
    scales,
    hasLegend: found.length > 1,
  });
}

function historiesView(report) {
  const titleOf = ({ subject, type, site, run }) =>
    [subject, type && `(${type})`, site, report.runs > 1 && `in run ${run}`]
      .filter(Boolean)
      .join(" ");
  const medianOf = (histories, wanted) =>
    histories.find(({ quantity }) => quantity === wanted)?.median;
  const subjects = [...groupedBy(report.histories, titleOf)]
    .filter(([, histories]) => isKnown(medianOf(histories, "latency_s")))
    .sort(([, a], [, b]) => medianOf(b, "latency_s") - medianOf(a, "latency_s"));
  if (!subjects.length) return null;
  const grid = element("div.columns.histories");
  const choice = menu(
    "Operator, slowest first",
    subjects.map(([title]) => title),
    (index) => {
      const histories = subjects[index][1];
      const countsOperations = medianOf(histories, "operations_per_s") > 0;
      const charts = HISTORY_CHARTS.map((chart) =>
        chart.series.operations_per_s === "" && !countsOperations ? BANDWIDTH_CHART : chart,
      );
      refilled(
        grid,
        charts.map((chart) => historyFigure(chart, histories)),
      );
    },
  );
  return [element("div.controls", {}, choice || subjects[0][0]), grid];
}

/** The flat roof is the processor's peak. The slope is the most bytes a second that an operator moved. */
function roofOver(operators) {
  const intensities = operators.map((operator) => operator.operations_per_byte);
  const bytesPerS = greatest(
    operators.map((operator) => operator.operations_per_s / operator.operations_per_byte),
  );
  const peak = greatest(operators.map((operator) => operator.peak_operations_per_s ?? 0));
  const [least, most] = [smallest(intensities) / 2, greatest(intensities) * 2];
  const corners = peak > 0 ? [least, clamp(peak / bytesPerS, least, most), most] : [least, most];
  const label = [
    peak > 0 && `peak of ${withUnit(peak, "op/s")}`,
    `most seen, ${withUnit(bytesPerS, "B/s")}`,
  ];
  return {
    ...guideLine(),
    label: `Roof: ${label.filter(Boolean).join("; ")}`,
    data: corners.map((x) => ({ x, y: Math.min(x * bytesPerS, peak > 0 ? peak : Infinity) })),
  };
}

function rooflineFigure(roofline) {
  const operators = roofline.filter(
    (operator) => operator.operations_per_byte > 0 && operator.operations_per_s > 0,
  );
  if (!operators.length) return null;
  const mostJoules = greatest(operators.map(({ joules }) => joules ?? 0));
  const points = {
    borderColor: themed("--accent"),
    backgroundColor: themed("--band"),
    label: "Operators, sized by their joules",
    pointRadius: operators.map(
      ({ joules }) => 3 + (joules > 0 ? 8 * Math.sqrt(joules / mostJoules) : 0),
    ),
    data: operators.map(({ subject, type, operations_per_byte: x, operations_per_s: y }) => ({
      x,
      y,
      text: `${subject} (${type}): ${withUnit(y, "op/s")}, ${plainNumber(x)} a byte`,
    })),
  };
  const scales = {
    x: axis("Operations a byte", plainNumber, { type: "logarithmic" }),
    y: unitAxis("", "op/s", { type: "logarithmic" }),
  };
  return chartFigure("Roofline", {
    datasets: [points, roofOver(operators)],
    scales,
    hasLegend: true,
  });
}

function tradeOffView({ results, max_error, metric, estimated }) {
  const titleOf = ({ name, device, threads, batch }) =>
    `${name}: ${device}, ${counted(threads, "thread")}, batch ${batch}`;
  const verdictOf = (result) =>
    result.chosen ? "chosen" : result.within_budget ? "within the budget" : "over the budget";
  const colours = {
    chosen: "--accent",
    "within the budget": "--faint",
    "over the budget": "--second",
  };
  const drawn = results.filter(({ joules, error }) => isKnown(joules) && isKnown(error));
  const datasets = [...groupedBy(drawn, verdictOf)].map(([label, group]) => ({
    ...inColour(colours[label]),
    label,
    pointRadius: label === "chosen" ? 7 : 4,
    data: group.map((result) => ({ x: result.error, y: result.joules, text: titleOf(result) })),
  }));
  const mostJoules = greatest(drawn.map(({ joules }) => joules));
  if (isKnown(max_error) && drawn.length)
    datasets.push({
      ...guideLine(),
      label: "budget",
      data: [0, mostJoules].map((y) => ({ x: max_error, y })),
    });
  const joulesTitle = marked("Joules a sample", estimated);
  const scales = {
    x: axis(`Error (${metric})`, plainNumber),
    y: unitAxis(joulesTitle, "J", { beginAtZero: true }),
  };
  const row = (result) =>
    tableRow([
      titleOf(result),
      withUnit(result.joules, "J"),
      withUnit(result.latency_s, "s"),
      plainNumber(result.error, 2),
      verdictOf(result),
    ]);
  return {
    figure: chartFigure("The tuner's trade-off", { datasets, scales, hasLegend: true }),
    table: plainTable(
      "The tuner's results",
      ["Setting", joulesTitle, "Latency", "Error", "Result"],
      results.map(row),
    ),
  };
}

function operatorsSection({ report, roofline, trade_off }) {
  const histories = historiesView(report);
  const tradeOff = trade_off && tradeOffView(trade_off);
  const figures = [rooflineFigure(roofline), tradeOff?.figure].filter(Boolean);
  if (!histories && !figures.length) return null;
  return section(
    "operators",
    "Operators",
    histories,
    element("div.columns.tall", {}, figures),
    tradeOff?.table,
  );
}
