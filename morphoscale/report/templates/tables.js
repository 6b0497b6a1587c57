// No list scrolls within the page: a long one shows its first rows, and a wide table is stacked.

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
  shorten(body);
}

function shorten(list) {
  const most = list.classList.contains("short") ? list.dataset.rows : Infinity;
  [...list.children].forEach((row, index) => (row.hidden = index >= most));
}

for (const list of all("[data-rows]")) {
  if (list.children.length <= 1.3 * list.dataset.rows) continue;
  const button = Object.assign(document.createElement("button"), { className: "show-all" });
  button.onclick = () => {
    const short = list.classList.toggle("short");
    shorten(list);
    button.textContent = short ? `Show all ${list.children.length}` : `Show the first ${list.dataset.rows}`;
    if (short && button.isConnected) button.scrollIntoView({ block: "nearest" });
  };
  button.onclick();
  (list.closest("table") ?? list).after(button);
}

function fit(table) {
  table.classList.remove("stacked");
  if (table.offsetWidth <= table.parentElement.clientWidth) return;
  table.classList.add("stacked");
  const headings = all("th", table).map((heading) => heading.textContent);
  for (const cell of all("td", table)) cell.dataset.heading = headings[cell.cellIndex];
}

const fitTables = (within) => all(".sortable", within).forEach(fit);
fitTables(document);
addEventListener("resize", () => fitTables(document));
document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-sort], .show-all")) fitTables(target.closest(".block"));
});
document.addEventListener("toggle", ({ target }) => fitTables(target), true);
