// The tools beside a movie, and the corrections that were made to its field.

import { href } from "../address.js";
import { get, latest } from "../api.js";
import { el, put } from "../dom.js";
import { correct, onCorrected, undo } from "./changes.js";
import { gestures } from "./gesture.js";
import { keyed, onKey } from "./keys.js";
import { correctionList, tally } from "./list.js";
import { stroke } from "./marks.js";
import { TOOLS } from "./tools.js";

const LISTED = 5;
const APPROVED = "#5dff9d";

// The tools stay out from one movie to the next.
let isOpen = false;

export function toolPanel(movie) {
  const { signal, about } = movie;
  const hint = el("span", { class: "hint", "aria-live": "polite" });
  const made = el("div");
  const hand = gestures(movie, show);
  const tools = TOOLS.filter(({ group }) => about.has_images || group === "Tracks");
  const choose = (tool) => () => hand.choose(hand.tool === tool ? null : tool);
  const buttons = new Map(tools.map((tool) => [tool, keyed(tool.name, tool.key, choose(tool), signal)]));
  const buttonsOf = (group) => tools.filter((tool) => tool.group === group).map((tool) => buttons.get(tool));
  const approveFrame = () => correct({ kind: "approve", ...movie.field, frame: movie.frame });
  const element = el(
    "section",
    { "aria-label": "Tools" },
    about.has_images && group("Masks", buttonsOf("Masks")),
    group("Tracks", buttonsOf("Tracks")),
    about.has_images && group("Approve", buttonsOf("Approve"), keyed("Whole frame", "f", approveFrame, signal)),
    exclusions(movie),
    group("Last", keyed("Undo", "u", () => undo(), signal)),
    made,
  );
  const toggle = keyed("Correct", "e", () => ((isOpen = !isOpen), hand.choose(null), list()), signal);
  let approved = [];

  function show() {
    element.hidden = !isOpen;
    toggle.ariaPressed = isOpen;
    for (const [tool, button] of buttons) button.ariaPressed = tool === hand.tool;
    hint.textContent = hint.title = hand.hint ?? (isOpen ? "Choose a tool on the right." : "");
  }

  const list = latest(async () => {
    if (!isOpen) return;
    const listed = await get("edit/field-list", movie.field);
    approved = listed.approved;
    const all = el("a", { href: href({ page: "corrections" }) }, "List all");
    put(made, el("p", { class: "muted" }, `${tally(listed)} here. `, all), correctionList(listed.rows.slice(0, LISTED)));
    movie.redraw();
  });

  movie.addLayer((ctx, px) => {
    for (const { frame, box } of isOpen ? approved : []) {
      const [top, left, bottom, right] = box ?? [0, 0, ...about.shape];
      const trace = () => ctx.rect(left - 0.5, top - 0.5, right - left, bottom - top);
      if (frame === movie.frame) stroke(ctx, px, trace, { colour: APPROVED });
    }
  });
  onKey(signal, ({ key, ctrlKey, metaKey, shiftKey }) => {
    if (key === "Escape" && hand.tool) hand.cancel();
    else if (key === "z" && (ctrlKey || metaKey) && !shiftKey) undo();
    else return false;
    return true;
  });
  onCorrected(() => void list(), signal);
  show();
  list();
  return { toggle, hint, element };
}

const group = (name, ...controls) =>
  el("div", { class: "group", role: "group", "aria-label": name }, el("span", {}, name), el("div", { class: "row" }, controls));

function exclusions(movie) {
  const { plate, well, field } = movie.field;
  const reason = el("input", { type: "text", maxlength: 500, placeholder: "Why (optional)", "aria-label": "Why" });
  const button = (name, where) => {
    const onclick = async () => {
      await correct({ kind: "exclude", plate, well, ...where(), reason: reason.value.trim() });
      reason.value = "";
    };
    return el("button", { onclick }, name);
  };
  return group(
    "Exclude",
    reason,
    button("Frame", () => ({ field, frame: movie.frame })),
    button("Field", () => ({ field })),
    button("Well", () => ({})),
  );
}
