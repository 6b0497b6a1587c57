// Pictures of one cell, spread evenly over the time for which it was followed.

import { url } from "../api.js";
import { el } from "../dom.js";
import { timeOf } from "../movie/pane.js";
import { stateName } from "../run.js";

const MOST_PICTURES = 10;
let strips = 0;

export function filmstrip({ line, pane }, movie, visit) {
  const count = Math.min(MOST_PICTURES, line.frame.length);
  const rows = Array.from({ length: count }, (_, n) =>
    Math.round((n * (line.frame.length - 1)) / (count - 1 || 1)),
  );
  const images = [];
  const buttons = rows.map((row) => {
    const time = timeOf(pane.about, line.frame[row]);
    images.push(
      el("img", { alt: `The cell at ${time}: ${stateName(line.state[row], line.dead[row])}` }),
    );
    return el(
      "button",
      { onclick: () => visit(line.frame[row]) },
      images.at(-1),
      el("small", { "aria-hidden": true }, time),
    );
  });
  // A page reuses a picture with the same address, though its mask may have been corrected.
  const strip = strips++;
  let waiting;

  function paint() {
    const look = {
      ...pane.field,
      side: pane.about.portrait_side,
      channel: movie.channel,
      ...movie.limits,
      strip,
    };
    rows.forEach((row, n) => {
      const cell = Object.fromEntries(
        ["frame", "label", "y", "x", "state"].map((name) => [name, line[name][row]]),
      );
      const source = url("portrait", { ...look, ...cell });
      if (images[n].getAttribute("src") !== source) images[n].src = source;
    });
  }

  function mark(frame) {
    const current = rows.findLastIndex((row) => line.frame[row] <= frame);
    buttons.forEach(
      (button, n) =>
        (button.ariaCurrent = n === current && frame <= line.frame.at(-1) ? "true" : null),
    );
    // Not at every step of a contrast slider.
    clearTimeout(waiting);
    waiting = setTimeout(paint, 300);
  }

  paint();
  return {
    element: el(
      "div",
      { class: "gallery filmstrip", role: "group", "aria-label": "Filmstrip" },
      buttons,
    ),
    mark,
  };
}
