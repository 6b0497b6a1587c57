// A sample of cells on the map, or by any two features. Those that are picked are pictured.

import { addPage, go, href, onMove, place } from "../address.js";
import { get, url } from "../api.js";
import { choice, dot, el, number, put, when } from "../dom.js";
import { run, stateColour, stateName, wellAt, wellTitle } from "../run.js";
import { scatter } from "./scatter.js";

const MOST_PICTURES = 20;

addPage("plot", open, "Map and plots");

async function open(page, signal) {
  const { across, up, treatment } = place();
  const sample = await get("points", { across, up, treatment });
  if (signal.aborted) return;
  document.title = `Map and plots · ${run.name}`;
  const { points, features, axes } = sample;
  const titles = axes.map((name) => features.find(([own]) => own === name)[1]);
  const reopenWith = (changes) => go({ ...place(), across: axes[0], up: axes[1], ...changes });
  const plot = scatter(points, titles, (box) =>
    go({ box: box.map((edge) => Number(edge.toPrecision(6))).join("_") }),
  );
  const picked = el("section", { "aria-label": "Picked cells" });
  const states = [...new Set(points.state)].sort((a, b) => a - b);
  const treatments = [["", "all"], ...run.treatments.map((name) => [name, name])];
  const count = points.frame.length.toLocaleString("en");
  put(
    page,
    el(
      "div",
      { class: "stage" },
      el("h1", { class: "unseen" }, "Map and plots"),
      el(
        "div",
        { class: "row" },
        choice("Across", features, axes[0], (across) => reopenWith({ across, box: null })),
        choice("Up", features, axes[1], (up) => reopenWith({ up, box: null })),
        treatments.length > 2 &&
          choice("Condition", treatments, treatment, (name) => reopenWith({ treatment: name })),
      ),
      plot.element,
      el(
        "p",
        { class: "row legend" },
        states.map((state) => el("span", {}, dot(stateColour(state)), stateName(state))),
        el("span", { class: "gap" }),
        `${count} cells, each in one frame, drawn at random from ${sample.n_shown} of ${sample.n_fields} fields`,
      ),
    ),
    picked,
  );
  const update = () => {
    const box = place().box?.split("_").map(Number);
    const isBox = box?.length === 4 && box.every(Number.isFinite);
    put(picked, isBox ? gallery(sample, titles, plot.show(box)) : hint());
  };
  onMove(update, signal);
  update();
}

const hint = () => [
  el("h2", {}, "Pick points to see their cells"),
  el(
    "p",
    { class: "muted" },
    "Click, or drag a box. By keyboard: the arrows move the box, and + and − size it.",
  ),
];

function gallery({ points, fields, side, contrast }, titles, rows) {
  const count = Math.min(rows.length, MOST_PICTURES);
  const pictures = Array.from({ length: count }, (_, n) => {
    const row = rows[Math.floor((n * rows.length) / count)];
    const [plate, well, field] = fields[points.key[row]];
    const [frame, label, y, x, state] = ["frame", "label", "y", "x", "state"].map(
      (name) => points[name][row],
    );
    const where = { plate, well, field, frame, y, x };
    const time = when(points.h[row], frame);
    const values = `${titles[0]} ${number(points.across[row])}, ${titles[1]} ${number(points.up[row])}`;
    const text = `${wellTitle(wellAt(plate, well))}, ${time}: ${stateName(state)}, ${values}`;
    return el(
      "a",
      {
        href: href({ page: "movie", ...where, cell: `${frame}-${label}`, span: 8 * side }),
        title: text,
      },
      el("img", {
        src: url("portrait", {
          ...where,
          label,
          side,
          state,
          black: contrast?.black,
          white: contrast?.white,
        }),
        alt: text,
      }),
      [wellAt(plate, well).name, `${well}, ${time}`].map((line) =>
        el("small", { "aria-hidden": true }, line),
      ),
    );
  });
  const heading = `${rows.length.toLocaleString("en")} picked${rows.length > count ? `, ${count} shown` : ""}`;
  return [
    el("h2", {}, heading),
    el("p", { class: "muted" }, count > 0 && "Choose one to find it in its movie."),
    el("div", { class: "gallery" }, pictures),
  ];
}
