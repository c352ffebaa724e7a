// For several runs: before and after, their spread, and energy against a swept parameter.

const MOST_COMPARED_ROWS = 20;
const JITTER_WIDTH = 0.3;

const settingsText = (parameters) =>
  Object.entries(parameters)
    .map(([name, value]) => `${name}=${value}`)
    .join(", ");
const variantTitle = ({ label, parameters }) =>
  [label, settingsText(parameters)].filter(Boolean).join(", ") || "all runs";

function comparisonView(comparison) {
  const { total, base_title, new_title, per } = comparison;
  const differences = [
    { ...total, name: "Total" },
    ...comparison.rows.slice(0, MOST_COMPARED_ROWS),
  ];
  const reach = clamp(
    greatest(differences.flatMap((row) => [-row.change_low, row.change_high])),
    0.05,
    1,
  );
  const changeText = (row) =>
    isKnown(row.change_low) ? `${signed(row.change_low)} to ${signed(row.change_high)}` : MISSING;
  const row = (difference) =>
    tableRow(
      [
        rowTitle(difference),
        withUnit(difference.base_joules, "J"),
        withUnit(difference.new_joules, "J"),
        signed(difference.change),
        [
          intervalBar(
            difference.change,
            difference.change_low,
            difference.change_high,
            [-reach, reach],
            changeText(difference),
          ),
          element("span.site", { "aria-hidden": true }, changeText(difference)),
        ],
        difference.verdict,
      ],
      difference.regression ? "tr.regression" : "tr",
    );
  const remarks = [
    `Before is ${base_title} (${counted(comparison.base_runs, "run")}), and after is ${new_title} (${counted(comparison.new_runs, "run")}).`,
    per !== "run" && `Figures are per unit (${per}).`,
    comparison.compared === "cpu_seconds" &&
      "The joules are estimates, so the change is that of CPU time.",
    comparison.doubt && `Inconclusive: ${comparison.doubt}`,
    comparison.rows.length > MOST_COMPARED_ROWS &&
      `The first ${MOST_COMPARED_ROWS} of ${comparison.rows.length} rows are shown.`,
    ...comparison.warnings,
  ];
  const sides = ["Before", "After"].map((title) => marked(title, comparison.estimated));
  return [
    element("h3", {}, `Before and after: ${comparison.result}`),
    note(remarks.filter(Boolean).join(" ")),
    plainTable(
      "Before and after",
      ["Name", ...sides, "Change", "95% interval", "Verdict"],
      differences.map(row),
    ),
  ];
}

/** Runs of different lengths are set side by side per unit of work, if all have one. */
function joulesScale(report) {
  const unit = report.each_run.every(({ per }) => per) && report.each_run[0].per.unit;
  const figureOf = (run) => (unit ? run.per : run);
  const pointAt = (x, run) => {
    const { joules, joules_low: low, joules_high: high } = figureOf(run);
    return {
      x,
      y: joules ?? NaN,
      low,
      high,
      text: `${variantTitle(run)}: ${marked(withUnit(joules, "J"), run.estimated)}`,
    };
  };
  const title = unit ? `Joules per unit (${unit})` : "Joules a run";
  const axis = (options) => unitAxis(marked(title, report.estimated), "J", options);
  return { figureOf, title, pointAt, axis };
}

function spreadFigure(report) {
  const scale = joulesScale(report);
  const titles = report.variants.map(variantTitle);
  const runs = [...groupedBy(report.each_run, variantTitle)].flatMap(([title, group]) =>
    group.map((run, index) => {
      const offset = ((index + 0.5) / group.length - 0.5) * JITTER_WIDTH;
      return { ...scale.pointAt(titles.indexOf(title) + offset, run), low: null };
    }),
  );
  const means = report.variants.map((variant, index) => scale.pointAt(index, variant));
  const datasets = [
    {
      ...inColour("--second"),
      label: "Mean, with its 95% interval",
      pointStyle: "rectRot",
      pointRadius: 6,
      data: means,
    },
    {
      borderColor: themed("--accent"),
      backgroundColor: themed("--band"),
      label: "A run",
      data: runs,
    },
  ];
  const scales = { x: categoryAxis("", titles), y: scale.axis(rangeOfWhiskers(means)) };
  return chartFigure("The spread across runs", {
    datasets,
    scales,
    plugins: [whiskers],
    hasLegend: true,
  });
}

function rangeOfWhiskers(points) {
  const ends = points.flatMap(({ low, high }) => [low, high]).filter(isKnown);
  return ends.length
    ? { suggestedMin: Math.max(smallest(ends), 0), suggestedMax: greatest(ends) }
    : {};
}

/** One line for each setting of the other parameters. */
function sweepFigure(report, parameter) {
  const scale = joulesScale(report);
  const points = report.points.filter(({ parameters }) => Object.hasOwn(parameters, parameter));
  const values = [...new Set(points.map(({ parameters }) => parameters[parameter]))];
  if (values.length < 2) return null;
  const isNumeric = values.every(isKnown);
  const placeOf = ({ parameters }) =>
    isNumeric ? parameters[parameter] : values.indexOf(parameters[parameter]);
  const othersOf = ({ label, parameters: { [parameter]: _, ...parameters } }) =>
    variantTitle({ label, parameters });
  const datasets = [...groupedBy(points, othersOf)].map(([title, group], index) => ({
    ...inSeriesColour(index),
    label: visible(title),
    showLine: isNumeric,
    data: group.map((point) => scale.pointAt(placeOf(point), point)).sort((a, b) => a.x - b.x),
  }));
  const scales = {
    x: isNumeric
      ? axis(parameter, (value) => plainNumber(value, 6), { grace: "3%" })
      : categoryAxis(parameter, values),
    y: scale.axis({ ...rangeOfWhiskers(datasets.flatMap(({ data }) => data)), beginAtZero: true }),
  };
  return chartFigure(`Energy against ${parameter}`, {
    datasets,
    scales,
    plugins: [whiskers],
    hasLegend: datasets.length > 1,
  });
}

function variantsTable(report) {
  const { variants } = report;
  const metrics = [...new Set(variants.flatMap((variant) => Object.keys(variant.metrics)))];
  const { figureOf, title } = joulesScale(report);
  const row = (variant) => {
    const { joules, joules_low, joules_high } = figureOf(variant);
    const text = (value) => joulesText(value, variant.estimated);
    return tableRow([
      variantTitle(variant),
      String(variant.runs),
      marked(text(joules), variant.estimated),
      `${text(joules_low)} to ${text(joules_high)}`,
      signed(variant.change),
      withUnit(variant.seconds, "s"),
      ...metrics.map((name) => plainNumber(variant.metrics[name]?.mean, 4)),
    ]);
  };
  return plainTable(
    "Variants",
    ["Variant", "Runs", title, "95% interval", "Change", "Time", ...metrics],
    variants.map(row),
  );
}

function runsSection({ report, comparison }) {
  if (report.runs < 2) return null;
  const parameters = new Set(report.points.flatMap((point) => Object.keys(point.parameters)));
  const figures = [
    spreadFigure(report),
    ...[...parameters].map((name) => sweepFigure(report, name)),
  ];
  return section(
    "runs",
    "Runs",
    comparison && comparisonView(comparison),
    element("div.columns.tall", {}, figures),
    report.variants.length > 1 && variantsTable(report),
  );
}
