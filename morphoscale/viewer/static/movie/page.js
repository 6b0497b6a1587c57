// A well's page: its movie on the left, and its numbers or a chosen cell on the right.

import { addPage, numberAt, place, reopen } from "../address.js";
import { Problem, get } from "../api.js";
import { cellPanel } from "../cell/panel.js";
import { el, put } from "../dom.js";
import { onProgress, run, wellAt } from "../run.js";
import { lookControls, wellControls } from "./controls.js";
import { keyHelp, useKeys } from "./keys.js";
import { Movie } from "./movie.js";
import { player } from "./player.js";
import { usePointer } from "./pointer.js";
import { wellTable } from "./wells.js";

const extensions = [];

// `extend(movie)` is called each time the page opens.
export const onMovie = (extend) => extensions.push(extend);

addPage("movie", open);

async function open(page, signal) {
  let sources = null;
  let movie = null;
  onProgress(async () => {
    const now = movie && (await fetchSources());
    if (signal.aborted) return;
    if (movie && JSON.stringify(now) === JSON.stringify(sources)) movie.refresh();
    else reopen();
  }, signal);
  sources = await fetchSources();
  if (signal.aborted) return;

  movie = new Movie(sources, signal);
  const controls = player(movie);
  const wells = wellTable(
    sources.map(({ well }) => well),
    sources.map(({ card }) => card),
  );
  document.title = `${movie.panes[0].title} · ${run.name}`;
  put(
    page,
    el(
      "div",
      { class: "stage" },
      el("h1", { class: "unseen" }, movie.panes[0].title),
      wellControls(movie, wellAt(...(sources[0].card.control ?? []))),
      movie.toolbar,
      el(
        "div",
        { class: "panes" },
        movie.panes.map((pane) => pane.element),
      ),
      [controls.element, lookControls(movie), movie.legend],
    ),
    el("aside", {}, movie.panel, cellPanel(movie), wells, keyHelp()),
  );
  for (const pane of movie.panes) usePointer(movie, pane);
  useKeys(movie, controls);
  for (const extend of extensions) extend(movie);
  const resizes = new ResizeObserver(() => (movie.redraw(), movie.update()));
  resizes.observe(movie.panes[0].canvas);
  signal.addEventListener("abort", () => resizes.disconnect());
  // A frame that cannot be read leaves the controls, so that another can be chosen.
  await movie.update().catch((error) => error instanceof Problem || Promise.reject(error));
}

function fetchSources() {
  const { plate = run.wells[0]?.plate, well, beside, beside_plate = plate } = place();
  const wanted = [[plate, well], ...(beside ? [[beside_plate, beside]] : [])];
  return Promise.all(wanted.map(([plate, name], n) => fetchSource(plate, name, n > 0)));
}

async function fetchSource(plate, name, isBeside) {
  const well = wellAt(plate, name);
  if (!well) throw new Problem(`This run has no well ${name} on plate ${plate}.`);
  const number = numberAt("field", well.fields[0]);
  const field = {
    plate,
    well: name,
    field: isBeside && !well.fields.includes(number) ? well.fields[0] : number,
  };
  const [about, card] = await Promise.all([
    get("field", field),
    get("well", { plate, well: name }),
  ]);
  return { well, field, about, card };
}
