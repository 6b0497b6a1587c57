// The corrections that were made, each with a way to see it and to undo it; and the states' names.

import { href, numberAt } from "../address.js";
import { get, latest } from "../api.js";
import { dot, el, put } from "../dom.js";
import { closeUp } from "./queue.js";
import { run, wellAt } from "../run.js";
import { correct, onCorrected, undo } from "./changes.js";

export function tally({ total, unapplied }) {
  const all = `${total.toLocaleString("en")} ${total === 1 ? "correction" : "corrections"}`;
  return unapplied ? `${all}, ${unapplied} with nothing to apply to,` : all;
}

export const correctionList = (rows, withWell) =>
  el("ol", { class: "corrections" }, rows.map((row) => item(row, withWell)));

function item({ id, plate, well, field, frame, y, x, description, problem, made }, withWell) {
  const where = wellAt(plate, well);
  const place = { page: "movie", plate, well, field, frame, y, x, span: y == null ? null : closeUp() };
  const when = new Date(made).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return el(
    "li",
    {},
    el(
      "div",
      {},
      where ? el("a", { href: href(place) }, description) : description,
      withWell && el("small", {}, [where?.short, field && `field ${field}`, when].filter(Boolean).join(" · ")),
      problem && el("p", { class: "problem" }, `No longer applies. ${problem}`),
    ),
    el("button", { onclick: () => undo(id), "aria-label": `Undo: ${description}` }, "Undo"),
  );
}

export async function correctionsPage(page, signal) {
  const start = Math.max(Math.round(numberAt("start", 0)), 0);
  const [made, names] = [el("section", { "aria-label": "Corrections" }), el("div")];
  const show = latest(async () => {
    const [listed, { states }] = await Promise.all([get("edit/list", { start }), get("run")]);
    run.states = states;
    const next = start + listed.rows.length;
    put(
      made,
      el("p", { class: "muted" }, `${tally(listed)} in this run. `, listed.total ? NEXT : FIRST),
      correctionList(listed.rows, true),
      next < listed.total && el("a", { href: href({ page: "corrections", start: next }) }, "Older ones"),
    );
    put(names, states.length > 0 && el("section", { "aria-label": "States" }, el("h2", {}, "Names of states"), states.map(nameForm)));
  });
  document.title = `Corrections · ${run.name}`;
  put(page, el("h1", {}, "Corrections"), made, names);
  onCorrected(show, signal);
  await show();
}

const FIRST = "To make one, open a well's movie and press Correct.";
const NEXT = [
  "They reach the hits and the report with ",
  el("code", {}, "morphoscale resume"),
  ". Corrected and approved masks teach the segmenter with ",
  el("code", {}, "morphoscale train"),
  ".",
];

function nameForm({ state, name, description, colour }) {
  const input = el("input", { type: "text", value: name.replace(/^\d+: /, ""), required: "", "aria-label": `Name of state ${state}` });
  const onsubmit = (event) => {
    event.preventDefault();
    correct({ kind: "name_state", state, name: input.value.trim() });
  };
  return el("form", { onsubmit }, el("div", { class: "row" }, dot(colour), state, input, el("button", {}, "Rename")), el("small", {}, description));
}
