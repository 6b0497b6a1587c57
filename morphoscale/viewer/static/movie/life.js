// The chosen cell's life as the server tells it, in the `pane` that shows its field.

import { get } from "../api.js";

export class Life {
  #last = null;

  // Null if there is no such cell, which the user is then told.
  static fetch(pane, params) {
    return get("cell", params).then(
      (told) => Object.assign(new Life(), told, { pane }),
      () => null,
    );
  }

  // Its own label in the frame that is drawn, or its ancestor's.
  get label() {
    return this.#labelsNow(this.line)[0];
  }

  get related() {
    return new Set([...this.#labelsNow(this.family), ...this.#labelsNow(this.line)]);
  }

  // Move the view, if the cell has left it since the last frame.
  keepInView() {
    const { scene, camera } = this.pane;
    const [cell, last] = [this.label && scene.cell(this.label), this.#last];
    this.#last = { frame: scene.frame, isInView: cell && camera.contains(cell) };
    if (cell && last?.isInView && last.frame !== scene.frame && !this.#last.isInView) {
      camera.look(cell);
    }
  }

  #labelsNow({ frame, label }) {
    return label.filter((_, row) => frame[row] === this.pane.scene?.frame);
  }
}
