// A stretch of time that buttons, keys, the wheel and a drag can change.

const ZOOM_FACTOR = 2;
const PAN_SHARE = 0.25;
const SHORTEST_DRAG_PIXELS = 6;

class TimeWindow {
  constructor(firstS, lastS, shortestS, onChange) {
    Object.assign(this, { firstS, lastS, shortestS, onChange, fromS: firstS, toS: lastS });
  }

  get lengthS() {
    return this.toS - this.fromS;
  }

  allowedLength(lengthS) {
    return Math.min(Math.max(lengthS, this.shortestS), this.lastS - this.firstS);
  }

  show(fromS, wantedS) {
    const lengthS = this.allowedLength(wantedS);
    this.fromS = clamp(fromS, this.firstS, this.lastS - lengthS);
    this.toS = this.fromS + lengthS;
    this.onChange(this);
  }

  zoom(factor, aroundS = this.fromS + this.lengthS / 2) {
    const lengthS = this.allowedLength(this.lengthS / factor);
    this.show(aroundS - ((aroundS - this.fromS) * lengthS) / this.lengthS, lengthS);
  }

  pan(share) {
    this.show(this.fromS + share * this.lengthS, this.lengthS);
  }
}

const ZOOM_ACTIONS = [
  { sign: "+", title: "Zoom in", keys: ["+", "="], act: (view) => view.zoom(ZOOM_FACTOR) },
  { sign: "−", title: "Zoom out", keys: ["-"], act: (view) => view.zoom(1 / ZOOM_FACTOR) },
  { sign: "←", title: "Earlier", keys: ["ArrowLeft"], act: (view) => view.pan(-PAN_SHARE) },
  { sign: "→", title: "Later", keys: ["ArrowRight"], act: (view) => view.pan(PAN_SHARE) },
  { sign: "All", title: "Show all", keys: ["0", "Escape"], act: (view) => view.show(0, Infinity) },
];

function zoomButtons(view) {
  return ZOOM_ACTIONS.map(({ sign, title, act }) =>
    element(
      "button",
      { type: "button", title, "aria-label": title, onclick: () => act(view) },
      sign,
    ),
  );
}

/** Wraps charts that share an axis of time. `secondsAt` gives the time under a pointer event. */
function zoomable(view, figures, secondsAt) {
  const selection = element("div.selection", { hidden: "" });
  let start = null;
  const endDrag = () => {
    start = null;
    selection.hidden = true;
  };
  const listeners = {
    onkeydown(event) {
      const action = ZOOM_ACTIONS.find(({ keys }) => keys.includes(event.key));
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action.act(view);
    },
    onwheel(event) {
      if (!event.ctrlKey) return; // A plain wheel scrolls the page. A pinch comes with Ctrl.
      event.preventDefault();
      view.zoom(ZOOM_FACTOR ** clamp(-event.deltaY / 200, -1, 1), secondsAt(event));
    },
    onpointerdown(event) {
      if (event.button !== 0) return;
      start = { x: event.clientX, seconds: secondsAt(event) };
      area.setPointerCapture(event.pointerId);
    },
    onpointermove(event) {
      if (!start) return;
      selection.hidden = false;
      selection.style.left = `${Math.min(start.x, event.clientX) - area.getBoundingClientRect().left}px`;
      selection.style.width = `${Math.abs(event.clientX - start.x)}px`;
    },
    onpointerup(event) {
      if (start && Math.abs(event.clientX - start.x) >= SHORTEST_DRAG_PIXELS) {
        const endS = secondsAt(event);
        view.show(Math.min(start.seconds, endS), Math.abs(endS - start.seconds));
      }
      endDrag();
    },
    onpointercancel: endDrag,
    ondblclick: () => view.show(0, Infinity),
  };
  const label = "Timeline. Plus and minus zoom, the arrows move, and zero shows all.";
  const area = element(
    "div.zoomable",
    { tabindex: 0, role: "group", "aria-label": label, ...listeners },
    figures,
    selection,
  );
  return area;
}
