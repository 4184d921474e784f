// Making and finding the page's elements.

export const $ = (id) => document.getElementById(id);

// Names and cells only ever enter the page as text.
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const count = (number) => number.toLocaleString("en");

export const sentence = (text) => text.replace(/^./, (first) => first.toUpperCase()).replace(/[^.?]$/, "$&.");

// Fills a list from pairs of a value and its label. It always has the chosen value, so that it never shows another.
export function setOptions(select, pairs, chosen) {
  const all = pairs.some(([value]) => value === chosen) ? pairs : [...pairs, [chosen, chosen]];
  const held = [...select.options].map((option) => [option.value, option.textContent]);
  // Filling it anew would close it under the hand of whoever has it open.
  if (JSON.stringify(held) !== JSON.stringify(all)) select.replaceChildren(...all.map(([value, label]) => new Option(label, value)));
  select.value = chosen;
}

// Replaces a node's children. If one had the keyboard's focus, the new one with its id gets it.
export function refill(node, children) {
  const focused = node.contains(document.activeElement) && document.activeElement.id;
  node.replaceChildren(...children);
  if (focused) $(focused)?.focus({ preventScroll: true });
}
