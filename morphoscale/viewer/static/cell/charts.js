// A cell's charts. Each has an `element`, and a `mark(frame)` that shows where the movie is.
// A click calls `visit(frame)`, with a label too if it is on another cell.

import { el, number, svg } from "../dom.js";
import { chart, dots, extent, nearest } from "../plot/chart.js";
import { stateColour } from "../run.js";

const WIDTH = 340;
const FATES = { death: "×", lost: "?", edge: "›" };

// Time on a field's axis, in hours if it has them.
function clockOf(about, frames) {
  const inHours = about.times_h.every((time) => time != null);
  const at = (frame) => (inHours ? about.times_h[frame] : frame);
  return { at, range: extent(frames.map(at), 0.03), title: inHours ? "time (h)" : "time (frames)" };
}

const figure = (title, plot) => el("figure", {}, el("figcaption", {}, title), plot.element);

function cursor(plot, clock) {
  const line = svg("path", { class: "cursor" });
  plot.element.append(line);
  return (frame) => {
    const isInside = clock.at(frame) >= clock.range[0] && clock.at(frame) <= clock.range[1];
    line.setAttribute(
      "d",
      isInside ? `M${plot.x(clock.at(frame))} ${plot.top}V${plot.bottom}` : "",
    );
  };
}

// A line through points that may be null, with a dot in each one's state's colour.
function thread(points, states, size) {
  const d = points.map((p, n) => (p ? `${points[n - 1] ? "L" : "M"}${p[0]} ${p[1]}` : "")).join("");
  return [svg("path", { class: "thread", d }), ...byState(points, states, size)];
}

const byState = (points, states, size) =>
  [...new Set(states)].map((state) =>
    dots(
      points.filter((p, n) => p && states[n] === state),
      stateColour(state),
      size,
    ),
  );

function onPick(plot, points, pick) {
  plot.element.addEventListener("click", (event) => {
    const { x, y } = plot.locate(event);
    const row = nearest(points, (p) => (p ? Math.hypot(p[0] - x, p[1] - y) : Infinity));
    if (points[row]) pick(row);
  });
}

export function traces({ line, traces, pane }, visit) {
  const clock = clockOf(pane.about, line.frame);
  return traces.map(({ title, values }, n) => {
    const [low, high] = extent(values);
    const isLast = n === traces.length - 1;
    const plot = chart({
      width: WIDTH,
      height: isLast ? 106 : 90,
      across: { range: clock.range, title: isLast && clock.title },
      up: { range: extent(values, 0.1) },
      label: `${title} over time: ${values.some(Number.isFinite) ? `${number(low)} to ${number(high)}` : "no values"}`,
    });
    const points = values.map((value, row) =>
      value == null ? null : [plot.x(clock.at(line.frame[row])), plot.y(value)],
    );
    const moveCursor = cursor(plot, clock);
    plot.element.append(...thread(points, line.state, 4));
    onPick(plot, points, (row) => visit(line.frame[row]));
    const now = el("b");
    const mark = (frame) => (
      moveCursor(frame),
      (now.textContent = number(values[line.frame.indexOf(frame)]))
    );
    return { element: figure([title, now], plot), mark };
  });
}

export function lineageTree({ tracks, family, track, pane }, visit) {
  const clock = clockOf(pane.about, family.frame);
  const rowsOf = Map.groupBy(family.frame.keys(), (row) => family.track_id[row]);
  const daughtersOf = Map.groupBy(tracks.track_id, (_, n) => tracks.mother[n]);
  // Tracks without daughters take a level each, and a mother lies midway between hers.
  const level = new Map();
  let leaves = 0;
  const settle = (id) => {
    const below = (daughtersOf.get(id) ?? []).map(settle);
    return level.set(id, below.length ? (below[0] + below.at(-1)) / 2 : leaves++).get(id);
  };
  daughtersOf.get(0).forEach(settle);
  const divisions = tracks.fate.filter((fate) => fate === "division").length;
  const plot = chart({
    width: WIDTH,
    height: 46 + Math.min(18 * leaves, 260),
    across: {
      range: [clock.range[0], clock.range[1] + 0.03 * (clock.range[1] - clock.range[0])],
      title: clock.title,
    },
    up: { range: [leaves - 0.5, -0.5], bare: true },
    label: `Lineage tree with ${divisions} ${divisions === 1 ? "division" : "divisions"}`,
  });
  const points = family.frame.map((frame, row) => [
    plot.x(clock.at(frame)),
    plot.y(level.get(family.track_id[row])),
  ]);
  const ends = (id) => [rowsOf.get(id)[0], rowsOf.get(id).at(-1)].map((row) => points[row]);
  const mark = cursor(plot, clock);
  tracks.track_id.forEach((id, n) => {
    const [start, [x, y]] = ends(id);
    const from = tracks.mother[n] ? `${ends(tracks.mother[n])[1]}V${y}` : start;
    if (id === track) plot.element.append(svg("path", { class: "own", d: `M${start}H${x}` }));
    plot.element.append(svg("path", { class: "thread", d: `M${from}H${x}` }));
    plot.element.append(svg("text", { x: x + 7, y: y + 4 }, FATES[tracks.fate[n]]));
  });
  plot.element.append(...byState(points, family.state, 5));
  const choose = (row) => visit(family.frame[row], family.label[row]);
  onPick(plot, points, choose);
  const relative = (role, id, end) =>
    el(
      "button",
      { onclick: () => choose(rowsOf.get(id).at(end)), "aria-label": role },
      `${role}: track ${id}`,
    );
  const mother = tracks.mother[tracks.track_id.indexOf(track)];
  const relatives = [
    mother > 0 && relative("Mother", mother, -1),
    daughtersOf.get(track)?.map((id, n) => relative(`Daughter ${n + 1}`, id, 0)),
  ];
  const element = figure(
    ["Lineage", el("span", { class: "muted" }, "× dies, ? lost, › leaves")],
    plot,
  );
  element.append(el("div", { class: "row" }, relatives));
  return { element, mark };
}

export function mapPath({ line }, map, visit) {
  if (!map || !line.umap_1) return null;
  const count = line.umap_1.filter(Number.isFinite).length;
  const plot = chart({
    width: WIDTH,
    height: 250,
    across: { range: extent([...map.umap_1, ...line.umap_1], 0.04), title: "UMAP 1", bare: true },
    up: { range: extent([...map.umap_2, ...line.umap_2], 0.04), title: "UMAP 2", bare: true },
    label: `The cell's path on the map of all snippets, through ${count} places`,
  });
  const [wide, tall] = [plot.x(map.size[0]) - plot.x(0), plot.y(0) - plot.y(map.size[1])];
  const bins = map.umap_1.map(
    (x, n) =>
      `M${plot.x(x) - wide / 2} ${plot.y(map.umap_2[n]) - tall / 2}h${wide}v${tall}h${-wide}z`,
  );
  const points = line.umap_1.map((x, row) =>
    x == null ? null : [plot.x(x), plot.y(line.umap_2[row])],
  );
  const ring = svg("circle", { class: "ring" });
  plot.element.append(
    svg("path", { class: "backdrop", d: bins.join("") }),
    ...thread(points, line.state, 5),
    ring,
  );
  onPick(plot, points, (row) => visit(line.frame[row]));
  const mark = (frame) => {
    const [cx, cy, r] = points[line.frame.indexOf(frame)]?.concat(6) ?? [0, 0, 0];
    for (const [name, value] of Object.entries({ cx, cy, r })) ring.setAttribute(name, value);
  };
  return {
    element: figure(count ? "Path on the map" : "Not on the map: it has no whole snippet", plot),
    mark,
  };
}
