// Puts the page together. A section with nothing to show gives null.

const SECTIONS = [
  headlineSection,
  findingsSection,
  runsSection,
  clusterSection,
  timelineSection,
  flameSection,
  tableSection,
  sourcesSection,
  operatorsSection,
  methodSection,
];

/** The theme follows the system's until the button is pressed. */
function themeButton() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const button = element("button.theme", { type: "button" }, "Dark");
  const choose = (isDark) => {
    document.documentElement.classList.toggle("dark", isDark);
    button.setAttribute("aria-pressed", isDark);
    redrawCharts();
  };
  button.addEventListener("click", () =>
    choose(!document.documentElement.classList.contains("dark")),
  );
  system.addEventListener("change", () => choose(system.matches));
  choose(system.matches);
  return button;
}

/** It scrolls by script, since a link to "#id" would leave a page that is shown in a frame. */
function linkTo(target) {
  const onclick = (event) => {
    event.preventDefault();
    target.tabIndex = -1;
    target.focus({ preventScroll: true });
    target.scrollIntoView();
  };
  return element("a", { href: `#${target.id}`, onclick }, target.firstChild.textContent);
}

function showPage(data) {
  const title = data.report.program || "Energy report";
  document.title = `${visible(title)} · Jouleflow`;
  const theme = themeButton();
  const sections = SECTIONS.map((make) => make(data)).filter(Boolean);
  const links = element("nav", { "aria-label": "Sections" }, sections.slice(1).map(linkTo));
  const header = element("header", {}, element("h1", {}, title), links, theme);
  document.body.prepend(header, element("main", {}, sections));
}

showPage(JSON.parse(document.getElementById("data").textContent));
