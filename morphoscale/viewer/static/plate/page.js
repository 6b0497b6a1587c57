// The first page: the hit list beside the plate.

import { addPage, go, place } from "../address.js";
import { choice, el, put } from "../dom.js";
import { run } from "../run.js";
import { plateGrid } from "./grid.js";
import { hitList } from "./hits.js";

addPage("plate", open, "Hits and plate");

async function open(page) {
  document.title = `${run.name} · morphoscale`;
  const plates = [...new Set(run.wells.map((well) => well.plate))];
  const drawn = el("div");
  const plate = () => (plates.includes(place().plate) ? place().plate : plates[0]);
  const measure = () =>
    run.measures.find((each) => each.name === place().measure) ?? run.measures[0];
  const draw = () => put(drawn, plateGrid(plate(), measure()));
  const setter = (name) => (value) => {
    go({ [name]: value });
    draw();
  };
  const mark = (wells) => {
    for (const link of drawn.querySelectorAll("a")) {
      link.classList.toggle(
        "dimmed",
        wells.length > 0 && !wells.includes(run.wells[link.dataset.index]),
      );
    }
  };
  const [headline, intro] = run.headline;
  const hits = hitList(mark);
  put(
    page,
    el("section", {}, el("h1", {}, headline), el("p", { class: "muted" }, intro), hits.elements),
    el(
      "section",
      { class: "plate", "aria-label": "Plate map" },
      el(
        "div",
        { class: "row" },
        plates.length > 1 &&
          choice(
            "Plate",
            plates.map((name) => [name, name]),
            plate(),
            setter("plate"),
          ),
        measure() &&
          choice(
            "Colour by",
            run.measures.map((m) => [m.name, m.title]),
            measure().name,
            setter("measure"),
          ),
      ),
      drawn,
    ),
  );
  if (plates.length) draw();
  await hits.extend();
}
