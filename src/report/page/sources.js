// The user's source lines, with the joules of the calls made on each.

const OPEN_FILES = 2;

function sourceLine(line, previous, mostJoules) {
  const hasJoules = isKnown(line.joules);
  const isAfterGap = previous && line.number > previous.number + 1;
  const heat = hasJoules && mostJoules > 0 ? Math.max(line.joules, 0) / mostJoules : 0;
  const title = hasJoules && `${line.names.join(", ")}: ${intervalText(line)} above idle`;
  return element(
    isAfterGap ? "tr.after-gap" : "tr",
    { title },
    element(
      "td.heat",
      { style: { "--heat": cssShare(heat) } },
      hasJoules && [
        supportedJoules(line.joules, line),
        element("span.mark", {}, !line.resolved && "?"),
      ],
    ),
    element("th", { scope: "row" }, String(line.number)),
    element("td.code", {}, line.text ?? element("span.site", {}, line.names.join(", "))),
  );
}

function sourcesSection({ sources, report }) {
  if (!sources.length) return null;
  const mostJoules = greatest(
    sources.flatMap(({ lines }) => lines.map((line) => line.joules ?? 0)),
  );
  const file = ({ path, note: reason, lines }, index) => {
    const rows = lines.map((line, at) => sourceLine(line, lines[at - 1], mostJoules));
    const table = scrolling(path, element("table.source", {}, element("tbody", {}, rows)));
    return element(
      "details",
      { open: index < OPEN_FILES && "" },
      element("summary.name", {}, path),
      reason && note(reason),
      table,
    );
  };
  return section(
    "source",
    "Source",
    note(
      `The ${statusOf(report)} joules of the calls on each line, with those of the calls within them.`,
    ),
    sources.map(file),
  );
}
