// The doubts that are being gone through: one field's, or those of the whole run.

import { get } from "../api.js";
import { run } from "../run.js";

const fieldOf = ({ plate, well, field }) => ({ plate, well, field });
const nameOf = ({ plate, well, field, frame, label, kind }) => [plate, well, field, frame, label, kind].join();

// How much of an image to show around one cell. A table of tracks is shown whole.
export const closeUp = () => run.diameter_px && Math.round(9 * run.diameter_px);

// `scope` is "run" or "field".
export class Queue {
  static current = null;
  #all = [];
  kind = "";
  searched = 0;
  fields = Infinity;

  constructor(scope) {
    this.scope = scope;
  }

  static async ofField(field) {
    const queue = new Queue("field");
    queue.#all = await get("edit/field-doubts", field);
    return (Queue.current = queue);
  }

  static async ofRun() {
    const queue = new Queue("run");
    await queue.searchOn();
    return (Queue.current = queue);
  }

  get doubts() {
    return this.#all.filter(({ kind }) => !this.kind || kind === this.kind);
  }

  async searchOn() {
    const start = this.searched;
    const { doubts, end, fields } = await get("edit/doubts", { start });
    if (start !== this.searched) return; // A second click was quicker.
    this.#all = [...this.#all, ...doubts].sort((a, b) => b.doubt - a.doubt);
    [this.searched, this.fields] = [end, fields];
  }

  // The number of the nearest doubt that way which still stands: one edit often answers several.
  async after(number, step) {
    const { doubts } = this;
    const standing = new Map();
    for (number += step; doubts[number]; number += step) {
      const key = JSON.stringify(fieldOf(doubts[number]));
      if (!standing.has(key)) standing.set(key, (await get("edit/field-doubts", JSON.parse(key))).map(nameOf));
      if (standing.get(key).includes(nameOf(doubts[number]))) return number;
    }
    return null;
  }

  placeOf(number) {
    const { frame, label, y, x, ...doubt } = this.doubts[number];
    const view = { y: Math.round(y), x: Math.round(x), span: closeUp() };
    return { page: "movie", ...fieldOf(doubt), frame, cell: `${frame}-${label}`, ...view, doubt: number + 1 };
  }
}
