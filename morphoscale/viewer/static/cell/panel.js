// The chosen cell: its facts, filmstrip, traces, lineage tree and path on the map.

import { go, place } from "../address.js";
import { get } from "../api.js";
import { choice, dot, el, put } from "../dom.js";
import { stateColour, stateName } from "../run.js";
import { lineageTree, mapPath, traces } from "./charts.js";
import { filmstrip } from "./filmstrip.js";

export function cellPanel(movie) {
  const element = el("section", { "aria-label": "Cell", class: "cell" });
  let shown, parts, backdrop;

  function build(life) {
    const { pane } = life;
    const now = el("p", {});
    const showState = (frame) => {
      const row = life.line.frame.indexOf(frame);
      const [state, dead] = [life.line.state[row], life.line.dead[row]];
      put(
        now,
        row < 0 ? "Not in this frame" : [dot(stateColour(state)), `Now: ${stateName(state, dead)}`],
      );
    };
    // Any place in its life or its family can be gone to.
    const visit = (frame, label) => {
      if (label) movie.select(pane, label, frame);
      movie.seek(pane, frame);
    };
    const closeIn = () => {
      const row = Math.max(
        life.line.frame.findLastIndex((frame) => frame <= pane.scene.frame),
        0,
      );
      const px = (4 * pane.about.portrait_side) / pane.canvas.clientHeight;
      pane.camera.look({ y: life.line.y[row], x: life.line.x[row] }, px);
      movie.seek(pane, life.line.frame[row]);
    };
    const charts = [filmstrip(life, movie, visit), ...traces(life, visit)];
    const further = [
      life.tracks.track_id.length > 0 && lineageTree(life, visit),
      mapPath(life, backdrop, visit),
    ];
    const features = [["", "choose a feature"], ...pane.about.features];
    const hadFocus = element.contains(document.activeElement) && document.activeElement.ariaLabel;
    put(
      element,
      el(
        "div",
        { class: "row" },
        el("h2", {}, life.track ? `Track ${life.track} in ${pane.well.short}` : "Not tracked yet"),
        el("span", { class: "gap" }),
        el("button", { onclick: closeIn }, "Zoom to it"),
        el("button", { onclick: () => (movie.select(pane, 0), pane.canvas.focus()) }, "Close"),
      ),
      now,
      el(
        "dl",
        { class: "facts" },
        life.facts.map(([name, text]) => [el("dt", {}, name), el("dd", {}, text)]),
      ),
      charts.map((part) => part.element),
      choice("Another trace", features, place().trace, (trace) => go({ trace })),
      further.map((part) => part && part.element),
    );
    if (hadFocus)
      [...element.querySelectorAll("[aria-label]")].find((e) => e.ariaLabel === hadFocus)?.focus();
    return [{ mark: showState }, ...charts, ...further.filter(Boolean)];
  }

  async function update() {
    if (movie.life && backdrop === undefined) backdrop = await get("map");
    const { life } = movie;
    if (!life) {
      put(
        element,
        el("p", { class: "muted" }, "Click a cell for its filmstrip, traces and lineage."),
      );
    } else {
      if (life !== shown) parts = build(life);
      for (const part of parts) part.mark(life.pane.scene.frame);
    }
    shown = life;
  }

  movie.on("change", update);
  return element;
}
