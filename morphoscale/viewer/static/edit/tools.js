// What each tool asks for, step by step, and the correction that the answers make.

const cell = (hint, more) => ({ take: "cell", hint, ...more });
const OUTLINE = "Drag round the cell, or click its corners and then the first again.";
const outline = { take: "outline", hint: OUTLINE };

export const TOOLS = [
  {
    name: "Delete",
    group: "Masks",
    key: "d",
    steps: [cell("Click a mask that is not a cell.")],
    edit: ([mask]) => ({ kind: "delete", ...mask }),
  },
  {
    name: "Draw",
    group: "Masks",
    key: "a",
    steps: [outline],
    edit: ([{ frame, points }]) => ({ kind: "add", frame, polygon: points }),
  },
  {
    name: "Redraw",
    group: "Masks",
    key: "o",
    steps: [cell("Click the mask whose outline is wrong."), { ...outline, sameFrame: true }],
    edit: ([{ frame, label }, { points }]) => ({
      kind: "add",
      frame,
      polygon: points,
      replaces: label,
    }),
  },
  {
    name: "Merge",
    group: "Masks",
    key: "m",
    steps: [cell("Click one piece of the cell."), cell("Click the other.", { sameFrame: true })],
    edit: ([one, other]) => ({ kind: "merge", frame: one.frame, labels: [one.label, other.label] }),
  },
  {
    name: "Split",
    group: "Masks",
    key: "s",
    steps: [{ take: "line", hint: "Drag a line between the two cells, or click its two ends." }],
    edit([{ frame, points }], movie) {
      const label = mostCrossed(points, movie);
      return label && { kind: "split", frame, label, line: points };
    },
  },
  {
    name: "Link",
    group: "Tracks",
    key: "l",
    steps: [
      cell("Click a cell in the earlier frame.", { thenNextFrame: true }),
      cell("Click the same cell in this frame, or step to another."),
    ],
    edit(cells) {
      const [parent, child] = cells.sort((a, b) => a.frame - b.frame);
      return { kind: "link", parent, child };
    },
  },
  {
    name: "Break link",
    group: "Tracks",
    key: "b",
    steps: [cell("Click a cell that is not the one that it is linked to in the frame before.")],
    edit: ([child]) => ({ kind: "unlink", ...child }),
  },
  {
    name: "Division",
    group: "Tracks",
    key: "v",
    steps: [
      cell("Click the mother in her last frame.", { thenNextFrame: true }),
      cell("Click one daughter."),
      cell("Click the other daughter."),
    ],
    edit: ([mother, ...daughters]) => ({ kind: "divide", mother, daughters }),
  },
  {
    name: "Death",
    group: "Tracks",
    key: "k",
    steps: [cell("Click a cell in the first frame in which it is dead.")],
    edit: ([dying]) => ({ kind: "death", ...dying }),
  },
  {
    name: "Alive",
    group: "Tracks",
    key: "i",
    steps: [cell("Click a cell that is wrongly marked as dead.")],
    edit: ([living]) => ({ kind: "death", ...living, dead: false }),
  },
  {
    name: "Region",
    group: "Approve",
    key: "r",
    steps: [{ take: "box", hint: "Drag a box in which every mask is right, and no cell lacks one." }],
    edit: ([{ frame, points }], movie) => ({
      kind: "approve",
      frame,
      box: boxAround(points, movie.about.shape),
    }),
  },
];

// [top, left, bottom, right] in whole pixels, within the image.
function boxAround(points, shape) {
  const side = (pick, axis, end) =>
    Math.min(shape[axis], Math.max(0, Math.round(pick(...points.map((p) => p[axis]))) + end));
  return [side(Math.min, 0, 0), side(Math.min, 1, 0), side(Math.max, 0, 1), side(Math.max, 1, 1)];
}

function mostCrossed(points, movie) {
  const lengths = new Map();
  points.slice(1).forEach(([y, x], before) => {
    const [dy, dx] = [points[before][0] - y, points[before][1] - x];
    const steps = Math.ceil(Math.hypot(dy, dx));
    for (let step = 0; step < steps; step++) {
      const label = movie.labelAt(y + (dy * step) / steps, x + (dx * step) / steps);
      if (label) lengths.set(label, (lengths.get(label) ?? 0) + 1);
    }
  });
  return [...lengths].sort((a, b) => b[1] - a[1])[0]?.[0];
}
