// What is known of the whole run, kept up to date while it is still going.

import { Problem, get, request } from "./api.js";
import { reopen } from "./address.js";
import { el, put } from "./dom.js";

const ASK_EVERY_MS = 3000;
export const NO_STATE = "#aab3bd";

export let run;
const progress = new EventTarget();
let version, told;

// After the run has finished more of its work.
export const onProgress = (listener, signal) =>
  progress.addEventListener("more", listener, { signal });

export const stateOf = (state) => run.states.find((each) => each.state === state);

export const stateName = (state, dead) => (dead ? "dead" : (stateOf(state)?.name ?? "no state"));

export const stateColour = (state) => stateOf(state)?.colour ?? NO_STATE;

export const wellAt = (plate, well) =>
  run.wells.find((each) => each.plate === plate && each.well === well);

export const wellTitle = (well) => `${well.short} · ${well.name}`;

// The place of a well's movie, with another beside it if given.
export const movieOf = (well, beside) => ({
  page: "movie",
  plate: well.plate,
  well: well.well,
  field: well.fields[0],
  ...besideOf(beside),
});

export const besideOf = (well) => ({ beside_plate: well?.plate, beside: well?.well });

export const shade = (ramp, share) =>
  ramp[Math.round(Math.min(Math.max(share, 0), 1) * (ramp.length - 1))];

export async function follow() {
  await update();
  const again = async () => {
    try {
      if (!document.hidden) await update();
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      showNotices([error.message]);
    } finally {
      setTimeout(again, ASK_EVERY_MS);
    }
  };
  setTimeout(again, ASK_EVERY_MS);
}

async function update() {
  const status = await (await request("api/status")).json();
  showNotices(status.notices);
  if (status.version === version) return;
  const before = run;
  run = await get("run");
  version = status.version;
  document.getElementById("run-name").textContent = run.name;
  if (!before) return;
  if (JSON.stringify(before) === JSON.stringify(run)) progress.dispatchEvent(new Event("more"));
  else reopen();
}

function showNotices(notices) {
  if (told === (told = notices.join())) return;
  put(
    document.getElementById("notices"),
    notices.map((text) => el("p", { class: "notice" }, text)),
  );
}
