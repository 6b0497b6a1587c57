// The hit list. `mark(wells)` is told whose entry the user is at.

import { href } from "../address.js";
import { get } from "../api.js";
import { el } from "../dom.js";
import { movieOf, wellAt, wellTitle } from "../run.js";

const MOST_WELLS = 12;

export function hitList(mark) {
  const list = el("ol", { class: "hits", "aria-label": "Hit list" });
  const showMore = async () => (await extend())[0]?.querySelector("a")?.focus();
  const more = el("button", { hidden: true, onclick: showMore }, "Show more");

  async function extend() {
    const start = list.children.length;
    const { rows, total } = await get("hits", { start });
    const items = list.children.length === start ? rows.map((hit) => entry(hit, mark)) : [];
    list.append(...items);
    more.hidden = list.children.length >= total;
    return items;
  }

  return { elements: [list, more], extend };
}

function entry(hit, mark) {
  const [wells, [control, treated]] = [hit.wells, hit.pair].map((keys) =>
    keys.map((key) => wellAt(...key)),
  );
  const [enter, leave] = [() => mark([...wells, control]), () => mark([])];
  const watch = (well, attributes, text) =>
    el("a", { href: href(movieOf(well, control)), ...attributes }, text);
  return el(
    "li",
    { onpointerenter: enter, onpointerleave: leave, onfocusin: enter, onfocusout: leave },
    el(
      "div",
      { class: "row" },
      el("h2", {}, hit.name),
      el("span", { class: hit.call === "hit" ? "tag hit" : "tag" }, hit.call),
      hit.flags.map((flag) => el("span", { class: "tag warn" }, flag)),
      el("span", { class: "muted figures" }, hit.figures),
    ),
    el("p", {}, hit.remark),
    el(
      "div",
      { class: "row wells" },
      treated && watch(treated, { class: "button" }, "Watch beside a control"),
      wells
        .slice(0, MOST_WELLS)
        .map((well) => watch(well, { "aria-label": wellTitle(well) }, well.short)),
    ),
  );
}
