// Play, pause and scrub.

import { go, numberAt } from "../address.js";
import { choice, clamp, el } from "../dom.js";
import { timeOf } from "./pane.js";

const RATES = [2, 5, 10, 15, 30];
const USUAL_RATE = 15;
const FETCHED_AHEAD = 3;

export function player(movie) {
  const last = movie.about.n_frames - 1;
  const rate = () => clamp(numberAt("rate", USUAL_RATE), 1, 60);
  let playing = null;

  const button = el("button", { class: "play", onclick: () => toggle() }, "Play");
  const slider = el("input", {
    type: "range",
    min: 0,
    max: last,
    "aria-label": "Frame",
    oninput: () => seek(slider.valueAsNumber),
  });
  const count = el("span", { class: "count muted" });

  async function play(turn) {
    let due = performance.now();
    try {
      while (playing === turn && !movie.signal.aborted) {
        const frame = (movie.wantedFrame + 1) % (last + 1);
        go({ frame });
        const shown = movie.update();
        // A failure is told when its frame is shown.
        for (let n = 0; n <= FETCHED_AHEAD; n++)
          movie.prefetch((frame + n) % (last + 1)).catch(() => {});
        await shown;
        // A late frame is not skipped, and those after it make up for one interval at most.
        due = Math.max(due + 1000 / rate(), performance.now() - 1000 / rate());
        await new Promise((wake) => setTimeout(wake, due - performance.now()));
      }
    } finally {
      if (playing === turn) toggle(false);
    }
  }

  function toggle(on = !playing) {
    playing = on ? Symbol() : null;
    button.textContent = on ? "Pause" : "Play";
    if (on) play(playing);
  }

  function seek(frame) {
    toggle(false);
    go({ frame: clamp(frame, 0, last) });
  }

  movie.on("change", () => {
    slider.value = movie.wantedFrame;
    slider.ariaValueText = timeOf(movie.about, movie.wantedFrame);
    count.textContent = `frame ${movie.frame} of 0–${last}`;
  });
  const rates = choice(
    "Frames a second",
    RATES.map((each) => [each, each]),
    rate(),
    (value) => go({ rate: value }),
  );
  return {
    element: el("div", { class: "row player" }, button, slider, count, rates),
    toggle,
    seek,
  };
}
