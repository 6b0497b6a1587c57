// The doubt that a movie was opened for, and the way to the next.

import { go, numberAt } from "../address.js";
import { busy, say } from "../api.js";
import { el } from "../dom.js";
import { run } from "../run.js";
import { approveMask } from "./changes.js";
import { keyed } from "./keys.js";
import { ring } from "./marks.js";
import { Queue } from "./queue.js";

export function reviewPanel(movie) {
  const { signal } = movie;
  const queue = Queue.current;
  const number = numberAt("doubt", 0) - 1;
  const doubt = queue?.doubts[number];
  if (!doubt || Object.entries(movie.field).some(([name, value]) => doubt[name] !== value)) {
    return { start: keyed("Likeliest mistakes here", "n", () => begin(movie.field), signal) };
  }

  async function move(step) {
    const next = await queue.after(number, step);
    if (signal.aborted) return;
    if (next != null) go(queue.placeOf(next));
    else say(step > 0 ? "That was the last doubt." : "There is no earlier doubt left.");
  }

  async function approve() {
    await approveMask({ ...movie.field, frame: doubt.frame, label: doubt.label });
    await move(1);
  }

  if (queue.scope === "run") {
    movie.panel.closest(".page").classList.add("blind");
    document.title = `Review · ${run.name}`;
  }
  // In the frames around it, where the cell may have no mask to show its place.
  movie.addLayer((ctx, px) => {
    if (movie.frame !== doubt.frame) ring(ctx, px, doubt.y, doubt.x, 0.7 * run.diameter_px || 14 * px, true);
  });
  const canApprove = doubt.kind === "mask" && movie.about.has_images;
  const element = el(
    "section",
    { "aria-label": "Doubt", class: "doubt" },
    el("h2", {}, `Doubt ${number + 1} of ${queue.doubts.length.toLocaleString("en")}, in frame ${doubt.frame}`),
    el("p", {}, doubt.reason),
    el(
      "div",
      { class: "row" },
      keyed("Previous", "p", () => busy(move(-1)), signal),
      keyed("Next", "n", () => busy(move(1)), signal),
      canApprove && keyed("It is right", "y", () => busy(approve()), signal),
    ),
  );
  return { element };
}

async function begin(field) {
  const queue = await Queue.ofField(field);
  if (queue.doubts.length) go(queue.placeOf(0));
  else say("Nothing looks doubtful in this field.");
}
