// The lists beside the view: the store's places, and the symbols of one or those that a search finds.

import { address, go, leadsTo, link, narrowed, placeKind } from "./address.js";
import { $, count, element, refill, setOptions } from "./dom.js";
import { Lane, ask } from "./server.js";

const TYPING_PAUSE_MS = 150;
const lane = new Lane();
let places = [];
// The question that was asked last, with its commit, and the one that the lists answer.
let asked = null;
let listed = null;
// The commit of the view beside them.
let mark = null;

const placeSetting = () => [...address].filter(([name]) => name === placeKind());

// Asks again only if the answer may differ.
export function drawLists(viewMark, pause = 0) {
  mark = viewMark;
  markCurrent();
  const text = $("find").value.trim();
  // A search covers every library, and goes by the metadata that was known.
  const settings = text ? [...address].filter(([name]) => name === "panel" || name === "as_of") : placeSetting();
  const question = [...settings, ["find", text]];
  const key = JSON.stringify([question, mark, !placeKind()]);
  if (key === asked) return;
  asked = key;
  lane.run(async (signal) => {
    await new Promise((resume) => setTimeout(resume, pause));
    fill(await ask("find", question, signal), text, `${question}`);
  }, () => { asked = null; });
}

function fill(found, text, question) {
  places = found.places;
  refill($("found"), found.entries.map((entry, at) => element("li", {}, anchor(entry, `found-${at}`))));
  const shown = found.entries.length;
  const extent = shown < found.total ? `The first ${shown} of ${count(found.total)}; type to find others.` : text && !shown ? "Nothing is found." : "";
  // The first screen keeps the as_of, and has no field that shows it.
  const moment = text && !placeKind() && address.has("as_of") ? ` Metadata counts as of ${address.get("as_of")}.` : "";
  $("found-count").textContent = extent + moment;
  markCurrent();
  if (listed === question) return;
  // A new list starts at the open symbol, and one that is only brought up to date stays where it is.
  listed = question;
  const current = !text && $("found").querySelector("[aria-current=true]");
  $("found").scrollTop = current ? current.offsetTop - $("found").offsetTop - $("found").clientHeight / 2 : 0;
}

function anchor({ name, detail, link: settings }, id) {
  const target = new URLSearchParams(settings);
  const isOfPanel = target.has("panel") && target.has("symbol");
  const node = element("a", { id }, element("span", {}, name), element("small", {}, detail));
  node.dataset.link = target;
  return link(node, () => (isOfPanel ? toggled(name) : leadsTo(settings)));
}

const chosenSymbols = () => address.getAll("symbol");

// A click on a panel's symbol adds it, or takes it out.
function toggled(symbol) {
  const others = chosenSymbols().filter((other) => other !== symbol);
  return narrowed({ symbol: others.length === chosenSymbols().length || !others.length ? [...others, symbol] : others });
}

export function markCurrent() {
  const kind = placeKind();
  const options = places.map((place) => [`${new URLSearchParams(place.link)}`, `${place.name} (${place.detail})`]);
  const open = `${new URLSearchParams(placeSetting())}`;
  const unlisted = kind && !options.some(([value]) => value === open) ? [[open, address.get(kind)]] : [];
  setOptions($("place"), [["", "Status and changes"], ...options, ...unlisted], open);
  for (const node of $("found").querySelectorAll("a")) {
    const target = new URLSearchParams(node.dataset.link);
    node.ariaCurrent = Boolean(kind) && target.get(kind) === address.get(kind) && chosenSymbols().includes(target.get("symbol"));
  }
}

export function listenToLists() {
  link($("home-link"), () => leadsTo([]));
  $("place").onchange = () => {
    $("find").value = "";
    go(leadsTo($("place").value));
  };
  $("find").oninput = () => drawLists(mark, TYPING_PAUSE_MS);
}
