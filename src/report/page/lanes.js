// The calls beneath the power: one lane for each depth of each thread.

const LANE_PIXELS = 18;
const SHORTEST_LABELLED_PIXELS = 28;

/** The first bar of a lane that ends after the time. */
function firstBarAfter(lane, seconds) {
  let [low, high] = [0, lane.end_s.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (lane.end_s[middle] > seconds) high = middle;
    else low = middle + 1;
  }
  return low;
}

function drawLabel(ctx, text, left, top, width) {
  ctx.save();
  ctx.beginPath();
  ctx.rect(left, top, width - 3, LANE_PIXELS);
  ctx.clip();
  ctx.fillText(visible(text), left + 3, top + LANE_PIXELS / 2);
  ctx.restore();
}

function drawLane({ ctx, chartArea, scales: { x } }, lane, top, names, colours) {
  let drawnTo = -Infinity;
  for (let bar = firstBarAfter(lane, x.min); lane.start_s[bar] < x.max; bar++) {
    const left = Math.max(x.getPixelForValue(lane.start_s[bar]), chartArea.left);
    const right = Math.min(x.getPixelForValue(lane.end_s[bar]), chartArea.right);
    if (right <= drawnTo) continue;
    const width = right - left;
    ctx.fillStyle = colours[lane.name[bar]];
    ctx.fillRect(left, top, width > 3 ? width - 1 : Math.max(width, 1), LANE_PIXELS - 1);
    drawnTo = Math.max(right, left + 1);
    if (width < SHORTEST_LABELLED_PIXELS) continue;
    ctx.fillStyle = themed("--on-colour")();
    const name = names[lane.name[bar]];
    drawLabel(ctx, ctx.measureText(name).width < width ? name : shortName(name), left, top, width);
  }
}

function lanesPlugin({ lanes, names }) {
  const colours = names.map(colourOfName);
  return {
    id: "lanes",
    afterDraw(chart) {
      const { ctx, chartArea } = chart;
      ctx.save();
      Object.assign(ctx, {
        font: "11px system-ui, sans-serif",
        textBaseline: "middle",
        textAlign: "left",
      });
      lanes.forEach((lane, index) => {
        const top = chartArea.top + index * LANE_PIXELS;
        drawLane(chart, lane, top, names, colours);
        ctx.fillStyle = themed("--faint")();
        if (lane.title !== lanes[index - 1]?.title)
          drawLabel(ctx, lane.title, 0, top, chartArea.left);
      });
      ctx.restore();
    },
  };
}

/** What a lane holds at a time, in words; or null. */
function describeBar(lane, names, seconds) {
  const bar = firstBarAfter(lane, seconds);
  if (!(lane.start_s[bar] <= seconds)) return null;
  const [name, length] = [
    names[lane.name[bar]],
    withUnit(lane.end_s[bar] - lane.start_s[bar], "s"),
  ];
  return lane.calls[bar] > 1
    ? `${counted(lane.calls[bar], "call")} in ${length}, mostly ${name}`
    : `${name} (${length})`;
}
