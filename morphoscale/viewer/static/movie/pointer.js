// The mouse on a movie: pick, pan and zoom, or whatever tool has been set.

import { stateName } from "../run.js";

const CLICK_PX = 4;

export const cellTitle = (cell) =>
  [
    cell.track ? `track ${cell.track}` : `cell ${cell.label}`,
    stateName(cell.state, cell.dead),
  ].join(" · ");

export function usePointer(movie, pane) {
  const { canvas, camera, tip } = pane;
  const tool = () => (pane === movie.panes[0] ? movie.tool : null);
  const listen = (name, listener) => canvas.addEventListener(name, listener, { passive: false });
  const pointAt = (event) => {
    const { y, x } = camera.toImage(event);
    return { y, x, label: movie.labelAt(y, x, pane), event };
  };
  let drag = null;

  listen("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    tip.textContent = "";
    if (tool() && event.button === 0) tool().down?.(pointAt(event));
    else drag = { start: event, last: event };
  });
  listen("pointermove", (event) => {
    if (drag) {
      drag.hasMoved ||= Math.hypot(event.x - drag.start.x, event.y - drag.start.y) > CLICK_PX;
      if (!drag.hasMoved) return;
      camera.pan(drag.last.y - event.y, drag.last.x - event.x);
      drag.last = event;
    } else if (tool()) tool().move?.(pointAt(event));
    else showTip(pointAt(event));
  });
  listen("pointerup", (event) => {
    if (!drag) tool()?.up?.(pointAt(event));
    else if (!drag.hasMoved && event.button === 0 && pane.scene)
      movie.select(pane, pointAt(event).label);
    drag = null;
  });
  listen("pointercancel", () => (drag = null));
  listen("pointerleave", () => (tip.textContent = ""));
  listen("contextmenu", (event) => tool() && event.preventDefault());
  listen("wheel", (event) => {
    event.preventDefault();
    camera.zoom(
      Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : event.ctrlKey ? 0.01 : 0.002)),
      camera.toImage(event),
    );
  });

  function showTip({ label, event }) {
    const cell = label && pane.scene.cell(label);
    tip.textContent = cell
      ? [cellTitle(cell), movie.colours.describe?.(cell)].filter(Boolean).join(" · ")
      : "";
    const left = Math.min(event.offsetX + 14, canvas.clientWidth - tip.offsetWidth);
    Object.assign(tip.style, {
      left: `${Math.max(left, 0)}px`,
      top: `${Math.max(event.offsetY - 30, 0)}px`,
    });
  }
}
