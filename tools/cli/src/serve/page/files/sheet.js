// A page of a table, with the buttons that lead to its other pages.

import { address, changed, go, leadsTo, link } from "./address.js";
import { count, element, refill } from "./dom.js";

// The width of a cell in style.css. A longer text is shown whole when it is pointed at.
const CELL_LETTERS = 40;

// `setting` is the one of the address that holds this table's page.
export function drawSheet(node, { headings, lines, paging }, setting) {
  const classOf = (at) => (headings[at].is_number ? "number" : "");
  const head = element("tr", {}, ...headings.map(({ name }, at) => element("th", { className: classOf(at) }, name)));
  const rows = lines.map((line, row) => {
    const cells = line.cells.map((text, at) => cell(text, line.before[at], classOf(at)));
    if (line.link.length) cells[0].replaceChildren(anchor(line, `${node.id}-${row}`));
    return element("tr", { className: line.marks.join(" ") }, ...cells);
  });
  const table = element("table", { hidden: !lines.length }, element("thead", {}, head), element("tbody", {}, ...rows));
  const scroll = element("div", { className: "scroll", id: `${node.id}-scroll`, tabIndex: lines.length ? 0 : -1 }, table);
  // Stepping through the vintages keeps the rows that are looked at in sight.
  const part = `${changed({ as_of: null, plot: null, period: null, of: null })}`;
  const { scrollTop, scrollLeft } = (node.dataset.part === part && node.firstChild) || scroll;
  node.dataset.part = part;
  refill(node, [scroll, pager(node.id, paging, setting)]);
  scroll.scrollTo(scrollLeft, scrollTop);
}

function cell(text, before, className) {
  const node = element("td", { className }, text ?? element("span", { className: "null" }, "null"));
  if (text?.length > CELL_LETTERS) node.title = text;
  if (before !== undefined) node.append(" ", element("s", { title: "Before this vintage" }, before ?? "null"));
  return node;
}

function anchor(line, id) {
  const node = link(element("a", { id }, line.cells[0]), () => leadsTo(line.link));
  node.dataset.link = new URLSearchParams(line.link);
  return node;
}

// Marks the row whose revisions are plotted.
export function markPeriod(node) {
  const clicked = `${new URLSearchParams([...address].filter(([name]) => name === "period" || name === "of"))}`;
  for (const anchor of node.querySelectorAll("a")) anchor.ariaCurrent = anchor.dataset.link === clicked;
}

function pager(id, { total, page, pages, rows }, setting) {
  const words = pages > 1 ? `Rows ${count(rows.start + 1)} to ${count(rows.end)} of ${count(total)}` : `${count(total)} ${total === 1 ? "row" : "rows"}`;
  const button = (name, sign, target) => element("button", {
    id: `${id}-${name}`,
    ariaLabel: `The ${name} page`,
    disabled: target === page || target < 1 || target > pages,
    onclick: () => go(changed({ [setting]: target > 1 ? target : null })),
  }, sign);
  const buttons = [button("first", "\u00ab", 1), button("previous", "\u2039", page - 1), button("next", "\u203a", page + 1), button("last", "\u00bb", pages)];
  return element("div", { className: "pager" }, element("span", {}, words), ...(pages > 1 ? buttons : []));
}
