// The flame graph: each call as wide as its joules, above the calls within it.

const NARROWEST_FRAME_SHARE = 0.002;
const FRAME_PIXELS = 24;
const LETTER_PIXELS = 8;
const JOULES_LETTERS = 8;

/** The rows of a tree come each before those below it. */
function treeOf(rows, report) {
  const root = { name: "All", inclusive: report, calls: 0, children: [] };
  const path = [root];
  for (const row of rows) {
    const parent = path[row.depth];
    path[row.depth + 1] = { ...row, parent, children: [] };
    parent.children.push(path[row.depth + 1]);
  }
  return root;
}

/** Stands for calls that are too narrow to draw. It has no interval. */
function mergedNode(children, parent) {
  const joules = children.reduce((sum, child) => sum + child.inclusive.joules, 0);
  const name = `(${counted(children.length, "smaller row")})`;
  return { name, inclusive: { joules }, isMerged: true, children, parent };
}

/** As a row's own joules are judged, but with those of the calls within it. */
function isResolved({ joules, net_joules, net_joules_low, net_joules_high }) {
  const halfWidth = (net_joules_high - net_joules_low) / 2;
  return isKnown(net_joules_low) && halfWidth <= Math.max(Math.abs(net_joules) / 4, joules / 20);
}

const isDoubtful = (node) =>
  node.children.length ? !node.isMerged && !isResolved(node.inclusive) : !node.resolved;

/** Lists the frames from a node down. Where a negative row leaves its siblings too wide, they shrink. */
function placeFrames(top, depth) {
  const frames = [];
  const waiting = [{ node: top, depth, left: 0, width: 1 }];
  while (waiting.length) {
    const frame = waiting.pop();
    frames.push(frame);
    const children = frame.node.children.filter((child) => child.inclusive.joules > 0);
    const sum = children.reduce((joules, child) => joules + child.inclusive.joules, 0);
    const scale = frame.width / Math.max(sum, frame.node.inclusive.joules);
    const isWide = (node) => node.inclusive.joules * scale >= NARROWEST_FRAME_SHARE;
    const [wide, narrow] = [children.filter(isWide), children.filter((node) => !isWide(node))];
    if (narrow.length && !frame.node.isMerged) wide.push(mergedNode(narrow, frame.node));
    let left = frame.left;
    const placed = wide.map((node) => {
      const width = node.inclusive.joules * scale;
      left += width;
      return { node, depth: frame.depth + 1, left: left - width, width };
    });
    waiting.push(...placed.filter(({ node }) => isWide(node)).reverse());
  }
  return frames;
}

function describeFrame(node, report) {
  const { inclusive } = node;
  const phrases = [
    `${node.name}: ${marked(supportedJoules(inclusive.joules, inclusive), report.estimated)}`,
    `${percent(inclusive.joules / report.joules)} of the total`,
    isKnown(inclusive.net_joules_low) && `${intervalText(inclusive)} above idle`,
    node.calls && counted(node.calls, "call"),
    isDoubtful(node) && "not resolved",
  ];
  return phrases.filter(Boolean).join(" · ");
}

function flameSection({ tree, report }) {
  if (!(report.joules > 0) || !tree.some((row) => namesACall(row.name))) return null;
  const steps = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };
  const onkeydown = (event) => {
    if (!steps[event.key]) return;
    event.preventDefault();
    event.target[steps[event.key] > 0 ? "nextSibling" : "previousSibling"]?.focus();
  };
  const graph = element("div.flame", {
    role: "group",
    "aria-label": "Flame graph. The arrows move, and Enter zooms.",
    onkeydown,
  });
  const detail = element("p.note.instant");

  const frameButton = ({ node, depth, left, width }, top) => {
    const label = describeFrame(node, report);
    const describe = () => filled(detail, [label]);
    const style = {
      left: cssShare(left),
      width: cssShare(width),
      top: `${depth * FRAME_PIXELS}px`,
      "background-color": colourOfName(node.parent ? node.name : "("),
    };
    const attributes = {
      type: "button",
      tabindex: node === top ? 0 : -1,
      "aria-label": label,
      style,
    };
    const listeners = {
      onclick: () => show(node).focus(),
      onfocus: describe,
      onpointerenter: describe,
    };
    const fits =
      (node.name.length + JOULES_LETTERS) * LETTER_PIXELS < width * document.body.clientWidth;
    const text = `${fits ? node.name : shortName(node.name)} ${supportedJoules(node.inclusive.joules, node.inclusive)}`;
    return element(
      isDoubtful(node) ? "button.unresolved" : "button",
      { ...attributes, ...listeners },
      text,
    );
  };

  const show = (top) => {
    const callers = [];
    for (let node = top.parent; node; node = node.parent) callers.unshift(node);
    const above = callers.map((node, depth) => ({ node, depth, left: 0, width: 1 }));
    const frames = [...above, ...placeFrames(top, callers.length)];
    filled(
      graph,
      frames.map((frame) => frameButton(frame, top)),
    );
    filled(detail, [describeFrame(top, report)]);
    graph.style.height = `${(greatest(frames.map(({ depth }) => depth)) + 1) * FRAME_PIXELS}px`;
    return graph.children[callers.length];
  };
  show(treeOf(tree, report));
  const legend =
    "Each call is as wide as its joules, with those of the calls within it. Choose one to zoom. Stripes mark what is not resolved.";
  return section("flame", "Flame graph", note(legend), graph, detail);
}
