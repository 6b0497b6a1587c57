// The page of the run's likeliest mistakes. It names no well and no condition.

import { go, href, place } from "../address.js";
import { url } from "../api.js";
import { choice, el, put } from "../dom.js";
import { run } from "../run.js";
import { Queue } from "./queue.js";

const SHOWN = 24;
const KINDS = [["", "all"], ["mask", "masks"], ["link", "links"], ["division", "divisions"]];

export async function reviewPage(page) {
  document.title = `Review · ${run.name}`;
  const queue = await Queue.ofRun();
  const [count, cards] = [el("span", { class: "muted" }), el("ol", { class: "doubts" })];
  const more = el("button", { onclick: () => queue.searchOn().then(show) }, "Search more fields");
  queue.kind = KINDS.find(([kind]) => kind === place().kind)?.[0] ?? "";

  function show() {
    const { doubts, searched, fields } = queue;
    const found = doubts.length ? `Doubts: ${doubts.length.toLocaleString("en")}` : "Nothing looks doubtful";
    count.textContent = `${found}. Fields searched: ${searched} of ${fields}.`;
    more.hidden = searched >= fields;
    put(cards, doubts.slice(0, SHOWN).map((doubt, number) => card(doubt, queue.placeOf(number))));
  }

  put(
    page,
    el("h1", {}, "The likeliest mistakes"),
    el("p", { class: "muted" }, "Open the first, correct it or not, and press N for the next. Conditions are hidden as you go."),
    el("div", { class: "row" }, choice("Show", KINDS, queue.kind, (kind) => (go({ kind }), (queue.kind = kind), show())), count, more),
    cards,
  );
  show();
}

function card({ plate, well, field, frame, label, y, x, kind, reason }, where) {
  const source = url("portrait", { plate, well, field, frame, label, y, x, side: Math.round(3 * run.diameter_px) });
  const picture = run.has_images && el("img", { src: source, alt: `The cell in frame ${frame}` });
  return el("li", {}, el("a", { href: href(where) }, picture, el("span", { class: "tag" }, kind), el("p", {}, reason)));
}
