// Power over time for each sensor, with the calls and the temperature beneath it.

const MOST_DRAWN_STEPS = 600;
const FEWEST_SHOWN_STEPS = 2;
const LEFT_AXIS_PIXELS = 64;
const TIME_AXIS_PIXELS = 36;

const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;

/** The steps in view, merged to about one a pixel. A gap stays a gap. */
function pointsInView({ start_s, step_s }, values, view, merge) {
  const first = Math.max(Math.floor((view.fromS - start_s) / step_s) - 1, 0);
  const end = Math.min(Math.ceil((view.toS - start_s) / step_s) + 1, values.length);
  const stride = Math.ceil((end - first) / MOST_DRAWN_STEPS);
  const points = [];
  for (let step = first; step < end; step += stride) {
    const merged = values.slice(step, step + stride);
    const known = merged.filter(isKnown);
    points.push({
      x: start_s + (step + merged.length / 2) * step_s,
      y: known.length ? merge(known) : NaN,
    });
  }
  return points;
}

/** A chart whose plot lines up with the others. Each dataset's `pointsIn` gives its data for a view. */
function alignedFigure(caption, y, datasets, options = {}) {
  const x = axis("", (seconds) => `${plainNumber(seconds, 9)} s`, {
    ticks: { includeBounds: false, align: "inner" },
  });
  x.afterFit = (scale) => (scale.paddingLeft = scale.paddingRight = 0);
  y.afterFit = (scale) => (scale.width = LEFT_AXIS_PIXELS);
  const lines = datasets.map((dataset) => ({
    showLine: true,
    pointRadius: 0,
    data: [],
    ...dataset,
  }));
  return chartFigure(caption, {
    datasets: lines,
    scales: { x, y },
    events: [],
    layout: { autoPadding: false },
    ...options,
  });
}

function powerFigure(timeline, sensor) {
  const of = (values, merge) => (view) => pointsInView(timeline, values, view, merge);
  const idle = (view) => [view.fromS, view.toS].map((x) => ({ x, y: sensor.idle_watts ?? NaN }));
  const band = { ...inColour("--band"), borderWidth: 0 };
  const caption =
    marked(`Power of ${sensor.name}`, sensor.estimated) +
    (sensor.in_total ? "" : ", not in the total");
  return alignedFigure(caption, unitAxis("", "W", { beginAtZero: true }), [
    { ...inColour("--accent"), pointsIn: of(sensor.watts, mean) },
    { ...guideLine(), pointsIn: idle },
    { ...band, pointsIn: of(sensor.least_watts, smallest) },
    { ...band, fill: "-1", pointsIn: of(sensor.most_watts, greatest) },
  ]);
}

function temperatureFigure(timeline) {
  const datasets = timeline.temperatures.map(({ name, celsius }, index) => ({
    ...inSeriesColour(index + 1),
    label: visible(name),
    pointsIn: (view) => pointsInView(timeline, celsius, view, mean),
  }));
  return alignedFigure(
    "Temperature",
    axis("", (degrees) => `${plainNumber(degrees)} °C`),
    datasets,
    { hasLegend: true },
  );
}

function callsFigure(timeline) {
  const y = axis("", () => null, { grid: { display: false } });
  const figure = alignedFigure("Calls", y, [], { plugins: [lanesPlugin(timeline)] });
  figure.classList.add("calls");
  figure.querySelector(".frame").style.height =
    `${timeline.lanes.length * LANE_PIXELS + TIME_AXIS_PIXELS}px`;
  return figure;
}

function describeInstant(timeline, seconds) {
  const step = Math.floor((seconds - timeline.start_s) / timeline.step_s);
  const phrases = [
    `At ${plainNumber(seconds, 6)} s`,
    ...timeline.sensors.map(({ name, watts, estimated }) =>
      isKnown(watts[step])
        ? marked(`${name} ${withUnit(watts[step], "W")}`, estimated)
        : `${name} has no reading`,
    ),
    ...timeline.lanes.map((lane) => describeBar(lane, timeline.names, seconds)),
  ];
  return phrases.filter(Boolean).join(" · ");
}

function timelineView(timeline) {
  const figures = [
    ...timeline.sensors.map((sensor) => powerFigure(timeline, sensor)),
    timeline.lanes.length && callsFigure(timeline),
    timeline.temperatures.length && temperatureFigure(timeline),
  ].filter(Boolean);
  const shown = element("output.shown");
  const instant = element("p.note.instant");
  const draw = (view) => {
    for (const { chart } of figures) {
      Object.assign(chart.options.scales.x, { min: view.fromS, max: view.toS });
      for (const dataset of chart.data.datasets) dataset.data = dataset.pointsIn(view);
      chart.update();
    }
    const digits = clamp(decade(view.toS) - decade(view.lengthS) + 3, 3, 12);
    filled(shown, [`${plainNumber(view.fromS, digits)} s to ${plainNumber(view.toS, digits)} s`]);
    filled(instant, [describeInstant(timeline, view.fromS + view.lengthS / 2)]);
  };
  const lastS = timeline.start_s + timeline.sensors[0].watts.length * timeline.step_s;
  const view = new TimeWindow(timeline.start_s, lastS, FEWEST_SHOWN_STEPS * timeline.step_s, draw);
  const secondsAt = (event) => {
    const { canvas, scales } = figures[0].chart;
    return clamp(
      scales.x.getValueForPixel(event.clientX - canvas.getBoundingClientRect().left),
      view.fromS,
      view.toS,
    );
  };
  const area = zoomable(view, figures, secondsAt);
  area.addEventListener("pointermove", (event) =>
    filled(instant, [describeInstant(timeline, secondsAt(event))]),
  );
  draw(view);
  const legend = `Drag to zoom. The line is the mean, in steps of ${withUnit(timeline.step_s, "s")}; the band is the range; dashes mark idle.`;
  return [element("div.controls", {}, zoomButtons(view), shown), note(legend), area, instant];
}

function timelineSection(data) {
  const timelines = data.timelines.filter(({ sensors }) => sensors[0]?.watts.length);
  if (!timelines.length) return null;
  const body = element("div");
  const titles = timelines.map(({ run, title }) => `${run}: ${title}`);
  const runs = menu("Run", titles, (index) => refilled(body, timelineView(timelines[index])));
  const { runs: runCount } = data.report;
  const shownCount = new Set(data.timelines.map(({ run }) => run)).size;
  const limit =
    runCount > shownCount &&
    note(`Timelines are shown for ${shownCount} of ${runCount} runs. --run N chooses another.`);
  return section("power", "Power", runs && element("div.controls", {}, runs), limit, body);
}
