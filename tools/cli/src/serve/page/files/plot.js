// The picture of a view, which the server draws for the width that it has here.

import { address, without } from "./address.js";
import { $, sentence } from "./dom.js";
import { Lane, ask } from "./server.js";

const lane = new Lane();
// What the picture that is shown, or on its way, is of.
let drawn = {};

const subject = () => `${without(["page"])}`;

function clear() {
  lane.stop();
  drawn = {};
  $("figure").classList.add("is-loading");
  $("no-plot").textContent = "";
}

// Takes the picture away at once if the address has left it behind.
export function expectPlot() {
  $("all-periods").hidden = !address.has("period");
  if (drawn.subject !== subject()) clear();
}

// It is drawn from the commit of the rows beside it.
export function drawPlot({ commit, plots }) {
  const wanted = { subject: subject(), mark: commit.mark, width: $("figure").clientWidth };
  if (!plots.length || JSON.stringify(wanted) === JSON.stringify(drawn)) return;
  clear();
  drawn = wanted;
  lane.run(async (signal) => {
    const { svg, reason } = await ask("plot", [...address, ["commit", commit.number], ["width", wanted.width]], signal);
    if (svg) await load(svg);
    if (!signal.aborted) finish(svg ? "" : sentence(reason));
  }, () => {
    drawn = {};
    finish("The picture could not be loaded.");
  });
}

// As an image, nothing in it can act on the page.
function load(svg) {
  URL.revokeObjectURL($("plot").src);
  $("plot").src = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  return $("plot").decode();
}

function finish(whyNone) {
  $("plot").hidden = Boolean(whyNone);
  $("no-plot").textContent = whyNone;
  $("figure").classList.remove("is-loading");
}
