// Text only ever enters a page as text nodes. The content security policy refuses markup.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const counted = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const clamp = (value, least, most) => Math.min(most, Math.max(least, value));

/** The direction of each arrow key. */
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** Adds a copy of a template to a list. The row's own button takes it out again. */
export function addRow(list, template, adder) {
  const row = template.content.firstElementChild.cloneNode(true);
  const changed = () => list.dispatchEvent(new Event("change", { bubbles: true }));
  $("button", row).onclick = () => {
    row.remove();
    adder.focus();
    changed();
  };
  list.append(row);
  changed();
  return $$("input, select", row);
}

/** Asks before the page is left while `unsaved()` holds. */
export function guardLeaving(unsaved) {
  addEventListener("beforeunload", (event) => {
    if (unsaved()) event.preventDefault();
  });
}
