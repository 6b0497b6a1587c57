"use strict";
const dialog = document.querySelector("dialog");

function openDialog(content) {
  dialog.querySelector("div").replaceChildren(content);
  dialog.showModal();
}

function save(button, blob, extension) {
  const title = button.closest(".block").dataset.title;
  const link = document.createElement("a");
  link.download = `${title.toLowerCase().match(/[a-z0-9]+/g).join("-")}.${extension}`;
  link.href = URL.createObjectURL(blob);
  link.click();
}

const decode = (base64) => new Blob([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))]);

async function saveCsv(button) {
  const stream = decode(button.dataset.csv).stream().pipeThrough(new DecompressionStream("gzip"));
  save(button, await new Response(stream).blob(), "csv");
}

function saveSvg(button) {
  const figure = button.closest(".block").querySelector(".chart, svg");
  const blob = figure.src
    ? decode(figure.src.split(",")[1])
    : new Blob([new XMLSerializer().serializeToString(figure)]);
  save(button, blob, "svg");
}

function sort(button) {
  const heading = button.parentElement;
  const body = heading.closest("table").tBodies[0];
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const texts = new Intl.Collator("en", { numeric: true });
  const number = (cell) => Number(cell.dataset.order.replace("inf", "Infinity"));
  const compare = (...rows) => {
    const cells = rows.map((row) => row.cells[heading.cellIndex]);
    if (!heading.matches(".number")) {
      return sign * texts.compare(...cells.map((cell) => cell.querySelector("span").textContent));
    }
    const [a, b] = cells.map(number);
    // Rows with no value go last, whichever way the others run.
    return isNaN(a) - isNaN(b) || sign * (a - b) || 0;
  };
  body.append(...[...body.rows].sort(compare));
}

function showTab(button) {
  const views = button.closest(".block").querySelectorAll(".view");
  [...button.parentElement.children].forEach((tab, index) => {
    tab.ariaPressed = String(tab === button);
    views[index].hidden = tab !== button;
  });
}

const actions = {
  "[data-csv]": saveCsv,
  "[data-svg]": saveSvg,
  "[data-sort]": sort,
  "[data-tab]": showTab,
  "[data-open]": (item) => openDialog(document.getElementById(item.dataset.open).content.cloneNode(true)),
  ".gallery figure": (figure) => openDialog(figure.cloneNode(true)),
};

document.addEventListener("click", ({ target }) => {
  if (target === dialog) dialog.close();
  for (const [selector, act] of Object.entries(actions)) {
    const item = target.closest(selector);
    if (item) return act(item);
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("[data-open]:not(button)")) {
    event.preventDefault();
    actions["[data-open]"](event.target);
  }
});

const inView = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      document.querySelector(`nav [href="#${target.id}"]`).ariaCurrent = isIntersecting ? "true" : null;
    }
  },
  { rootMargin: "-30% 0px -70% 0px" },
);
document.querySelectorAll("section").forEach((section) => inView.observe(section));
