// The numbers of the wells that are playing, side by side.

import { dot, el } from "../dom.js";
import { run } from "../run.js";

export function wellTable(wells, cards) {
  const facts = cards.map((card) => new Map(card.facts));
  const row = (head, values) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, head),
      values.map((v) => el("td", {}, v ?? "–")),
    );
  const stateRow = ({ state, name, colour, description }) =>
    row(
      [dot(colour), name, el("small", {}, description)],
      cards.map((card) => card.shares[state]),
    );
  const titles = new Set(facts.flatMap((own) => [...own.keys()]));
  const hasShares = cards.some((card) => Object.keys(card.shares).length);
  return el(
    "section",
    { "aria-label": "Wells" },
    el(
      "table",
      {},
      el(
        "tr",
        {},
        el("th", { scope: "col" }, "Whole well"),
        wells.map((well) => el("th", { scope: "col" }, well.short, el("small", {}, well.name))),
      ),
      hasShares && run.states.map(stateRow),
      [...titles].map((title) =>
        row(
          title,
          facts.map((own) => own.get(title)),
        ),
      ),
    ),
    cards.map((card, n) =>
      card.remarks.map((text) => el("p", { class: "notice" }, `${wells[n].short}. ${text}`)),
    ),
  );
}
