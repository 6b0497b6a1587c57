// Which wells are shown, and how.

import { go, numberAt, place } from "../address.js";
import { choice, el } from "../dom.js";
import { besideOf, run, wellTitle } from "../run.js";
import { colourChoices } from "./colours.js";
import { TAIL_FRAMES } from "./movie.js";

const TAILS = [
  [0, "none"],
  ...[TAIL_FRAMES, 24, 100].map((frames) => [frames, `${frames} frames`]),
];

// Another well or field keeps the frame and the look, but not the cell.
const reopenWith = (changes) => go({ ...place(), cell: null, cell_beside: null, ...changes });

export function wellControls(movie, control) {
  const [own, other] = movie.panes.map((pane) => pane.well);
  const wells = run.wells.map((well, index) => [index, wellTitle(well)]);
  const setWell = (index) => {
    const { plate, well, fields } = run.wells[index];
    reopenWith({
      plate,
      well,
      field: fields.includes(movie.field.field) ? movie.field.field : fields[0],
    });
  };
  const setBeside = (well) => reopenWith(besideOf(well));
  return el(
    "div",
    { class: "row" },
    choice("Well", wells, run.wells.indexOf(own), setWell),
    own.fields.length > 1 &&
      choice(
        "Field",
        own.fields.map((n) => [n, n]),
        movie.field.field,
        (field) => reopenWith({ field }),
      ),
    wells.length > 1 &&
      choice("Beside", [[-1, "nothing"], ...wells], run.wells.indexOf(other), (index) =>
        setBeside(run.wells[index]),
      ),
    control && !other && el("button", { onclick: () => setBeside(control) }, "Beside a control"),
    el("span", { class: "gap" }),
    el(
      "button",
      { onclick: () => movie.panes[0].camera.zoom(1 / 1.5), "aria-label": "Zoom out" },
      "−",
    ),
    el("button", { onclick: () => movie.panes[0].camera.zoom(1.5), "aria-label": "Zoom in" }, "+"),
    el("button", { onclick: () => movie.panes[0].camera.fit() }, "Fit"),
  );
}

export function lookControls(movie) {
  const { about } = movie;
  const outlines = el("input", {
    type: "checkbox",
    checked: place().outlines !== "0",
    onchange: () => go({ outlines: outlines.checked ? null : 0 }),
  });
  const setChannel = (channel) => go({ channel, black: null, white: null });
  return el(
    "div",
    { class: "row" },
    choice("Colour by", colourChoices(about), movie.colourName, (colour) => go({ colour })),
    choice("Tails", TAILS, numberAt("tails", TAIL_FRAMES), (tails) => go({ tails })),
    about.has_images && [
      el("label", {}, outlines, el("span", {}, "Outlines")),
      about.channels.length > 1 &&
        choice(
          "Channel",
          about.channels.map((c) => [c, c]),
          movie.channel,
          setChannel,
        ),
      level(movie, "black", "Black"),
      level(movie, "white", "White"),
      el(
        "button",
        { onclick: () => go({ black: null, white: null }), "aria-label": "Auto contrast" },
        "Auto",
      ),
    ],
  );
}

function level(movie, name, label) {
  const slider = el("input", {
    type: "range",
    step: "any",
    class: "level",
    oninput: () => go({ [name]: Number(slider.valueAsNumber.toPrecision(6)) }),
  });
  movie.on("change", () => {
    slider.disabled = !movie.contrast;
    if (!movie.contrast) return;
    Object.assign(slider, {
      min: movie.contrast.least,
      max: movie.contrast.most,
      value: movie.limits[name],
    });
  });
  return el("label", {}, el("span", {}, label), slider);
}
