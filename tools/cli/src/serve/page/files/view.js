// Puts the server's answer on the page: the first screen, or the view of a symbol, a table or a panel.

import { drawChoices } from "./choices.js";
import { $, count, element, setOptions } from "./dom.js";
import { drawHistory } from "./history.js";
import { drawSheet } from "./sheet.js";

const SINCE = [["1h", "in the last hour"], ["24h", "in the last day"], ["7d", "in the last week"], ["30d", "in the last 30 days"]];

export function drawHome({ commit, stale, status, since, changes }) {
  const { total } = status.paging;
  const health = stale ? `Stale: ${count(stale)} of ${count(total)} symbols, tables and panels.` : "Nothing is stale.";
  $("health").textContent = total ? `${health} This is commit ${count(commit.number)}.` : "The store is empty. Add to it with `vintagedb import`.";
  drawSheet($("status"), status, "page");
  setOptions($("since"), SINCE, since);
  drawSheet($("changes"), changes, "changes_page");
}

export function drawView(view) {
  const { history, sheet, notes, unit, metadata, plots } = view;
  drawHistory(history);
  drawChoices(view);
  $("unit").textContent = unit ?? "";
  $("view").classList.toggle("has-no-plot", !plots.length);
  $("figure").hidden = !plots.length;
  $("notes").replaceChildren(...notes.map((note) => element("p", {}, note)));
  $("key").hidden = !sheet.lines.some((line) => line.marks.length);
  drawSheet($("rows"), sheet, "page");
  $("metadata").replaceChildren(...metadata.flatMap(([key, value]) => [element("dt", {}, key), element("dd", {}, value)]));
}
