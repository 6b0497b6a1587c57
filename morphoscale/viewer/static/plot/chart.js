// Axes for the viewer's charts.

import { svg } from "../dom.js";

const MARGIN = { top: 8, right: 10, bottom: 22, left: 44 };
const TITLE_PX = 16;

// The least and greatest of the values that are known, with a `pad` as a share of the range.
export function extent(values, pad = 0) {
  const known = values.filter(Number.isFinite);
  if (!known.length) return [0, 1];
  const [low, high] = [Math.min, Math.max].map((pick) => known.reduce((a, b) => pick(a, b)));
  const more = (high - low) * pad || (high === low ? Math.abs(low) / 10 || 1 : 0);
  return [low - more, high + more];
}

// `across` and `up` have a `range` and perhaps a `title`. One that is `bare` has no ticks.
export function chart({ width, height, across, up, label }) {
  const left = (up.bare ? 6 : MARGIN.left) + (up.title ? TITLE_PX : 0);
  const bottom = height - (across.bare ? 4 : MARGIN.bottom) - (across.title ? TITLE_PX : 0);
  const [x, y] = [
    scale(across.range, left, width - MARGIN.right),
    scale(up.range, bottom, MARGIN.top),
  ];
  const text = (attributes, content) => svg("text", attributes, content);
  const element = svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    !across.bare &&
      ticks(across.range, width / 70).map(([at, name]) => [
        svg("path", { class: "rule", d: `M${x(at)} ${MARGIN.top}V${bottom}` }),
        text({ x: x(at), y: bottom + 14, "text-anchor": "middle" }, name),
      ]),
    !up.bare &&
      ticks(up.range, Math.max(height / 55, 5)).map(([at, name]) => [
        svg("path", { class: "rule", d: `M${left} ${y(at)}H${width - MARGIN.right}` }),
        text({ x: left - 6, y: y(at) + 3.5, "text-anchor": "end" }, name),
      ]),
    across.title &&
      text({ x: (left + width) / 2, y: height - 4, "text-anchor": "middle" }, across.title),
    up.title &&
      text(
        { transform: `translate(11 ${bottom / 2}) rotate(-90)`, "text-anchor": "middle" },
        up.title,
      ),
  );
  // Where a pointer is, in the chart's own pixels.
  const locate = ({ clientX, clientY }) =>
    new DOMPoint(clientX, clientY).matrixTransform(element.getScreenCTM().inverse());
  return { element, x, y, locate, top: MARGIN.top, bottom };
}

// Many [x, y] points of one colour as one element.
export const dots = (points, colour, size, opacity = 1) =>
  svg("path", {
    class: "dots",
    d: points.map(([x, y]) => `M${x.toFixed(1)} ${y.toFixed(1)}h0`).join(""),
    stroke: colour,
    "stroke-width": size,
    "stroke-opacity": opacity,
  });

// The place in a list at which `distance` is least.
export function nearest(list, distance) {
  const distances = list.map(distance);
  return distances.indexOf(distances.reduce((a, b) => (b < a ? b : a), Infinity));
}

function scale([low, high], from, to) {
  const forward = (value) => from + ((value - low) / (high - low)) * (to - from);
  return Object.assign(forward, {
    invert: (at) => low + ((at - from) / (to - from)) * (high - low),
  });
}

function ticks([low, high], most) {
  const decade = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = decade * [1, 2, 5, 10].find((times) => (high - low) / (times * decade) <= most);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => {
    const value = (first + n) * step + 0;
    return [value, value.toLocaleString("en", { maximumSignificantDigits: 6 })];
  });
}
