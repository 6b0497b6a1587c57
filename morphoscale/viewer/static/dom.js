// Building the page. Strings become text, never markup.

const SVG = "http://www.w3.org/2000/svg";

export const el = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS(SVG, tag), attributes, children);

// `on...` are listeners and `style` is an object. Null, and false outside ARIA, set nothing.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value == null || (value === false && !name.startsWith("aria-"))) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else node.setAttribute(name, value);
  }
  return put(node, ...children);
}

// Replace what a node holds. Lists are flattened, and null, false and "" are left out.
export function put(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

// A labelled list of [value, text] pairs.
export function choice(label, options, value, onchange) {
  const select = el(
    "select",
    { onchange: () => onchange(select.value), "aria-label": label },
    options.map(([own, text]) =>
      el("option", { value: own, selected: `${own}` === `${value}` }, text),
    ),
  );
  return el("label", {}, el("span", {}, label), select);
}

export const dot = (colour) => el("i", { class: "dot", style: { background: colour } });

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

// To three significant digits, as the report has them.
export const number = (value) =>
  value == null || Number.isNaN(value)
    ? "–"
    : value.toLocaleString("en", { maximumSignificantDigits: 3 });

export const when = (hours, frame) =>
  hours == null ? `frame ${frame}` : `${Number(hours.toFixed(2))} h`;
