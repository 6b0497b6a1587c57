// One fetched frame: finding cells in it, and drawing it.

const RIM = "#000000a0";
// With more vertices than this, rims and fills would slow the movie and hide the cells.
const MOST_ADORNED = 40000;
const PICK_PX = 10;

export class Scene {
  #paths = new Map();

  constructor(content) {
    Object.assign(this, content);
    this.rowOf = new Map(Array.from(this.label, (label, row) => [label, row]));
  }

  cell(label) {
    const row = this.rowOf.get(label);
    if (row === undefined) return { label };
    const [y, x, track, state, dead] = [this.y, this.x, this.track_id, this.state, this.dead].map(
      (of) => of[row],
    );
    return { label, y, x, track, state, dead: dead === 1, value: this.value?.[row] };
  }

  get cells() {
    return Array.from(this.label, (label) => this.cell(label));
  }

  // The mask at a point, or 0. Without images, the nearest cell within a finger's width.
  labelAt(y, x, px) {
    if (!this.region) {
      const distances = this.y.map((own, row) => Math.hypot(own - y, this.x[row] - x));
      const nearest = distances.reduce(
        (least, distance) => (distance < least ? distance : least),
        PICK_PX * px,
      );
      return this.label[distances.indexOf(nearest)] ?? 0;
    }
    const { top, left, step } = this.region;
    // The middle of the pixel, in the borders' half pixels.
    const [py, px2] = [y - top, x - left].map((at) => 2 * Math.floor((at + 0.5) / step) + 1);
    const inside = new Set();
    const { border_first: first, border_vertex: v } = this;
    this.border_label.forEach((label, border) => {
      let odd = false;
      for (let i = first[border], j = first[border + 1] - 1; i < first[border + 1]; j = i++) {
        const [y0, x0, y1, x1] = [v[2 * i], v[2 * i + 1], v[2 * j], v[2 * j + 1]];
        if (y0 > py !== y1 > py && px2 < x0 + ((x1 - x0) * (py - y0)) / (y1 - y0)) odd = !odd;
      }
      if (odd && !inside.delete(label)) inside.add(label);
    });
    return inside.values().next().value ?? 0;
  }

  drawImage(ctx, px) {
    if (!this.bitmap) return;
    const { top, left, bottom, right } = this.region;
    ctx.imageSmoothingEnabled = px > 1 / 8;
    ctx.drawImage(this.bitmap, left - 0.5, top - 0.5, right - left, bottom - top);
  }

  drawTails(ctx, px, colourOf) {
    const points = this.tail.length / this.tail_owner.length / 2;
    const paths = this.#byColour(
      "tails",
      colourOf,
      this.tail_owner.length,
      (n) => this.label[this.tail_owner[n]],
      (path, n) => {
        for (let i = n * points; i < (n + 1) * points && !Number.isNaN(this.tail[2 * i]); i++) {
          path[i === n * points ? "moveTo" : "lineTo"](this.tail[2 * i + 1], this.tail[2 * i]);
        }
      },
    );
    stroke(ctx, paths, px, this.tail.length / 2 < MOST_ADORNED, this.region && RIM);
  }

  drawCells(ctx, px, colourOf) {
    if (!this.region) return this.#drawDots(ctx, px, colourOf);
    const paths = this.#byColour(
      "borders",
      colourOf,
      this.border_label.length,
      (n) => this.border_label[n],
      (path, n) => this.#trace(path, n),
    );
    stroke(ctx, paths, px, this.border_vertex.length / 2 < MOST_ADORNED, RIM);
  }

  // A halo round the chosen cell's own colour, and a broken one round its relatives'.
  highlight(ctx, px, label, colourOf, isChosen) {
    const { y, x } = this.cell(label);
    const path = new Path2D();
    if (!this.region && y !== undefined) path.arc(x, y, 7 * px, 0, 2 * Math.PI);
    this.border_label?.forEach((own, border) => own === label && this.#trace(path, border));
    const pass = (strokeStyle, width) =>
      Object.assign(ctx, { strokeStyle, lineWidth: width * px }).stroke(path);
    ctx.setLineDash(isChosen ? [] : [4 * px, 5 * px]);
    if (this.region && isChosen) pass("#000", 8);
    pass(this.region ? "#fff" : "#1d2733", this.region ? 5.5 : 2);
    ctx.setLineDash([]);
    if (this.region) pass(colourOf(this.cell(label)), 2);
  }

  #drawDots(ctx, px, colourOf) {
    this.label.forEach((label, row) => {
      ctx.fillStyle = colourOf(this.cell(label));
      ctx.beginPath();
      ctx.arc(this.x[row], this.y[row], 3.5 * px, 0, 2 * Math.PI);
      ctx.fill();
    });
  }

  #trace(path, border) {
    const { top, left, step } = this.region;
    const [first, end] = this.border_first.subarray(border, border + 2);
    const [v, half] = [this.border_vertex, step / 2];
    path.moveTo(left - 0.5 + v[2 * end - 1] * half, top - 0.5 + v[2 * end - 2] * half);
    // Not closePath, whose cost in Chromium grows with the path.
    for (let i = first; i < end; i++)
      path.lineTo(left - 0.5 + v[2 * i + 1] * half, top - 0.5 + v[2 * i] * half);
  }

  // One path for each colour, made once for each way of colouring.
  #byColour(kind, colourOf, count, labelOf, trace) {
    if (this.#paths.get(kind)?.colourOf !== colourOf) {
      const paths = new Map();
      for (let n = 0; n < count; n++) {
        const colour = colourOf(this.cell(labelOf(n)));
        if (!paths.has(colour)) paths.set(colour, new Path2D());
        trace(paths.get(colour), n);
      }
      this.#paths.set(kind, { colourOf, paths });
    }
    return this.#paths.get(kind).paths;
  }
}

// The colours are the report's own, so a dark rim keeps blue and green visible on mid-grey.
function stroke(ctx, paths, px, isAdorned, rim) {
  const pass = (width, colourFor) => {
    ctx.lineWidth = width * px;
    for (const [colour, path] of paths) {
      ctx.strokeStyle = colourFor(colour);
      ctx.stroke(path);
    }
  };
  if (isAdorned && rim) pass(3, () => rim);
  pass(isAdorned ? 1.7 : 0.99 / devicePixelRatio, (colour) => colour);
}
