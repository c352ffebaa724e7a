// What the charts share: the theme's colours, axes with units, and a frame.

const SERIES_COLOURS = ["--accent", "--second", "--third", "--fourth", "--fifth"];
const rootStyle = getComputedStyle(document.documentElement);

/** Chart.js calls it at each update, so a chart follows the theme. */
const themed = (variable) => () => rootStyle.getPropertyValue(variable).trim();

function inColour(variable) {
  return { borderColor: themed(variable), backgroundColor: themed(variable) };
}

const inSeriesColour = (index) => inColour(SERIES_COLOURS[index % SERIES_COLOURS.length]);
const guideLine = () => ({
  borderColor: themed("--faint"),
  backgroundColor: "transparent",
  showLine: true,
  pointRadius: 0,
  borderDash: [5, 4],
});

function axis(title, describe, options = {}) {
  const isLogarithmic = options.type === "logarithmic";
  const callback = (value) => (isLogarithmic && Math.log10(value) % 1 ? null : describe(value));
  return {
    type: "linear",
    title: { display: Boolean(title), text: visible(title), color: themed("--faint") },
    grid: { color: themed("--rule"), borderColor: themed("--rule") },
    ...options,
    ticks: {
      color: themed("--faint"),
      maxRotation: 0,
      maxTicksLimit: isLogarithmic ? 99 : 7,
      callback,
      ...options.ticks,
    },
  };
}

const unitAxis = (title, unit, options) =>
  axis(title, (value) => withUnit(value, unit, 6), options);

/** Positions 0, 1, 2... stand for the titles. */
function categoryAxis(title, titles) {
  const afterBuildTicks = (scale) => (scale.ticks = titles.map((_, value) => ({ value })));
  const options = { min: -0.5, max: titles.length - 0.5, afterBuildTicks };
  return axis(title, (index) => visible(titles[index]), {
    ...options,
    ticks: { maxTicksLimit: 40, maxRotation: 45 },
  });
}

/** Draws a whisker through each point that has a `low` and a `high`. */
const whiskers = {
  id: "whiskers",
  afterDatasetsDraw({ ctx, data, scales, chartArea }) {
    for (const dataset of data.datasets) {
      ctx.strokeStyle = dataset.borderColor();
      ctx.beginPath();
      for (const point of dataset.data.filter(({ low }) => isKnown(low))) {
        const x = scales.x.getPixelForValue(point.x);
        const [low, high] = [point.low, point.high].map((joules) =>
          clamp(scales.y.getPixelForValue(joules), chartArea.top, chartArea.bottom),
        );
        ctx.moveTo(x, low);
        ctx.lineTo(x, high);
        for (const y of [low, high]) {
          ctx.moveTo(x - 5, y);
          ctx.lineTo(x + 5, y);
        }
      }
      ctx.stroke();
    }
  },
};

/** A figure with a caption. A point's `text` is its tooltip. `figure.chart` is the chart. */
function chartFigure(caption, { datasets = [], scales, plugins = [], hasLegend = false, ...more }) {
  const canvas = element("canvas", { role: "img", "aria-label": caption });
  const frame = element("div.frame", {}, canvas);
  const figure = element("figure", {}, element("figcaption", {}, caption), frame);
  const label = ({ raw }) => visible(raw.text ?? "");
  figure.chart = new Chart(canvas, {
    type: "scatter",
    data: { datasets },
    plugins,
    options: {
      animation: false,
      maintainAspectRatio: false,
      elements: { point: { radius: 4 }, line: { borderWidth: 1.5 } },
      scales,
      plugins: {
        legend: {
          display: hasLegend,
          labels: { color: themed("--faint"), boxWidth: 12 },
          onClick: null,
        },
        tooltip: { displayColors: false, filter: ({ raw }) => raw.text, callbacks: { label } },
      },
      ...more,
    },
  });
  return figure;
}

/** As `filled`, and releases the charts that it replaces. */
function refilled(parent, children) {
  for (const canvas of parent.querySelectorAll("canvas")) Chart.getChart(canvas).destroy();
  return filled(parent, children);
}

function redrawCharts() {
  for (const chart of Object.values(Chart.instances)) chart.update();
}
