const dialog = document.querySelector("dialog");
const contents = document.getElementById("contents");
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const copyOf = (id) => document.getElementById(id).content.cloneNode(true);
const decode = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
const markupOf = (node) => new XMLSerializer().serializeToString(node);

function openDialog(...content) {
  dialog.querySelector("div").replaceChildren(...content);
  dialog.showModal();
}

function enlarge(button) {
  const figure = button.parentElement.cloneNode(true);
  figure.firstElementChild.replaceWith(figure.querySelector("img"));
  openDialog(figure);
}

function save(button, content, extension) {
  const title = button.closest(".block").dataset.title;
  const link = document.createElement("a");
  link.download = `${title.toLowerCase().match(/[a-z0-9]+/g).join("-")}.${extension}`;
  link.href = URL.createObjectURL(new Blob([content]));
  link.click();
}

async function saveCsv(button) {
  const packed = new Blob([decode(button.dataset.csv)]).stream();
  save(button, await new Response(packed.pipeThrough(new DecompressionStream("gzip"))).blob(), "csv");
}

function saveSvg(button) {
  const block = button.closest(".block");
  const chart = block.querySelector(".chart");
  save(button, chart ? decode(chart.src.split(",")[1]) : oneBelowAnother(all("svg", block)), "svg");
}

function oneBelowAnother(svgs) {
  let [width, height, parts] = [0, 0, ""];
  for (const svg of svgs) {
    parts += `<g transform="translate(0 ${height})">${markupOf(svg)}</g>`;
    width = Math.max(width, svg.viewBox.baseVal.width);
    height += svg.viewBox.baseVal.height;
  }
  return `<svg xmlns="${svgs[0].namespaceURI}" viewBox="0 0 ${width} ${height}">${parts}</svg>`;
}

function showTab(button) {
  const views = all(".view", button.closest(".block"));
  [...button.parentElement.children].forEach((tab, index) => {
    tab.ariaPressed = String(tab === button);
    views[index].hidden = tab !== button;
  });
}

function goToSection(link) {
  if (contents.matches(":popover-open")) contents.hidePopover();
  document.querySelector(`${link.hash} > details:has(> summary > h2)`)?.setAttribute("open", "");
}

const actions = {
  "[data-csv]": saveCsv,
  "[data-svg]": saveSvg,
  "[data-sort]": sort,
  "[data-tab]": showTab,
  "[data-open]": (well) => openDialog(copyOf(well.dataset.open), copyOf("well-reading")),
  "[data-enlarge]": enlarge,
  "nav a": goToSection,
};

document.addEventListener("click", ({ target }) => {
  if (target === dialog) dialog.close();
  for (const [selector, act] of Object.entries(actions)) {
    const item = target.closest(selector);
    if (item) return act(item);
  }
});

// A plate is one stop for the Tab key, and the arrow keys move between its wells.
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function moveOnPlate(well, [right, down]) {
  const from = well.transform.baseVal[0].matrix;
  const cost = (other) => {
    const to = other.transform.baseVal[0].matrix;
    const [x, y] = [to.e - from.e, to.f - from.f];
    const ahead = x * right + y * down;
    return ahead > 0 ? ahead + 100 * Math.abs(x * down + y * right) : Infinity;
  };
  const next = all("[data-open]", well.closest("svg")).reduce((a, b) => (cost(b) < cost(a) ? b : a), well);
  well.removeAttribute("tabindex");
  next.tabIndex = 0;
  next.focus();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (!target.matches("g[data-open]") || !(key in STEPS || key === "Enter" || key === " ")) return;
  event.preventDefault();
  if (key in STEPS) moveOnPlate(target, STEPS[key]);
  else actions["[data-open]"](target);
});

const inView = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      document.querySelector(`nav [href="#${target.id}"]`).ariaCurrent = isIntersecting ? "true" : null;
    }
  },
  { rootMargin: "-30% 0px -70% 0px" },
);
all("section").forEach((section) => inView.observe(section));
