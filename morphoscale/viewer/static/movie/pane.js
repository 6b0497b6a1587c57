// One field's canvas, with its caption, clock and scale bar.

import { el, number, put, when } from "../dom.js";
import { wellTitle } from "../run.js";
import { Camera } from "./camera.js";

export const timeOf = (about, frame) => when(about.times_h[frame], frame);

export class Pane {
  scene = null;
  layers = [];

  constructor({ well, field, about }, bounds) {
    Object.assign(this, { well, field, about });
    this.canvas = el("canvas", { tabindex: 0, role: "img", "aria-describedby": "keys" });
    this.camera = new Camera(this.canvas, about, bounds);
    this.clock = el("span", { class: "clock" });
    this.ruler = el("span", { class: "ruler" });
    this.absence = el("p", { class: "absence" });
    this.tip = el("span", { class: "tip", "aria-hidden": true });
    this.title = wellTitle(well) + (well.fields.length > 1 ? `, field ${field.field}` : "");
    this.element = el(
      "figure",
      { class: about.has_images ? "pane" : "pane paper" },
      this.canvas,
      el("figcaption", {}, this.title),
      [this.clock, this.ruler, this.absence, this.tip],
    );
  }

  // This field's frame for one of the leading field's: the nearest in time, or else by number.
  frameBeside(leading, frame) {
    const time = leading.times_h[frame];
    if (leading === this.about || time == null) return Math.min(frame, this.about.n_frames - 1);
    const gaps = this.about.times_h.map((own) => Math.abs((own ?? Infinity) - time));
    return gaps.indexOf(gaps.reduce((a, b) => Math.min(a, b)));
  }

  show(scene) {
    this.scene?.bitmap?.close();
    this.scene = scene;
    const count = scene.label.length || new Set(scene.border_label).size;
    const cells = `${count.toLocaleString("en")} ${count === 1 ? "cell" : "cells"}`;
    this.clock.textContent = `${timeOf(this.about, scene.frame)} · ${cells}`;
    this.absence.textContent = scene.absence;
    this.canvas.ariaLabel = `Movie of ${this.title}, frame ${scene.frame}: ${scene.absence || cells}`;
  }

  // `look` has colourOf, outlines, and the labels that are `related`, of which one may be `chosen`.
  draw(look) {
    const { canvas, scene } = this;
    const size = [canvas.clientWidth, canvas.clientHeight].map((side) =>
      Math.round(side * devicePixelRatio),
    );
    if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
    const ctx = canvas.getContext("2d", { alpha: false });
    const { y, x, px } = this.camera.view;
    const scale = devicePixelRatio / px;
    ctx.resetTransform();
    ctx.fillStyle = this.about.has_images ? "#14181d" : "#f6f7f9";
    ctx.fillRect(0, 0, ...size);
    this.#drawRuler(px);
    if (!scene) return;
    ctx.setTransform(scale, 0, 0, scale, size[0] / 2 - x * scale, size[1] / 2 - y * scale);
    ctx.lineJoin = "bevel";
    scene.drawImage(ctx, px);
    scene.drawTails(ctx, px, look.colourOf);
    if (look.outlines) scene.drawCells(ctx, px, look.colourOf);
    for (const label of look.related)
      scene.highlight(ctx, px, label, look.colourOf, label === look.chosen);
    for (const layer of this.layers) {
      ctx.save();
      layer(ctx, px);
      ctx.restore();
    }
  }

  // A round length, of up to a fifth of the width.
  #drawRuler(px) {
    const { size, unit } = this.about.pixel;
    const longest = (this.canvas.clientWidth * px * size) / 5;
    const decade = 10 ** Math.floor(Math.log10(longest));
    const length = decade * [5, 2, 1].find((step) => step * decade <= longest || step === 1);
    put(
      this.ruler,
      el("i", { style: { width: `${length / size / px}px` } }),
      `${number(length)} ${unit}`,
    );
  }
}
