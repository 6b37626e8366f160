// Rows of a field and its value.

import { $, $$, addRow } from "./dom.js";

/** Shows the page's details. Returns them, and a function that reads the rows as they stand. */
export function detailRows() {
  const list = $("#details");
  const add = () => addRow(list, $("#detail"), $("#add-detail"));
  const first = JSON.parse(list.dataset.rows);
  for (const detail of Object.entries(first)) add().forEach((input, i) => (input.value = detail[i]));
  $("#add-detail").onclick = () => add()[0].focus();
  const pair = (row) => $$("input", row).map((input) => input.value.trim());
  return [first, () => Object.fromEntries([...list.children].map(pair))];
}
