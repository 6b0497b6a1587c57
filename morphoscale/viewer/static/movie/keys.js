// The keyboard on a movie. A cross stands in for the mouse.

import { say } from "../api.js";
import { el } from "../dom.js";
import { cellTitle } from "./pointer.js";

const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const CROSS_STEP_PX = 8;
const KEYS = [
  ["Space", "play or pause"],
  ["← →, Home, End", "another frame"],
  ["+ − 0", "zoom in, out, and to the whole field"],
  ["[ ]", "the previous or next cell"],
  ["Shift + arrows", "move the cross, and with it the view"],
  ["Enter", "choose the cell under the cross"],
  ["Escape", "choose none"],
];

export const keyHelp = () =>
  el(
    "details",
    {},
    el("summary", {}, "Mouse and keys"),
    el("p", {}, "Click a cell to follow it. Drag to move, and scroll to zoom."),
    el(
      "dl",
      { id: "keys", class: "facts" },
      KEYS.map(([key, does]) => [el("dt", {}, key), el("dd", {}, does)]),
    ),
  );

export function useKeys(movie, player) {
  let cross = null;
  for (const pane of movie.panes)
    pane.layers.push((ctx, px) => cross?.pane === pane && drawCross(ctx, px, cross));

  function moveCross(pane, [down, across], event) {
    const { px } = pane.camera.view;
    if (cross?.pane !== pane || !pane.camera.contains(cross)) cross = { ...pane.camera.view, pane };
    cross.y += down * CROSS_STEP_PX * px;
    cross.x += across * CROSS_STEP_PX * px;
    if (!pane.camera.contains(cross, 0.1))
      pane.camera.pan(down * CROSS_STEP_PX, across * CROSS_STEP_PX);
    const point = { y: cross.y, x: cross.x, label: movie.labelAt(cross.y, cross.x, pane), event };
    if (pane === movie.panes[0]) movie.tool?.move?.(point);
    movie.redraw();
    return point;
  }

  function press(pane, event) {
    const point = moveCross(pane, [0, 0], event);
    const tool = pane === movie.panes[0] && movie.tool;
    if (!tool) return movie.select(pane, point.label);
    tool.down?.(point);
    tool.up?.(point);
  }

  function nextCell(pane, step) {
    const cells = pane.scene.cells;
    if (!cells.length) return;
    const from = cells.findIndex((cell) => cell.label === movie.chosenIn(pane));
    const cell = cells.at((from < 0 && step < 0 ? -1 : from + step) % cells.length);
    cross = { y: cell.y, x: cell.x, pane };
    if (!pane.camera.contains(cell, 0.1)) pane.camera.look(cell);
    movie.select(pane, cell.label);
    say(cellTitle(cell));
  }

  function actionFor(event) {
    const focused = movie.panes.find((pane) => pane.canvas === event.target);
    const pane = focused ?? movie.panes[0];
    // Elsewhere these keys have their usual meanings.
    const isFree = focused || event.target.matches("body, main");
    if (event.target.matches("select, textarea, input:not([type=range], [type=checkbox])"))
      return null;
    if (ARROWS[event.key] && event.shiftKey && isFree)
      return () => moveCross(pane, ARROWS[event.key], event);
    const stepping = !event.target.matches("input") && {
      ArrowLeft: () => player.seek(movie.wantedFrame - 1),
      ArrowRight: () => player.seek(movie.wantedFrame + 1),
      Home: () => player.seek(0),
      End: () => player.seek(Infinity),
    };
    const zoom = (factor) => () =>
      pane.camera.zoom(factor, cross?.pane === pane ? cross : undefined);
    return {
      ...stepping,
      ...((isFree || event.target.type === "range") && { " ": () => player.toggle() }),
      ...(isFree && { Enter: () => press(pane, event) }),
      "+": zoom(1.5),
      "=": zoom(1.5),
      "-": zoom(1 / 1.5),
      0: () => pane.camera.fit(),
      "[": () => nextCell(pane, -1),
      "]": () => nextCell(pane, 1),
      Escape: () => ((cross = null), movie.select(pane, 0)),
    }[event.key];
  }

  const onKey = (event) => {
    // Some keyboards need Alt for the brackets.
    const isShortcut =
      event.metaKey || ((event.ctrlKey || event.altKey) && !"[]".includes(event.key));
    const action =
      !event.defaultPrevented && !isShortcut && movie.panes[0].scene && actionFor(event);
    if (!action) return;
    event.preventDefault();
    action();
  };
  addEventListener("keydown", onKey, { signal: movie.signal });
  addEventListener("pointerdown", () => (cross = null), { signal: movie.signal });
}

function drawCross(ctx, px, { y, x }) {
  const path = new Path2D();
  for (const [down, across] of Object.values(ARROWS)) {
    path.moveTo(x + 4 * across * px, y + 4 * down * px);
    path.lineTo(x + 13 * across * px, y + 13 * down * px);
  }
  for (const [strokeStyle, width] of [
    ["#000", 4],
    ["#fff", 1.5],
  ]) {
    Object.assign(ctx, { strokeStyle, lineWidth: width * px }).stroke(path);
  }
}
