// The ways to colour cells, each with its legend.

import { get } from "../api.js";
import { dot, el, number } from "../dom.js";
import { NO_STATE, run, shade, stateOf } from "../run.js";

const DEAD = "#ff3b30";
const TRACK_COLOURS = 24;

export const colourChoices = (about) => [
  ...(run.states.length ? [["state", "state"]] : []),
  ["track", "track"],
  ...about.features.map(([name, title]) => [name, title]),
];

// `value` is the feature that the frames must bring, and `describe` says a cell's in words.
export async function colouring(name, field, about) {
  const blank = about.has_images ? "#ffffff" : NO_STATE;
  const entry = (colour, text, title) => el("span", { title }, dot(colour), text);
  if (name === "state") {
    const states = run.states.map((each) => entry(each.colour, each.name, each.description));
    return {
      colourOf: ({ state, dead }) => (dead ? DEAD : (stateOf(state)?.colour ?? blank)),
      legend: [
        states,
        entry(DEAD, "dead"),
        entry(blank, "no state", "At the edge, or not analysed"),
      ],
    };
  }
  if (name === "track") {
    // Neighbouring numbers get distant hues.
    const hue = (track) => (((track * 7) % TRACK_COLOURS) * 360) / TRACK_COLOURS;
    return {
      colourOf: ({ track }) =>
        track ? `hsl(${hue(track)} 90% ${about.has_images ? 62 : 42}%)` : blank,
      legend: "A cell keeps its colour until it divides or is lost.",
    };
  }
  const [low, high] = await get("range", { ...field, name });
  const [, title] = about.features.find(([own]) => own === name);
  const background = `linear-gradient(to right, ${run.cell_ramp})`;
  return {
    value: name,
    colourOf: ({ value }) =>
      Number.isFinite(value) ? shade(run.cell_ramp, (value - low) / (high - low)) : blank,
    describe: ({ value }) => `${title}: ${number(value)}`,
    legend: [
      el(
        "span",
        {},
        `${title}: ${number(low)}`,
        el("i", { class: "ramp", style: { background } }),
        number(high),
      ),
      entry(blank, "no value"),
    ],
  };
}
