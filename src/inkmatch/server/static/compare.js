// The page on which a candidate is compared with the query, and decided on.

import { call, complain, fetchPicture, onSubmit } from "./api.js";
import { $, $$, counted, guardLeaving } from "./dom.js";
import { shortcuts } from "./shortcuts.js";
import { Viewer } from "./viewer.js";

const root = $("#viewer");
const { query, candidates, alignment } = JSON.parse(root.dataset.scene);
const viewer = new Viewer(root);
const tools = $("#tools").elements;
const buttons = $$("#pictures button");
let shown = 0;

function basis(aligned) {
  if (shown) return "Another picture of the subject, scaled to the query's box. It was not compared.";
  const points = counted(alignment.points.length, "corresponding point");
  if (!aligned) return "As enrolled, and scaled to the query's box.";
  if (alignment.basis === "boxes") return "Too few points correspond to align by them, so the boxes are aligned.";
  if (alignment.basis === "landmarks") return "Aligned by the eyes, the nose and the mouth.";
  return `Turned and scaled by ${points}. The program found them, and they can be wrong.`;
}

function draw() {
  const aligned = tools.aligned.checked && !shown;
  root.dataset.mode = tools.mode.value;
  root.style.setProperty("--mix", `${tools.mix.value}%`);
  $("#mix").hidden = tools.mode.value === "side";
  $$("[data-light]").forEach(({ elements: { brightness, contrast } }, side) => {
    $$("img", root)[side].style.filter = `brightness(${brightness.value}) contrast(${contrast.value})`;
  });
  const { box, matrix, picture } = candidates[shown];
  viewer.set(1, { box, picture, matrix: new DOMMatrix(aligned ? alignment.matrix : matrix) });
  viewer.points = tools.points.checked && !shown ? alignment.points : [];
  const mirrored = aligned && alignment.mirrored ? ", shown mirrored" : "";
  $$(".caption", root)[1].textContent = shown ? "Another picture" : `Candidate${mirrored}`;
  if ($("#basis").textContent !== basis(aligned)) $("#basis").textContent = basis(aligned);
  buttons.forEach((button, i) => (button.ariaPressed = String(i === shown)));
}

async function show(number) {
  shown = (number + candidates.length) % candidates.length;
  const candidate = candidates[shown];
  draw();
  candidate.picture ??= await fetchPicture(candidate.address).catch(complain);
  draw();
}

$("#tools").oninput = draw;
$("#tools").onsubmit = (event) => event.preventDefault();
$("#zoom-in").onclick = () => viewer.zoom(1.4);
$("#zoom-out").onclick = () => viewer.zoom(1 / 1.4);
$("#fit").onclick = () => viewer.fitMark();
$("#whole").onclick = () => viewer.fitPictures();
$("#reset").onclick = () => {
  for (const slider of $$("[data-light] input")) slider.value = slider.defaultValue;
  draw();
};
buttons.forEach((button, i) => (button.onclick = () => show(i)));
shortcuts({ ",": () => show(shown - 1), ".": () => show(shown + 1) });

const form = $("#decision");
const decision = () => Object.fromEntries(new FormData(form));
let saved = JSON.stringify(decision());
const unsaved = () => JSON.stringify(decision()) !== saved;
guardLeaving(unsaved);
form.oninput = () => ($("#saved").textContent = unsaved() ? "Not saved" : "");

onSubmit(form, async ({ submitter }) => {
  const taken = decision();
  // Saving it again would replace a blind decision with a later one.
  if (unsaved()) await call("PUT", form.dataset.route, taken);
  saved = JSON.stringify(taken);
  $("#saved").textContent = "Saved";
  if (submitter.name === "onward") ($("[rel=next]") ?? $("#grid")).click();
});

addEventListener("keydown", (event) => {
  if (event.key === "Escape") root.focus();
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    form.requestSubmit(form.elements.onward);
  }
});

viewer.set(0, { box: query.box });
viewer.fitMark();
show(0);
fetchPicture(query.address).then((picture) => viewer.set(0, { picture }), complain);
