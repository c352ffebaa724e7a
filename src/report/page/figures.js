// Numbers and names as the page shows them.

const PREFIXES = ["n", "µ", "m", "", "k", "M", "G", "T"];
const NO_PREFIX = PREFIXES.indexOf("");
const MISSING = "–";

const isKnown = (value) => typeof value === "number";
const decade = (value) => Math.floor(Math.log10(Math.abs(value)));
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const smallest = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const greatest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function plainNumber(value, digits = 3) {
  return isKnown(value)
    ? value.toLocaleString("en", { maximumSignificantDigits: digits })
    : MISSING;
}

/** Such as "12.3 mJ". Seconds get no prefix above one. */
function withUnit(value, unit, digits = 3) {
  if (!isKnown(value)) return MISSING;
  const rounded = Number(value.toPrecision(digits));
  const highest = unit === "s" ? 0 : PREFIXES.length - 1 - NO_PREFIX;
  const step = rounded ? clamp(Math.floor(decade(rounded) / 3), -NO_PREFIX, highest) : 0;
  return `${plainNumber(rounded / 1000 ** step, digits)} ${PREFIXES[step + NO_PREFIX]}${unit}`;
}

/** An estimate gets one digit fewer than a measurement. */
const joulesText = (value, isEstimated) => withUnit(value, "J", isEstimated ? 2 : 3);

/** Joules, down to the first digit that the interval of their energy leaves in doubt. */
function supportedJoules(value, energy) {
  const halfWidth = (energy.net_joules_high - energy.net_joules_low) / 2;
  const digits = value && halfWidth > 0 ? decade(value) - decade(halfWidth) + 1 : 3;
  return withUnit(value, "J", clamp(digits, 2, 4));
}

function intervalText(energy) {
  if (!isKnown(energy.net_joules_low)) return MISSING;
  const ends = [energy.net_joules_low, energy.net_joules_high];
  return ends.map((end) => supportedJoules(end, energy)).join(" to ");
}

function percent(share, signDisplay = "negative") {
  if (!Number.isFinite(share)) return MISSING;
  if (share > 0 && share < 0.0005 && signDisplay === "negative") return "<0.1%";
  const maximumFractionDigits = Math.abs(share) < 0.1 ? 1 : 0;
  return share.toLocaleString("en", { style: "percent", maximumFractionDigits, signDisplay });
}

const signed = (share) => percent(share, "exceptZero");

/** Control characters become their pictures, and those that reorder text become U+FFFD. */
function visible(text) {
  const pictureOf = (code) =>
    code < " " ? String.fromCharCode(0x2400 + code.charCodeAt(0)) : "\ufffd";
  return String(text).replace(/(?![\t\n])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, pictureOf);
}

/** For a narrow place: "torch.nn.Conv2d.__call__" is "Conv2d", and "/layer.0/MatMul" is "MatMul". */
function shortName(name) {
  const isPath = /^[\w./]+$/.test(name);
  return (isPath && name.match(/([a-z_]\w*?)(\.__call__)?$/i)?.[1]) || name;
}

const namesACall = (name) => !name.startsWith("(");

/** "measured", "estimated" or "partly estimated". */
function statusOf(report) {
  if (!report.estimated) return "measured";
  const isMixed = Object.values(report.parts).some((part) => isKnown(part.measured_joules));
  return isMixed ? "partly estimated" : "estimated";
}

const marked = (title, isEstimated) => (isEstimated ? `${title} (estimated)` : title);

/** The lists of items that share a key, in the order in which the keys first appear. */
function groupedBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}
