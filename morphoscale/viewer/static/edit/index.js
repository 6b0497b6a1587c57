// Correcting a run: tools on the movie, the doubts to go through, and the list of corrections.

import { addPage, go, place } from "../address.js";
import { get } from "../api.js";
import { el } from "../dom.js";
import { onMovie } from "../movie/page.js";
import { onProgress } from "../run.js";
import { onCorrected } from "./changes.js";
import { correctionsPage } from "./list.js";
import { toolPanel } from "./panel.js";
import { reviewPage } from "./review.js";
import { reviewPanel } from "./reviewing.js";

addPage("review", reviewPage, "Review");
addPage("corrections", correctionsPage, "Corrections");

// In the top bar, since a notice would move the movie under the pointer.
const behind = el("span", { class: "tag warn behind", hidden: "" }, "The results lack your corrections: run morphoscale resume");
const showBehind = async () => void (behind.hidden = !(await get("edit/behind")));
document.querySelector("nav").after(behind);
onCorrected(showBehind);
onProgress(showBehind);
showBehind();

onMovie((movie) => {
  onCorrected(({ changes_cells, frame }) => {
    // The chosen cell may be no more.
    if (changes_cells && (frame == null || place().cell?.startsWith(`${frame}-`))) go({ cell: null });
    return movie.refresh();
  }, movie.signal);
  const [review, tools] = [reviewPanel(movie), toolPanel(movie)];
  movie.toolbar.append(el("div", { class: "edit-bar" }, tools.toggle, review.start, tools.hint));
  movie.panel.append(el("div", { class: "edit-panel" }, review.element, tools.element));
});
