// Correcting a run: tools on the movie, the doubts to go through, and the list of corrections.

import { addPage } from "../address.js";
import { el } from "../dom.js";
import { onMovie } from "../movie/page.js";
import { onCorrected } from "./changes.js";
import { correctionsPage } from "./list.js";
import { toolPanel } from "./panel.js";
import { reviewPage } from "./review.js";
import { reviewPanel } from "./reviewing.js";

addPage("review", reviewPage, "Review");
addPage("corrections", correctionsPage, "Corrections");

onMovie((movie) => {
  onCorrected(() => movie.refresh(), movie.signal);
  const [review, tools] = [reviewPanel(movie), toolPanel(movie)];
  movie.toolbar.append(el("div", { class: "edit-bar" }, tools.toggle, review.start, tools.hint));
  movie.panel.append(el("div", { class: "edit-panel" }, review.element, tools.element));
});
