// One fetched frame: finding cells in it, and drawing it.

const RIM = "#000000a0";
// With more cells than this in view, wide lines would slow the movie and hide the cells.
const MOST_ADORNED = 1000;
// The cost of drawing a path grows faster than its length.
const CELLS_IN_A_PATH = 8;
const LEAST_STEP_PX = 1.5;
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
    const [{ tail, tail_owner: owners }, least] = [this, LEAST_STEP_PX * px];
    const size = tail.length / owners.length;
    const labels = owners.map((row) => this.label[row]);
    const paths = this.#byColour(
      "tails",
      colourOf,
      labels,
      (path, n) => {
        let [y, x] = tail.subarray(n * size);
        path.moveTo(x, y);
        for (let i = n * size + 2; i < (n + 1) * size; i += 2) {
          if (Math.hypot(tail[i] - y, tail[i + 1] - x) > least) {
            path.lineTo((x = tail[i + 1]), (y = tail[i]));
          }
        }
      },
      px,
    );
    stroke(ctx, paths, px, labels.length <= MOST_ADORNED, this.region && RIM);
  }

  drawCells(ctx, px, colourOf) {
    if (!this.region) return this.#drawDots(ctx, px, colourOf);
    const labels = this.border_label;
    const paths = this.#byColour("borders", colourOf, labels, (path, n) => this.#trace(path, n));
    stroke(ctx, paths, px, labels.length <= MOST_ADORNED, RIM);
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

  // [colour, path] pairs, made once for each way of colouring and each scale that matters.
  #byColour(kind, colourOf, labels, trace, px) {
    const kept = this.#paths.get(kind);
    if (kept?.colourOf === colourOf && kept.px === px) return kept.paths;
    const paths = [];
    for (const [colour, own] of Map.groupBy(labels.keys(), (n) => colourOf(this.cell(labels[n])))) {
      own.forEach((n, place) => {
        if (place % CELLS_IN_A_PATH === 0) paths.push([colour, new Path2D()]);
        trace(paths.at(-1)[1], n);
      });
    }
    this.#paths.set(kind, { colourOf, px, paths });
    return paths;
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
