// Turns clicks and drags on the movie into the answers that a tool asks for.

import { go } from "../address.js";
import { say } from "../api.js";
import { correct } from "./changes.js";
import { ring, stroke } from "./marks.js";

// In screen pixels: a press that moves less is a click, and a click this near closes an outline.
const NEAR = 7;
const MISSED = "There is no mask there.";

// `onChange` is called whenever the tool or its step changes.
export function gestures(movie, onChange) {
  let tool = null;
  let answers = [];
  let picked = [];
  let points = [];
  let pointer = null;
  let press = null;
  let px = 1;
  const step = () => tool?.steps[answers.length];
  const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]) / px;
  const spot = ({ y, x }) => [y, x].map((value) => Math.round(value * 10) / 10);

  function restart() {
    [answers, picked, points, press] = [[], [], [], null];
    onChange();
    movie.redraw();
  }

  function answer(given) {
    const { sameFrame, thenNextFrame } = step();
    points = [];
    if (sameFrame && given.frame !== answers[0].frame) {
      return say(`Go back to frame ${answers[0].frame}, or press Escape to start again.`);
    }
    answers.push(given);
    if (step()) {
      if (thenNextFrame) go({ frame: Math.min(given.frame + 1, movie.about.n_frames - 1) });
      return onChange();
    }
    const edit = tool.edit(answers, movie);
    if (edit) correct({ ...movie.field, ...edit });
    else say(MISSED);
    restart();
  }

  function pick(p) {
    if (!p.label) return say(MISSED);
    picked.push({ frame: movie.frame, y: p.y, x: p.x });
    answer({ frame: movie.frame, label: p.label });
  }

  function isFinished(here) {
    if (press.dragged) return true;
    if (step().take !== "outline") return points.length === 2;
    return points.length > 3 && apart(points[0], here) < NEAR;
  }

  const handlers = {
    cursor: "crosshair",
    down(p) {
      press = { at: spot(p), dragged: false };
      if (step().take !== "cell") points.push(press.at);
    },
    move(p) {
      pointer = spot(p);
      if (press && points.length) {
        press.dragged ||= apart(press.at, pointer) > NEAR;
        if (press.dragged && apart(points.at(-1), pointer) > 2) points.push(pointer);
        if (step().take === "box") points.splice(1, points.length - 2);
      }
      if (points.length) movie.redraw();
    },
    up(p) {
      if (!press) return;
      if (step().take === "cell") pick(p);
      else if (isFinished(spot(p))) answer({ frame: movie.frame, points });
      press = null;
      movie.redraw();
    },
  };

  movie.addLayer((ctx, scale) => {
    px = scale;
    // A cell picked in another frame stays in sight, to show where it was.
    for (const { frame, y, x } of picked) ring(ctx, px, y, x, 6 * px, frame !== movie.frame);
    if (!points.length) return;
    const path = [...points, pointer ?? points.at(-1)];
    const [[top, left], [bottom, right]] = [path[0], path.at(-1)];
    stroke(ctx, px, () => {
      if (step().take === "box") ctx.rect(left, top, right - left, bottom - top);
      else path.forEach(([y, x]) => ctx.lineTo(x, y));
    });
    if (step().take === "outline") ring(ctx, px, top, left, NEAR * px);
  });

  return {
    get tool() {
      return tool;
    },
    get hint() {
      return step()?.hint;
    },
    choose(chosen) {
      tool = chosen;
      movie.setTool(tool && handlers);
      restart();
    },
    // Drops what is half done, or else the tool.
    cancel() {
      this.choose(answers.length || points.length ? tool : null);
    },
  };
}
