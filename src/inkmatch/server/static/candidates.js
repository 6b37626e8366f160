// Arrow keys move through the grid of candidates.

import { $, $$, ARROWS } from "./dom.js";

addEventListener("keydown", (event) => {
  const card = event.target.closest(".card");
  if (!card || !(event.key in ARROWS) || event.altKey || event.metaKey) return;
  event.preventDefault();
  const cards = $$(".card", card.parentElement);
  const columns = getComputedStyle(card.parentElement).gridTemplateColumns.split(" ").length;
  const [across, down] = ARROWS[event.key];
  const step = across + down * columns;
  let place = cards.indexOf(card) + step;
  while (cards[place] && !$("a", cards[place])) place += step; // An erased one has no link.
  if (cards[place]) $("a", cards[place]).focus();
});

const last = document.getElementById(location.hash.slice(1));
if (last) $("a", last)?.focus();
