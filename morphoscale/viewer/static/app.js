// Each of these adds a page. The first is where the viewer opens.
import "./plate/page.js";
import "./movie/page.js";
import "./plot/page.js";
import "./edit/index.js";

import { href, start } from "./address.js";
import { busy, say } from "./api.js";
import { follow } from "./run.js";

document.getElementById("copy").addEventListener("click", async () => {
  await navigator.clipboard.writeText(new URL(href(), location));
  say("Copied. Whoever has this address and can reach this machine's port can use the viewer.");
});

busy(follow().then(start));
