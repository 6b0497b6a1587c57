// On a narrow screen a chart's text would be too small, so its panels are set one below another.

const PX_A_POINT = 1.05;

/** Of what is to be seen of these parts: left, top, right and bottom, in the chart's points. */
function boundsOf(parts, svg) {
  const origin = svg.getBoundingClientRect();
  const within = (selector) => parts.flatMap((part) => all(selector, part));
  const clips = new Set(within("[clip-path]").map((shape) => shape.getAttribute("clip-path").slice(5, -1)));
  const frames = [...clips].map((id) => svg.getElementById(id).firstElementChild);
  const boxes = [
    ...frames.map((frame) => ["x", "y", "width", "height"].map((name) => Number(frame.getAttribute(name)))),
    ...within(":is(text, path, use, image):not([clip-path], [clip-path] *, defs *)")
      .map((shape) => shape.getBoundingClientRect())
      .map(({ x, y, width, height }) => [x - origin.x, y - origin.y, width, height]),
  ];
  const grow = (box, [x, y, width, height]) =>
    [Math.min(box[0], x), Math.min(box[1], y), Math.max(box[2], x + width), Math.max(box[3], y + height)];
  return boxes.filter((box) => box[2] || box[3]).reduce(grow, [Infinity, Infinity, -Infinity, -Infinity]);
}

function tileOf(parts, svg) {
  const [left, top, right, bottom] = boundsOf(parts, svg);
  const [width, height] = [right - left + 6, bottom - top + 6];
  const size = `width="${width * PX_A_POINT}" height="${height * PX_A_POINT}"`;
  const content = [...all("defs", svg), ...parts].map(markupOf).join("");
  const markup = `<svg xmlns="${svg.namespaceURI}" ${size} viewBox="${left - 3} ${top - 3} ${width} ${height}">${content}</svg>`;
  const tile = Object.assign(new Image(), { alt: "", src: `data:image/svg+xml,${encodeURIComponent(markup)}` });
  tile.style.setProperty("--width", `${width * PX_A_POINT}px`);
  return tile;
}

/** Panels side by side share the names of their rows. Apart, each needs its own. */
function nameRows(panel, svg) {
  if (!panel.querySelector("[id^=unnamed-rows]")) return;
  const precedes = (names) => names.compareDocumentPosition(panel) & Node.DOCUMENT_POSITION_FOLLOWING;
  const names = all("[id^=named-rows]", svg).findLast(precedes);
  const [from, to] = [names.parentElement, panel].map((each) => each.firstElementChild.getBBox().x);
  const copy = panel.appendChild(names.cloneNode(true));
  copy.removeAttribute("id");
  copy.setAttribute("transform", `translate(${to - from})`);
}

function stackPanels(chart) {
  const source = new TextDecoder().decode(decode(chart.src.split(",")[1]));
  const svg = new DOMParser().parseFromString(source, "image/svg+xml").documentElement;
  const { width, height } = svg.viewBox.baseVal;
  svg.setAttribute("style", `position:fixed;visibility:hidden;max-width:none;width:${width}px;height:${height}px`);
  document.body.append(svg);
  const legend = document.createElement("div");
  for (const name of all("#figure_1 > [id^=legend] > [id^=text]", svg)) {
    legend.append(tileOf([name.previousElementSibling, name], svg));
  }
  const panels = all("#figure_1 > [id^=axes]", svg);
  panels.forEach((panel) => nameRows(panel, svg));
  const stack = Object.assign(document.createElement("div"), { className: "panels", role: "img", ariaLabel: chart.alt });
  stack.append(legend, ...panels.map((panel) => tileOf([panel], svg)));
  svg.remove();
  chart.after(stack);
}

// Each chart as it comes near, so that a phone shows the page at once.
const comingNear = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      if (!target.matches(":has(+ .panels)")) stackPanels(target);
    }
  },
  { rootMargin: "0px 0px 100% 0px" },
);
const narrow = matchMedia("screen and (max-width: 720px)");
narrow.onchange = () => all(".chart").forEach((chart) => comingNear[narrow.matches ? "observe" : "unobserve"](chart));
narrow.onchange();
