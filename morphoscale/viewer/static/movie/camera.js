// Which part of a field a canvas shows. Whole image coordinates are at the middles of pixels.

import { go, numberAt } from "../address.js";
import { clamp } from "../dom.js";

const SNAP = 128;
const LONGEST_SIDE = 4096;

const middle = ([top, left, bottom, right]) => ({ y: (top + bottom) / 2, x: (left + right) / 2 });

// About the middle of the first, and as large as any.
export function boundsForAll(all) {
  const { y, x } = middle(all[0]);
  const [down, across] = [0, 1].map(
    (axis) => Math.max(...all.map((b) => b[axis + 2] - b[axis])) / 2,
  );
  return [y - down, x - across, y + down, x + across];
}

export class Camera {
  // The address holds a view of the `leading` bounds. Each field is shown at that scale, and as far
  // from its own middle.
  constructor(canvas, about, leading) {
    Object.assign(this, { canvas, about, leading });
  }

  // The middle, and `px`: image pixels in one of the screen's.
  get view() {
    const [own, lead] = [middle(this.about.bounds), middle(this.leading)];
    const px = this.#limited(numberAt("span", Infinity) / this.canvas.clientWidth);
    const [top, left, bottom, right] = this.about.bounds;
    const y = clamp(numberAt("y", lead.y) - lead.y + own.y, top, bottom);
    return { y, x: clamp(numberAt("x", lead.x) - lead.x + own.x, left, right), px };
  }

  toImage({ clientX, clientY }) {
    const [box, { y, x, px }] = [this.canvas.getBoundingClientRect(), this.view];
    return {
      y: y + (clientY - box.top - box.height / 2) * px,
      x: x + (clientX - box.left - box.width / 2) * px,
    };
  }

  contains(point, margin = 0) {
    const { y, x, px } = this.view;
    const reach = (side) => (side * px * (1 - margin)) / 2;
    return (
      Math.abs(point.y - y) <= reach(this.canvas.clientHeight) &&
      Math.abs(point.x - x) <= reach(this.canvas.clientWidth)
    );
  }

  pan(down, across) {
    const { y, x, px } = this.view;
    this.look({ y: y + down * px, x: x + across * px });
  }

  // The point `about` stays where it is.
  zoom(factor, about = this.view) {
    const { y, x, px } = this.view;
    const share = this.#limited(px / factor) / px;
    if (px * share >= this.#whole && factor < 1) return this.fit();
    this.look(
      { y: about.y + (y - about.y) * share, x: about.x + (x - about.x) * share },
      px * share,
    );
  }

  look({ y, x }, px = this.view.px) {
    const [own, lead] = [middle(this.about.bounds), middle(this.leading)];
    const short = (value) => Number(value.toPrecision(6));
    go({
      y: short(y - own.y + lead.y),
      x: short(x - own.x + lead.x),
      span: short(px * this.canvas.clientWidth),
    });
  }

  fit() {
    go({ y: null, x: null, span: null });
  }

  // What to ask the server for. It is snapped outwards, so that a small move needs nothing new.
  get region() {
    if (!this.about.has_images) return {};
    const { y, x, px } = this.view;
    const [height, width] = [this.canvas.clientHeight * px, this.canvas.clientWidth * px];
    const least = Math.max(height, width) / (LONGEST_SIDE - 2 * SNAP);
    const power = Math.max(
      0,
      Math.floor(Math.log2((1.25 * px) / devicePixelRatio)),
      Math.ceil(Math.log2(least)),
    );
    const step = 2 ** Math.min(power, Math.floor(Math.log2(Math.min(...this.about.shape))));
    const edge = (value, round, axis) =>
      clamp(round(value / (SNAP * step)) * SNAP * step, 0, this.about.shape[axis]);
    return {
      top: edge(y - height / 2, Math.floor, 0),
      left: edge(x - width / 2, Math.floor, 1),
      bottom: edge(y + height / 2 + 1, Math.ceil, 0),
      right: edge(x + width / 2 + 1, Math.ceil, 1),
      step,
    };
  }

  get #whole() {
    const [top, left, bottom, right] = this.leading;
    const px = Math.max(
      (bottom - top) / this.canvas.clientHeight,
      (right - left) / this.canvas.clientWidth,
    );
    return (px || 1) * (this.about.has_images ? 1 : 1.08);
  }

  #limited(px) {
    return clamp(
      px,
      this.about.has_images ? Math.min(1 / 24, this.#whole) : this.#whole / 200,
      this.#whole,
    );
  }
}
