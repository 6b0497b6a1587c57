// One plate as a heat map of links. It takes one Tab, and the arrow keys move within it.

import { href } from "../address.js";
import { el } from "../dom.js";
import { movieOf, run, shade, wellTitle } from "../run.js";

const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const HINT = "Choose a well to watch its movie. Controls have a ring.";

export function plateGrid(plate, measure) {
  const wells = run.wells
    .map((well, index) => ({ ...well, index }))
    .filter((well) => well.plate === plate);
  const extent = (axis) => [
    Math.min(...wells.map((w) => w[axis])),
    Math.max(...wells.map((w) => w[axis])),
  ];
  const [[top], [left, right]] = [extent("row"), extent("column")];
  const at = (row, column) => ({ gridRow: row - top + 2, gridColumn: column - left + 2 });
  // From zero, so that a plate with no real differences looks even.
  const most = measure?.values.reduce(
    (best, value, i, all) => (value > (all[best] ?? -Infinity) ? i : best),
    0,
  );
  const caption = el("p", { class: "pointed", "aria-hidden": true }, HINT);
  const links = wells.map((well) => {
    const value = measure?.values[well.index];
    const text = measure ? measure.texts[well.index] : "";
    const [background, color] =
      value == null ? [] : shade(run.well_ramp, value / (measure.values[most] || 1) || 0);
    const label = [
      wellTitle(well),
      well.excluded && "excluded",
      measure && `${measure.title} ${text}`,
    ];
    const point = () => (caption.textContent = label.filter(Boolean).join(", "));
    return el(
      "a",
      {
        href: href(movieOf(well)),
        class: [well.is_control && "control", well.excluded && "excluded"]
          .filter(Boolean)
          .join(" "),
        style: { ...at(well.row, well.column), background, color },
        tabindex: well === wells[0] ? 0 : -1,
        "data-index": well.index,
        "aria-label": label.filter(Boolean).join(", "),
        onpointerenter: point,
        onfocus: point,
      },
      el("b", {}, text || well.well),
      el("small", {}, well.name),
    );
  });
  const heads = [
    ...[...new Set(wells.map((w) => w.column))].map((c) => [at(top - 1, c), c + 1]),
    ...[...new Map(wells.map((w) => [w.row, w.letters]))].map(([r, letters]) => [
      at(r, left - 1),
      letters,
    ]),
  ];
  const grid = el(
    "div",
    {
      class: "grid",
      role: "group",
      "aria-label": `Wells of plate ${plate}`,
      style: { gridTemplateColumns: `1.2rem repeat(${right - left + 1}, minmax(0, 7rem))` },
      onkeydown: (event) => move(event, wells, links),
      onpointerleave: () => (caption.textContent = HINT),
    },
    heads.map(([style, text]) => el("span", { style, "aria-hidden": true }, text)),
    links,
  );
  return [grid, caption, measure && key(measure, measure.texts[most])];
}

function key(measure, highest) {
  const background = `linear-gradient(to right, ${run.well_ramp.map(([colour]) => colour)})`;
  const ramp = el("i", { class: "ramp", style: { background } });
  return el(
    "p",
    { class: "row muted" },
    "0",
    ramp,
    highest,
    el("span", {}, `Colour is the ${measure.meaning}.`),
  );
}

// To the nearest well that way, across any empty places.
function move(event, wells, links) {
  const from = links.indexOf(event.target);
  if (!ARROWS[event.key] || from < 0) return;
  event.preventDefault();
  const [down, across] = ARROWS[event.key];
  const costs = wells.map(({ row, column }) => {
    const [dy, dx] = [row - wells[from].row, column - wells[from].column];
    const ahead = dy * down + dx * across;
    return ahead > 0 ? ahead + 100 * Math.abs(dy * across + dx * down) : Infinity;
  });
  const best = Math.min(...costs);
  if (best === Infinity) return;
  const to = links[costs.indexOf(best)];
  [links[from].tabIndex, to.tabIndex] = [-1, 0];
  to.focus();
}
