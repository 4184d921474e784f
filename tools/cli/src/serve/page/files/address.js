// The address says all that the page shows. Each control only changes it, and the page follows.

const PLACES = ["library", "table", "panel"];
const SETTINGS = [...PLACES, "symbol", "from", "to", "as_of", "column", "where", "plot", "period", "of", "page", "since", "changes_page"];
// These choose the picture alone.
export const PICTURE = ["plot", "period", "of"];

export let address = new URLSearchParams(location.search);
let follower;
// What wrote the last entry of the browser's history, where it may write over it.
let lastWriter = null;

export function follow(draw) {
  follower = draw;
  addEventListener("popstate", () => {
    address = new URLSearchParams(location.search);
    lastWriter = null;
    draw();
  });
}

export const placeKind = (view = address) => PLACES.find((kind) => view.has(kind));

export const without = (names, view = address) => new URLSearchParams([...view].filter(([name]) => !names.includes(name)));

// An address with some settings changed. A list gives a setting several times, and null takes it out.
export function changed(changes, view = address) {
  const valuesOf = (name) => (name in changes ? [changes[name] ?? []].flat() : view.getAll(name));
  return new URLSearchParams(SETTINGS.flatMap((name) => valuesOf(name).map((value) => [name, value])));
}

// The same for a change to which rows there are, which lets go of the page and the clicked row.
export const narrowed = (changes) => changed({ page: null, period: null, of: null, ...changes });

// Where one of the server's links leads. Within a library the range stays, and everywhere the as_of does.
export function leadsTo(link) {
  const target = new URLSearchParams(link);
  const kind = placeKind(target);
  if (target.has("period")) return changed({ plot: null, period: target.get("period"), of: target.getAll("of") });
  if (kind && target.get(kind) === address.get(kind)) return narrowed({ symbol: target.getAll("symbol") });
  return changed({ as_of: address.get("as_of") }, target);
}

// Shows a view without writing it down, as while the slider is dragged.
export function preview(next) {
  address = next;
  follower();
}

// Writes the view into the browser's history. Changes in a row by one named writer make one entry.
export function record(writer = null) {
  if (`${address}` === `${new URLSearchParams(location.search)}`) return;
  history[writer && writer === lastWriter ? "replaceState" : "pushState"](null, "", `?${address}`);
  lastWriter = writer;
}

export function go(next, writer = null) {
  preview(next);
  record(writer);
}

// Writes down what the server chose, so that a link keeps showing it.
export function settle(changes) {
  address = changed(changes);
  history.replaceState(null, "", `?${address}`);
}

// Makes an anchor lead to an address without loading the page again. `target` gives that when it is needed.
export function link(anchor, target) {
  anchor.href = `?${target()}`;
  anchor.onpointerenter = anchor.onfocus = () => { anchor.href = `?${target()}`; };
  anchor.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(target());
  };
  return anchor;
}

// The view's name, choices, range and as_of, in words.
export function described() {
  const kind = placeKind();
  const symbol = kind === "library" ? address.get("symbol") : null;
  const labelled = (name, label) => (address.has(name) ? `${label} ${address.get(name)}` : null);
  return {
    name: kind ? [address.get(kind), symbol].filter((part) => part !== null).join(" / ") : "Status",
    subject: symbol ?? address.get(kind),
    choice: [...address.getAll("column"), ...address.getAll("where")].join(", "),
    range: [labelled("from", "from"), labelled("to", "to")].filter(Boolean).join(" "),
    asOf: labelled("as_of", "as of"),
  };
}
