// The slider over a view's vintages, its buttons, and the caption above it.

import { changed, go, preview, record } from "./address.js";
import { $, element } from "./dom.js";

let shown = { stops: [] };

export function drawHistory(history) {
  shown = history;
  const { caption, is_reconstructed, stops, reached, earlier, later } = history;
  const warning = element("b", { className: "reconstructed", title: "Its as_of is assumed" }, "reconstructed");
  $("caption").replaceChildren(caption, ...(is_reconstructed ? [" ", warning] : []));
  $("track").hidden = !stops.length;
  $("earlier").disabled = !earlier;
  $("later").disabled = !later;
  // Before the first stop the slider has a place of its own, so that a step from there reaches the first.
  const min = reached ? 0 : -1;
  Object.assign($("slider"), { min, max: stops.length - 1, value: reached - 1, ariaValueText: caption });
  const percent = (at) => (100 * (at - min) / (stops.length - 1 - min || 1)).toFixed(1);
  const lefts = new Set(stops.flatMap((stop, at) => (stop.is_reconstructed ? [percent(at)] : [])));
  $("ticks").replaceChildren(...[...lefts].map((left) => element("i", { style: `left: ${left}%` })));
}

// `loaded` waits for the view under way, and gives it unless it failed.
export function listenToHistory(loaded) {
  $("slider").oninput = () => {
    const stop = shown.stops[$("slider").value];
    if (stop) preview(changed({ as_of: stop.as_of }));
  };
  $("slider").onchange = () => record("slider");
  // Each of some quick clicks steps on from where the one before it arrived.
  let steps = Promise.resolve();
  for (const side of ["earlier", "later"]) {
    $(side).onclick = () => {
      steps = steps.then(loaded).then((view) => view?.history[side] && go(changed({ as_of: view.history[side] })));
    };
  }
}
