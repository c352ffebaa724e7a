// The nodes and ranks of a job: how evenly they used energy, and how much went to waiting.

function jobSummary(job, runCount) {
  const phrases = [
    `${runCount > 1 ? `Run ${job.run} had ` : ""}${counted(job.rank_count, "rank")} on ${counted(job.node_count, "node")}${job.segment_count > 1 ? `, in ${job.segment_count} segments` : ""}.`,
    job.missing_ranks && `Missing: rank ${job.missing_ranks}.`,
    isKnown(job.rank_imbalance) &&
      `The costliest rank is ${percent(job.rank_imbalance)} above the mean${isKnown(job.node_imbalance) ? `, and the costliest node ${percent(job.node_imbalance)}` : ""}.`,
    isKnown(job.waiting_joules) &&
      `Waiting in collectives took ${marked(joulesText(job.waiting_joules, job.estimated), job.estimated)}, or ${percent(job.waiting_joules / job.joules)} of the whole${job.waiting_resolved ? "" : " (unresolved)"}.`,
  ];
  return element("p", {}, phrases.filter(Boolean).join(" "));
}

const placeName = (name, place) => [
  name,
  !place.finished && [" ", element("span.badge.doubtful", {}, "unfinished")],
];

function joulesBar(place, places) {
  const scale = [0, greatest(places.map(({ joules }) => joules ?? 0))];
  return intervalBar(place.joules, null, null, scale, withUnit(place.joules, "J"));
}

function nodesTable({ nodes, joules, node_count }) {
  const rows = nodes.map((node) =>
    tableRow([
      placeName(node.name, node),
      node.ranks,
      `${node.start_seconds.toFixed(2)} s`,
      withUnit(node.seconds, "s"),
      marked(joulesText(node.joules, node.estimated), node.estimated),
      signed(((node.joules ?? NaN) * node_count) / joules - 1),
      joulesBar(node, nodes),
    ]),
  );
  return plainTable("Nodes", ["Node", "Ranks", "Start", "Time", "Joules", "To mean", ""], rows);
}

function ranksTable({ ranks, joules, rank_count, estimated }) {
  const rows = ranks.map((rank) =>
    tableRow([
      placeName(`Rank ${rank.rank}`, rank),
      rank.node,
      `${supportedJoules(rank.joules, rank)}${rank.resolved ? "" : " (unresolved)"}`,
      signed(((rank.joules ?? NaN) * rank_count) / joules - 1),
      withUnit(rank.waiting_seconds, "s"),
      joulesText(rank.waiting_joules, estimated),
      joulesBar(rank, ranks),
    ]),
  );
  const titles = [
    "Rank",
    "Node",
    marked("Joules", estimated),
    "To mean",
    "Waiting",
    marked("Joules waiting", estimated),
    "",
  ];
  return plainTable("Ranks", titles, rows);
}

function rankCalls({ ranks, estimated }) {
  const withCalls = ranks.filter(({ rows }) => rows.length);
  if (!withCalls.length) return null;
  const body = element("div");
  const show = (index) => {
    const rows = withCalls[index].rows.map((row) =>
      tableRow([
        breakable(row.name),
        row.calls ? plainNumber(row.calls, 9) : "",
        withUnit(row.own_seconds, "s"),
        `${supportedJoules(row.joules, row)}${row.resolved ? "" : " (unresolved)"}`,
      ]),
    );
    const titles = ["Name", "Calls", "Own time", marked("Joules", estimated)];
    filled(body, [plainTable("The costliest calls of a rank", titles, rows)]);
  };
  const titles = withCalls.map(({ rank }) => `rank ${rank}`);
  return [element("div.controls", {}, menu("Costliest calls of", titles, show)), body];
}

function clusterSection({ job, report }) {
  if (!job) return null;
  const isCut = job.ranks.length < job.rank_count;
  return section(
    "cluster",
    "Ranks and nodes",
    jobSummary(job, report.runs),
    isCut && note(withCode("These are the costliest and the cheapest. `--format json` has all.")),
    job.node_count > 1 && nodesTable(job),
    ranksTable(job),
    rankCalls(job),
  );
}
