// Points, and a box that the mouse or the keys put around some of them.

import { clamp, svg } from "../dom.js";
import { stateColour } from "../run.js";
import { chart, dots, extent, nearest } from "./chart.js";

const [WIDTH, HEIGHT] = [800, 520];
const CLICK_REACH = 9;
const LAYERS = 12;
const KEYS = {
  ArrowLeft: [-1, 0, 1],
  ArrowRight: [1, 0, 1],
  ArrowUp: [0, -1, 1],
  ArrowDown: [0, 1, 1],
  "+": [0, 0, 1.4],
  "=": [0, 0, 1.4],
  "-": [0, 0, 1 / 1.4],
  Enter: [0, 0, 1],
};

// A box is [least across, least up, most across, most up], in the features' units.
export function scatter(points, titles, onPick) {
  const plot = chart({
    width: WIDTH,
    height: HEIGHT,
    across: { range: extent(points.across, 0.03), title: titles[0] },
    up: { range: extent(points.up, 0.03), title: titles[1] },
    label: `${titles[1]} against ${titles[0]}, coloured by state. The arrow keys move a box that picks cells.`,
  });
  const { element, x, y } = plot;
  const places = points.across.map((across, row) => [x(across), y(points.up[row])]);
  // In thin layers, so that no state lies on top of the others.
  for (const rows of Map.groupBy(places.keys(), (row) => row % LAYERS).values()) {
    for (const [state, own] of Map.groupBy(rows, (row) => points.state[row])) {
      element.append(
        dots(
          own.map((row) => places[row]),
          stateColour(state),
          places.length > 1500 ? 4 : 6,
          0.7,
        ),
      );
    }
  }
  const frame = svg("path", { class: "box" });
  element.append(frame);
  element.tabIndex = 0;

  // In the chart's pixels: left, top, right, bottom.
  let edges = null;
  let start = null;
  const outline = (now) => {
    edges = now.map((edge, n) => clamp(edge, 0, n % 2 ? HEIGHT : WIDTH));
    const [left, top, right, bottom] = edges;
    frame.setAttribute("d", `M${left} ${top}H${right}V${bottom}H${left}z`);
  };
  const around = ([cx, cy], wide = CLICK_REACH, tall = wide) => [
    cx - wide,
    cy - tall,
    cx + wide,
    cy + tall,
  ];
  const pick = ([left, top, right, bottom]) =>
    onPick([x.invert(left), y.invert(bottom), x.invert(right), y.invert(top)]);
  const nearestTo = (to) =>
    places[nearest(places, ([px, py]) => Math.hypot(px - to.x, py - to.y))] ?? [to.x, to.y];
  const dragged = (event) => {
    const to = plot.locate(event);
    return [
      Math.min(start.x, to.x),
      Math.min(start.y, to.y),
      Math.max(start.x, to.x),
      Math.max(start.y, to.y),
    ];
  };

  element.addEventListener("pointerdown", (event) => {
    element.setPointerCapture(event.pointerId);
    start = plot.locate(event);
  });
  element.addEventListener("pointermove", (event) => start && outline(dragged(event)));
  element.addEventListener("pointerup", (event) => {
    if (!start) return;
    const [left, top, right, bottom] = dragged(event);
    pick(
      right - left + bottom - top < CLICK_REACH
        ? around(nearestTo(start))
        : [left, top, right, bottom],
    );
    start = null;
  });
  element.addEventListener("keydown", (event) => {
    if (!KEYS[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (!edges) return pick(around(nearestTo({ x: WIDTH / 2, y: HEIGHT / 2 }), 2 * CLICK_REACH));
    const [[left, top, right, bottom], [across, down, growth]] = [edges, KEYS[event.key]];
    const [wide, tall] = [(right - left) / 2, (bottom - top) / 2];
    pick(
      around([left + wide * (1 + across), top + tall * (1 + down)], wide * growth, tall * growth),
    );
  });

  // Draws a box, and gives the rows of the points in it.
  function show([left, bottom, right, top]) {
    outline([x(left), y(top), x(right), y(bottom)]);
    const within = (value, low, high) => value >= low && value <= high;
    return [...places.keys()].filter(
      (row) => within(points.across[row], left, right) && within(points.up[row], bottom, top),
    );
  }

  return { element, show };
}
