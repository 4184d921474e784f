// The fields that choose what of a symbol, a table or a panel is shown.

import { address, changed, go, narrowed, placeKind } from "./address.js";
import { $, element, refill, setOptions } from "./dom.js";

const TYPED = { "as-of": "as_of", from: "from", to: "to" };
const PICTURES = { values: "Values", triangle: "Revision triangle", coverage: "Coverage" };

// What the address alone decides. It is set at once, and so agrees with it whatever the server says.
export function drawTyped() {
  for (const [id, name] of Object.entries(TYPED)) $(id).value = address.get(name) ?? "";
  for (const field of document.querySelectorAll(".ranged")) field.hidden = placeKind() === "table";
  $("latest").disabled = !address.has("as_of");
  $("picture").value = address.get("plot") ?? "values";
}

// After a failure the address's own choices stay, so that one which caused it can be taken back.
export function drawAskedChoices() {
  const filter = (setting) => ({ name: setting.split("=")[0], chosen: setting.replace(/^[^=]*=?/, ""), values: [], has_more: true });
  drawChoices({ columns: [], column: null, plots: [], filters: address.getAll("where").map(filter), symbols: address.getAll("symbol") });
}

// What depends on the view too.
export function drawChoices({ columns, column, plots, filters, symbols }) {
  const isPanel = placeKind() === "panel";
  $("column-field").hidden = column === null;
  $("column-label").textContent = isPanel ? "Variable" : "Plot";
  setOptions($("column"), columns.map((name) => [name, name]), column ?? "");
  $("picture-field").hidden = plots.length < 2;
  setOptions($("picture"), plots.map((name) => [name, PICTURES[name]]), address.get("plot") ?? "values");
  refill($("filters"), filters.map((filter, at) => filterField(filter, `filter-${at}`, isPanel)));
  $("chosen").hidden = !isPanel || !symbols.length;
  const hint = element("small", {}, "Click symbols in the list to add them.");
  refill($("chosen"), isPanel ? [...symbols.map((symbol, at) => chip(symbol, `chosen-${at}`, symbols)), hint] : []);
}

function chip(symbol, id, symbols) {
  const onclick = () => go(narrowed({ symbol: symbols.filter((other) => other !== symbol) }));
  return element("button", { id, onclick, ariaLabel: `Take out ${symbol}`, disabled: symbols.length === 1 }, `${symbol} \u00d7`);
}

// A key may be left open, and a further axis may not. Where the values are too many to list, one is typed.
function filterField({ name, values, has_more, chosen }, id, needsOne) {
  const choose = (setting) => {
    const others = address.getAll("where").filter((other) => !other.startsWith(`${name}=`));
    go(narrowed({ where: setting ? [...others, setting] : others }));
  };
  if (has_more) {
    const input = element("input", { id, size: 14, placeholder: "all", value: chosen ?? "" });
    input.setAttribute("list", `${id}-values`);
    input.onchange = () => choose(input.value && `${name}=${input.value}`);
    const list = element("datalist", { id: `${id}-values` }, ...values.map((value) => new Option(value, value)));
    return element("label", {}, name, input, list);
  }
  const select = element("select", { id, onchange: () => choose(select.value) });
  const listed = chosen === null || values.includes(chosen) ? values : [...values, chosen];
  const pairs = listed.map((value) => [`${name}=${value}`, value]);
  setOptions(select, needsOne ? pairs : [["", "all"], ...pairs], chosen === null ? "" : `${name}=${chosen}`);
  return element("label", {}, name, select);
}

export function listenToChoices() {
  const typed = (id) => $(id).value.trim() || null;
  $("as-of").onchange = () => go(changed({ as_of: typed("as-of") }));
  $("latest").onclick = () => go(changed({ as_of: null }));
  for (const id of ["from", "to"]) $(id).onchange = () => go(narrowed({ [id]: typed(id) }));
  $("column").onchange = () => go(changed({ column: $("column").value }));
  $("picture").onchange = () => go(changed({ plot: $("picture").value === "values" ? null : $("picture").value, period: null, of: null }));
  $("all-periods").onclick = () => go(changed({ period: null, of: null }));
}
