// The table of rows, which can be sorted and searched.

const ROWS_AT_A_TIME = 15;

const rowTitle = (row) => [breakable(row.name), row.site && element("span.site", {}, row.site)];

function tableColumns(report, rows) {
  const ends = rows.flatMap((row) => [row.net_joules_low, row.net_joules_high]).filter(isKnown);
  const scale = [smallest([0, ...ends]), greatest([0, ...ends])];
  const columns = [
    { title: "Name", key: (row) => row.name, cell: rowTitle },
    {
      title: "Above idle",
      key: (row) => row.net_joules,
      cell: (row) => [
        supportedJoules(row.net_joules, row),
        element("span.mark", {}, isKnown(row.joules) && !row.resolved && "?"),
      ],
    },
    {
      title: "95% interval",
      key: (row) => (isKnown(row.net_joules_low) ? row.net_joules_high - row.net_joules_low : null),
      cell: (row) => [
        intervalBar(
          row.net_joules,
          row.net_joules_low,
          row.net_joules_high,
          scale,
          intervalText(row),
        ),
        element("span.site", { "aria-hidden": true }, intervalText(row)),
      ],
    },
    { title: "Joules", key: (row) => row.joules, cell: (row) => supportedJoules(row.joules, row) },
    {
      title: "Share",
      key: (row) => row.joules,
      cell: (row) => (isKnown(row.joules) ? percent(row.joules / report.joules) : MISSING),
    },
    report.per && {
      title: `Per unit (${report.per.unit})`,
      key: (row) => row.per?.joules,
      cell: (row) => (row.per ? supportedJoules(row.per.joules, row.per) : MISSING),
    },
    {
      title: "Calls",
      key: (row) => row.calls,
      cell: (row) => (row.calls ? plainNumber(row.calls, row.calls % 1 ? 4 : 15) : ""),
    },
    {
      title: "Own time",
      key: (row) => row.own_seconds,
      cell: (row) => (row.own_seconds ? withUnit(row.own_seconds, "s") : ""),
    },
  ];
  return columns.filter(Boolean);
}

/** Rows with no figure come last, whichever way it sorts. */
function sortedRows(rows, { key }, direction) {
  const compare = (a, b) =>
    typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b;
  return [...rows].sort(
    (a, b) => (key(a) == null) - (key(b) == null) || direction * compare(key(a), key(b)),
  );
}

function tableSection({ report, sites, phases }) {
  const views = [
    { title: "As reported", rows: report.rows },
    sites.some((row) => row.site) &&
      !report.rows.some((row) => row.site) && { title: "Call sites", rows: sites },
    phases.length && { title: "Phases", rows: phases },
  ].filter(Boolean);
  const state = { rows: [], columns: [], sortedBy: 1, direction: -1, most: ROWS_AT_A_TIME };
  const [body, count] = [element("tbody"), element("output")];
  const search = element("input", { type: "search", oninput: () => draw() });
  const onclick = () => {
    state.most *= 4;
    draw();
  };
  const more = element("button", { type: "button", onclick }, "Show more");

  const sortBy = (index) => {
    state.direction = index === state.sortedBy ? -state.direction : index ? -1 : 1;
    state.sortedBy = index;
    draw();
  };
  const headings = tableColumns(report, []).map(({ title }, index) =>
    headingCell(element("button", { type: "button", onclick: () => sortBy(index) }, title), index),
  );

  function draw() {
    const words = search.value.toLowerCase().split(/\s+/);
    const matches = (row) =>
      words.every((word) => `${row.name} ${row.site} ${row.type}`.toLowerCase().includes(word));
    const found = sortedRows(
      state.rows.filter(matches),
      state.columns[state.sortedBy],
      state.direction,
    );
    const shown = found.slice(0, state.most);
    filled(
      body,
      shown.map((row) =>
        tableRow(
          state.columns.map(({ cell }) => cell(row)),
          row.resolved ? "tr" : "tr.unresolved",
        ),
      ),
    );
    for (const heading of headings) heading.removeAttribute("aria-sort");
    headings[state.sortedBy].setAttribute(
      "aria-sort",
      state.direction > 0 ? "ascending" : "descending",
    );
    filled(count, [`${shown.length} of ${counted(state.rows.length, "row")}`]);
    more.hidden = shown.length === found.length;
  }

  const choice = menu(
    "Rows",
    views.map(({ title }) => title),
    (index) => {
      Object.assign(state, {
        rows: views[index].rows,
        columns: tableColumns(report, views[index].rows),
      });
      draw();
    },
  );
  return section(
    "table",
    "Table",
    isKnown(report.joules) &&
      note(
        `All joules are ${statusOf(report)}, and each row's are its own. A row with ? is not resolved: its interval is too wide to rely on.`,
      ),
    element("div.controls", {}, element("label", {}, "Search", search), choice, count),
    scrolling(
      "Rows",
      element("table", {}, element("thead", {}, element("tr", {}, headings)), body),
    ),
    element("div.controls", {}, more),
  );
}
