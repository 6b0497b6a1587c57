// Where the user is. All of it is in the address after the #, so that any view can be sent on.

import { Problem, busy, query } from "./api.js";
import { el, put } from "./dom.js";

// Browsers refuse to change the address at every frame of a movie.
const WRITE_EVERY_MS = 400;

const pages = new Map();
const moves = new EventTarget();
let here, leave, timer;

export const place = () => here;

// A number from the address, where anything may have been typed.
export function numberAt(name, otherwise) {
  const value = Number.parseFloat(here[name]);
  return Number.isFinite(value) ? value : otherwise;
}

// With a `page`, the changes are the whole new place. Without, they alter the current one.
export function href(changes = {}) {
  const { page, ...params } = changes.page ? changes : { ...here, ...changes };
  return `#/${page}?${query(params)}`.replace(/\?$/, "");
}

export function go(changes) {
  if (changes.page) {
    write();
    history.pushState(null, "", href(changes));
    return reopen();
  }
  here = parse(href(changes));
  if (!timer) write();
  timer ??= setTimeout(() => {
    timer = null;
    write();
  }, WRITE_EVERY_MS);
  moves.dispatchEvent(new Event("move"));
}

// After each `go` within the page.
export const onMove = (listener, signal) => moves.addEventListener("move", listener, { signal });

// `open(main, signal)` fills the page. One with a `title` gets a link in the top bar.
export function addPage(name, open, title) {
  const link = title && el("a", { href: href({ page: name }) }, title);
  if (link) document.querySelector("nav").append(link);
  pages.set(name, { open, link });
}

export function start() {
  addEventListener("popstate", reopen);
  // Before a link is followed, so that Back returns to the very frame.
  addEventListener("click", ({ target }) => target.closest("a") && write(), true);
  return reopen();
}

export async function reopen() {
  leave?.abort();
  const { signal } = (leave = new AbortController());
  const before = here?.page;
  here = parse(location.hash);
  write();
  for (const [name, { link }] of pages)
    if (link) link.ariaCurrent = name === here.page ? "page" : null;
  const main = document.querySelector("main");
  const focused = before === here.page && document.activeElement.ariaLabel;
  const content = el("div", { class: `page ${here.page}-page` });
  put(main, content);
  scrollTo(0, 0);
  try {
    await busy(pages.get(here.page).open(content, signal));
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    put(content, el("p", { class: "notice" }, error.message));
  }
  if (!before || signal.aborted) return;
  // The keyboard stays with the control that was used, if the new page has it too.
  const again =
    focused && [...main.querySelectorAll("[aria-label]")].find((e) => e.ariaLabel === focused);
  (again || main).focus({ preventScroll: true });
}

function parse(hash) {
  const [, name, params] = hash.match(/^#?\/?([^?]*)\??(.*)$/);
  const page = pages.has(name) ? name : pages.keys().next().value;
  return { ...Object.fromEntries(new URLSearchParams(params)), page };
}

function write() {
  if (location.hash !== href()) history.replaceState(null, "", href());
}
