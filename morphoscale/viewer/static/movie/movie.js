// A field's movie, and perhaps another beside it, kept as the address says.

import { go, numberAt, onMove, place } from "../address.js";
import { get, latest } from "../api.js";
import { clamp, el, put } from "../dom.js";
import { boundsForAll } from "./camera.js";
import { colourChoices, colouring } from "./colours.js";
import { Life } from "./life.js";
import { Pane } from "./pane.js";
import { Reel } from "./reel.js";
import { Scene } from "./scene.js";

export const TAIL_FRAMES = 8;

export class Movie {
  toolbar = el("div", { class: "row tools" });
  panel = el("div");
  legend = el("p", { class: "row legend" });
  tool = null;
  life = null;
  #events = new EventTarget();
  #reel = new Reel();
  #known = new Map();
  #drawn = "";
  #awaited = null;
  #lastView = "";

  constructor(sources, signal) {
    const bounds = boundsForAll(sources.map(({ about }) => about.bounds));
    this.panes = sources.map((source) => new Pane(source, bounds));
    [{ field: this.field, about: this.about }] = sources;
    this.signal = signal;
    this.update = latest(() => this.#update());
    onMove(() => (this.#soon(), this.update()), signal);
  }

  get frame() {
    return this.panes[0].scene?.frame ?? this.wantedFrame;
  }

  get wantedFrame() {
    return clamp(Math.round(numberAt("frame", 0)), 0, this.about.n_frames - 1);
  }

  get selected() {
    const label = this.chosenIn(this.panes[0]);
    return label ? { frame: this.frame, label } : null;
  }

  get cells() {
    return (this.panes[0].scene?.cells ?? []).filter((cell) => this.panes[0].camera.contains(cell));
  }

  get colourName() {
    const names = colourChoices(this.about).map(([name]) => name);
    return names.includes(place().colour) ? place().colour : names[0];
  }

  get channel() {
    return this.about.channels.includes(place().channel) ? place().channel : this.about.channels[0];
  }

  // Both movies have the leading one's, so that what differs is not the display.
  get limits() {
    const usual = this.contrast;
    return (
      usual && { black: numberAt("black", usual.black), white: numberAt("white", usual.white) }
    );
  }

  get traced() {
    const names = this.about.features.map(([name]) => name);
    const asked = [place().trace, this.colourName].filter((name) => names.includes(name));
    return [...new Set([...names.slice(0, 2), ...asked])];
  }

  labelAt(y, x, pane = this.panes[0]) {
    return pane.scene?.labelAt(y, x, pane.camera.view.px) ?? 0;
  }

  select(pane, label, frame = pane.scene.frame) {
    go({
      cell: label ? `${frame}-${label}` : null,
      cell_beside: label && pane !== this.panes[0] ? 1 : null,
    });
  }

  // Go to a frame of either pane's own numbering.
  seek(pane, frame) {
    go({ frame: this.panes[0].frameBeside(pane.about, frame) });
  }

  chosenIn(pane) {
    return this.life?.pane === pane ? this.life.label : undefined;
  }

  setTool(tool) {
    this.tool = tool;
    this.panes[0].canvas.style.cursor = tool?.cursor ?? "";
  }

  addLayer(draw) {
    this.panes[0].layers.push(draw);
  }

  on(name, listener) {
    this.#events.addEventListener(name, listener, { signal: this.signal });
  }

  redraw() {
    if (!this.colours || !this.#isShown) return;
    const outlines = place().outlines !== "0" || !this.about.has_images;
    for (const pane of this.panes) {
      const { label: chosen, related = [] } = this.life?.pane === pane ? this.life : {};
      pane.draw({ colourOf: this.colours.colourOf, outlines, chosen, related });
    }
  }

  refresh() {
    [this.#reel, this.#known, this.#drawn] = [new Reel(), new Map(), ""];
    return this.update();
  }

  // Have a frame at hand before it is shown.
  prefetch(frame) {
    return Promise.all(this.#wanted(frame).map((wanted) => this.#reel.fetch(wanted)));
  }

  get #isShown() {
    return this.panes.every(({ canvas }) => canvas.clientWidth > 0 && canvas.clientHeight > 0);
  }

  async #update() {
    if (!this.#isShown) return;
    const { field, about, channel, colourName, wantedFrame } = this;
    const life = this.#life();
    const [contrast, colours] = await Promise.all([
      this.#once("contrast", channel, () => get("contrast", { ...field, channel })),
      this.#once("colours", colourName, () => colouring(colourName, field, about)),
    ]);
    if (!this.#isShown) return;
    this.contrast = contrast;
    const wanted = this.#wanted(wantedFrame, colours.value);
    const key = JSON.stringify(wanted);
    if (key !== this.#drawn) {
      const reel = this.#reel;
      const contents = await Promise.all(wanted.map((each) => reel.load(each)));
      contents.forEach((content, n) => this.panes[n].show(new Scene(content)));
      if (reel === this.#reel) this.#drawn = key;
    }
    if (colours !== this.colours) put(this.legend, (this.colours = colours).legend);
    // A new cell's life may take longer than the frame, which does not wait for it.
    if (life !== this.#awaited) this.redraw();
    this.life = await (this.#awaited = life);
    this.life?.keepInView();
    this.redraw();
    if (!this.signal.aborted) this.#events.dispatchEvent(new Event("change"));
  }

  #life() {
    const [, frame, label] = place().cell?.match(/^(\d+)-(\d+)$/) ?? [];
    const pane = this.panes[place().cell_beside ? 1 : 0];
    if (!frame || !pane) return null;
    const params = { ...pane.field, frame, label, trace: this.traced };
    return this.#once("life", JSON.stringify(params), () => Life.fetch(pane, params));
  }

  #wanted(frame, value = this.colours?.value) {
    const { limits, channel } = this;
    const tail = clamp(Math.round(numberAt("tails", TAIL_FRAMES)), 0, 100);
    return this.panes.map((pane) => {
      const where = {
        ...pane.field,
        frame: pane.frameBeside(this.about, frame),
        ...pane.camera.region,
      };
      return {
        image: limits && { ...where, channel, ...limits },
        cells: { ...where, tail, value },
      };
    });
  }

  // The last answer of each kind is kept for as long as its `key` stays the same.
  #once(kind, key, ask) {
    if (!this.#known.has(kind) || this.#known.get(kind).key !== key) {
      this.#known.set(kind, { key, answer: ask() });
      this.#known.get(kind).answer.catch(() => this.#known.delete(kind));
    }
    return this.#known.get(kind).answer;
  }

  // While a new region is on its way, the old one moves with the pointer.
  #soon() {
    const view = JSON.stringify(this.panes[0].camera.view);
    if (view !== this.#lastView) requestAnimationFrame(() => this.redraw());
    this.#lastView = view;
  }
}
