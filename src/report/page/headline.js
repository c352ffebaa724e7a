// The top of the page: the total, how sure it is, what cost the most, and what to try.

const KIND_TITLES = { gpu: "GPU", cpu: "CPU", ram: "RAM", other: "Other" };
const COSTLIEST_SHOWN = 3;

function partsText(report) {
  const isWorthNaming = (kind) =>
    kind === "cpu" || kind === "ram" || report.sensors.some((sensor) => sensor.kind === kind);
  return Object.keys(KIND_TITLES)
    .filter(isWorthNaming)
    .map((kind) => {
      const { measured_joules, estimated_joules } = report.parts[kind];
      const amounts = [
        isKnown(measured_joules) && `${withUnit(measured_joules, "J")} measured`,
        isKnown(estimated_joules) && `about ${withUnit(estimated_joules, "J", 2)} estimated`,
      ];
      return `${KIND_TITLES[kind]} ${amounts.filter(Boolean).join(" and ") || "not covered"}`;
    })
    .join("; ");
}

function scopeText({ seconds, runs, variants, stretch }) {
  const phrases = [
    `In ${withUnit(seconds, "s")}`,
    stretch && `from ${plainNumber(stretch.from_s, 6)} s to ${plainNumber(stretch.to_s, 6)} s`,
    runs > 1 &&
      `as a mean of ${runs} runs${variants.length > 1 ? ` of ${variants.length} variants` : ""}`,
  ];
  return `${phrases.filter(Boolean).join(", ")}.`;
}

function footprintText(footprint) {
  const figures = [
    isKnown(footprint.grams_co2e) && `${withUnit(footprint.grams_co2e, "g", 2)} CO₂e`,
    isKnown(footprint.cost) &&
      `a cost of ${plainNumber(footprint.cost, 2)} ${footprint.currency ?? ""}`.trim(),
  ];
  const energy = `${withUnit(footprint.kwh * 1000, "Wh")} at a PUE of ${plainNumber(footprint.pue ?? 1)}`;
  return `${marked([energy, ...figures.filter(Boolean)].join("; "), footprint.estimated)}.`;
}

function totalCard(report) {
  if (!isKnown(report.joules))
    return element(
      "div.card",
      {},
      element("p.total", {}, "No energy reading"),
      note(scopeText(report)),
    );
  const status = statusOf(report);
  const { per, footprint } = report;
  return element(
    "div.card",
    {},
    element(
      "p.total",
      {},
      `${report.estimated ? "about " : ""}${joulesText(report.joules, report.estimated)} `,
      element(report.estimated ? "span.badge.doubtful" : "span.badge", {}, status),
      report.partial && [" ", element("span.badge.doubtful", {}, "partial")],
    ),
    element(
      "p",
      {},
      element("strong", {}, supportedJoules(report.net_joules, report)),
      ` above idle, with a 95% interval of ${intervalText(report)}.`,
    ),
    per &&
      element(
        "p",
        {},
        marked(
          `${supportedJoules(per.joules, per)} for each of ${plainNumber(per.amount, 9)} ${per.unit}`,
          report.estimated,
        ),
        ".",
      ),
    footprint && element("p", {}, footprintText(footprint)),
    note(`${scopeText(report)} ${partsText(report)}.`),
  );
}

function costliestCard(report) {
  const rows = report.rows
    .filter((row) => row.net_joules > 0)
    .sort((a, b) => b.net_joules - a.net_joules);
  if (!rows.length) return null;
  const whole = Math.max(report.net_joules, rows[0].net_joules);
  const scale = [0, Math.max(whole, rows[0].net_joules_high)];
  const item = (row) =>
    element(
      row.resolved ? "li" : "li.unresolved",
      {},
      element("span.name", {}, breakable(row.name)),
      element(
        "span",
        {},
        `${supportedJoules(row.net_joules, row)}${row.resolved ? "" : " ?"} · ${percent(row.net_joules / whole)}`,
      ),
      intervalBar(
        row.net_joules,
        row.net_joules_low,
        row.net_joules_high,
        scale,
        `95% interval: ${intervalText(row)}`,
      ),
    );
  return element(
    "div.card",
    {},
    element("h3", {}, marked("What cost the most, above idle", report.estimated)),
    element("ol.costliest", {}, rows.slice(0, COSTLIEST_SHOWN).map(item)),
  );
}

function warningsList({ warnings }) {
  if (!warnings.length) return null;
  const items = warnings.map((warning) => element("li", {}, withCode(warning)));
  const summary = element("summary", {}, counted(warnings.length, "warning"));
  return element(
    "details.warnings",
    { open: warnings.length <= 2 && "" },
    summary,
    element("ul", {}, items),
  );
}

/** With a before and an after, the change matters more than their mean. */
function changeCard({ total, base_title, new_title, per, estimated, result }) {
  const joules = [total.base_joules, total.new_joules].map((side) => joulesText(side, estimated));
  const [change, low, high] = [total.change, total.change_low, total.change_high].map(signed);
  return element(
    "div.card.change",
    {},
    element(
      "p.total",
      {},
      `${change} `,
      element(
        result === "pass" ? "span.badge" : "span.badge.doubtful",
        {},
        result === "inconclusive" ? result : total.verdict,
      ),
    ),
    element(
      "p",
      {},
      marked(`From ${joules.join(" to ")} per ${per}`, estimated),
      isKnown(total.change_low) && `, with a 95% interval of ${low} to ${high}`,
      ".",
    ),
    note(
      `Before is ${base_title}, and after is ${new_title}. Outside "Runs", the page gives the mean of both.`,
    ),
  );
}

function headlineSection({ report, comparison }) {
  const change = isKnown(comparison?.total.change) && changeCard(comparison);
  const cards = element("div.columns", {}, change, totalCard(report), costliestCard(report));
  return section("total", "Total", cards, warningsList(report));
}

function findingsSection({ report }) {
  if (!report.findings?.length) return null;
  const card = (finding) =>
    element(
      "article.card.finding",
      {},
      element("h3", {}, finding.title),
      isKnown(finding.joules) &&
        element(
          "p.stake",
          {},
          marked(`About ${withUnit(finding.joules, "J", 2)} at stake`, finding.estimated),
        ),
      note(finding.evidence),
      element("p", {}, withCode(finding.advice)),
    );
  return section("findings", "What to try", element("div.columns", {}, report.findings.map(card)));
}

function methodSection({ report }) {
  const row = (sensor) =>
    tableRow([
      sensor.name,
      sensor.source,
      marked(joulesText(sensor.joules, sensor.estimated), sensor.estimated),
      withUnit(sensor.idle_watts, "W"),
      sensor.in_total ? "yes" : "no",
    ]);
  const titles = ["Sensor", "Source", "Joules", "Idle", "In the total"];
  const noted = Object.entries(report.notes).map((cells) => tableRow(cells));
  return section(
    "method",
    "Method",
    report.method && element("p", {}, report.method),
    plainTable("Sensors", titles, report.sensors.map(row)),
    noted.length &&
      element(
        "details",
        {},
        element("summary", {}, "Versions and hardware"),
        plainTable("Versions and hardware", ["Note", "Value"], noted),
      ),
  );
}
