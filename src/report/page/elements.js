// Building the document. Texts enter it only as text nodes and attributes, never as markup.

/** A tag may carry classes, as in "p.note". Children that are not truthy are left out. */
function element(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const made = document.createElement(name);
  made.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) made.addEventListener(key.slice(2), value);
    else if (key === "style")
      for (const rule of Object.entries(value)) made.style.setProperty(...rule);
    else if (value !== false) made.setAttribute(key, visible(value));
  }
  return filled(made, children);
}

function filled(parent, children) {
  parent.replaceChildren();
  for (const child of children.flat(Infinity))
    if (child) parent.append(child instanceof Node ? child : visible(child));
  return parent;
}

const note = (...children) => element("p.note", {}, ...children);

/** A long name breaks after its dots and slashes. */
const breakable = (name) => name.split(/(?<=[./])/).flatMap((part) => [part, element("wbr")]);

/** Our sentences put commands between backticks. */
const withCode = (text) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", {}, part) : part));

const cssShare = (share) => `${100 * share}%`;

function section(id, title, ...children) {
  const heading = element("h2", { id: `${id}-title` }, title);
  return element("section", { id, "aria-labelledby": heading.id }, heading, ...children);
}

/** A labelled menu of titles. It calls back with an index: at once, and on each change. */
function menu(label, titles, onChoice) {
  const options = titles.map((title) => element("option", {}, title));
  const select = element("select", { onchange: () => onChoice(select.selectedIndex) }, options);
  onChoice(0);
  return titles.length > 1 && element("label", {}, label, select);
}

/** A wide table scrolls inside its own frame, which the keyboard can reach. */
function scrolling(label, table) {
  return element("div.scrolling", { tabindex: 0, role: "group", "aria-label": label }, table);
}

const headingCell = (title, index) => element(index ? "th" : "th.name", { scope: "col" }, title);

/** The first cell names the row. */
function tableRow([name, ...cells], tag = "tr") {
  const figures = cells.map((cell) => element("td", {}, cell));
  return element(tag, {}, element("th.name", { scope: "row" }, name), figures);
}

function plainTable(label, titles, rows) {
  const head = element("thead", {}, element("tr", {}, titles.map(headingCell)));
  return scrolling(label, element("table", {}, head, element("tbody", {}, rows)));
}

/** A bar from zero to the value, and a whisker over its interval, on a scale [least, most]. */
function intervalBar(value, low, high, [least, most], label) {
  const place = (at) => clamp((at - least) / (most - least || 1), 0, 1);
  const stretch = (tag, from, to) =>
    element(tag, {
      style: { left: cssShare(place(from)), width: cssShare(place(to) - place(from)) },
    });
  return element(
    "div.interval",
    { role: "img", "aria-label": label, title: label },
    isKnown(value) && stretch("span.bar", Math.min(value, 0), Math.max(value, 0)),
    isKnown(low) && stretch("span.whisker", low, high),
  );
}

/** The same name has the same hue everywhere. What belongs to no call is grey. */
function colourOfName(name) {
  let hash = 0;
  for (const letter of name) hash = (Math.imul(hash, 31) + letter.codePointAt(0)) >>> 0;
  const hue = (Math.imul(hash, 2654435761) >>> 0) % 360;
  return namesACall(name) ? `hsl(${hue} 58% 77%)` : "hsl(220 8% 76%)";
}
