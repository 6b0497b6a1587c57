// Sends corrections to the server, and tells whoever shows them.

import { Problem, busy, post, say } from "../api.js";

const listeners = new Set();
// The ids of the corrections made in this tab. The key for undo never reaches a colleague's.
const mine = [];
const stale = new Map();
let turn = Promise.resolve();
let updating = false;

export function onCorrected(listener, signal) {
  listeners.add(listener);
  signal?.addEventListener("abort", () => listeners.delete(listener));
}

export const correct = (edit) => make("edit/add", {}, edit);

export const approveMask = (cell) => make("edit/approve-mask", cell);

const make = (...request) =>
  inTurn(async () => {
    const made = await post(...request);
    mine.push(made.id);
    await changed(made, made.sentence);
  });

// Without an id, the last correction made in this tab.
export const undo = (id) =>
  inTurn(async () => {
    id ??= mine.pop();
    if (!id) return say("Nothing to undo here. Earlier corrections have a button in the list.");
    const undone = await post("edit/undo", { id });
    if (mine.includes(id)) mine.splice(mine.indexOf(id), 1);
    await changed(undone, `Undone: ${undone.sentence}`);
  });

// Quick clicks reach the server in the order in which they were made.
function inTurn(work) {
  const done = busy(turn.then(work));
  turn = done.catch(() => {});
  return done;
}

async function changed(correction, message) {
  const { field } = correction;
  say(message);
  if (field) stale.set(JSON.stringify(field), field);
  await tell(correction);
  busy(update());
}

const tell = (correction = {}) => Promise.all([...listeners].map((listener) => listener(correction)));

// An edit shows at once. The links and measurements that follow from it take a little longer.
async function update() {
  if (updating) return;
  updating = true;
  for (const [name, field] of stale) {
    stale.delete(name);
    try {
      const { done } = await post("edit/update", field);
      if (done) await tell();
      else say("Saved. A run is at work, so tracks and tables will follow with the next one.");
    } catch (error) {
      if (!(error instanceof Problem)) reportError(error);
      say(`Saved, but the field could not be tracked again. ${error.message}`);
    }
  }
  updating = false;
}
