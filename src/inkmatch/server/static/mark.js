// The page on which an enrolled mark is seen whole, and corrected.

import { call, complain, fetchPicture, onSubmit } from "./api.js";
import { BoxEditor, PLACING_EYES } from "./box-editor.js";
import { detailRows } from "./details.js";
import { $, $$ } from "./dom.js";

const mark = JSON.parse($("#mark").dataset.mark);
const form = $("#correction");
const route = `/api/marks/${mark.id}`;
const inCase = new URLSearchParams({ case: mark.case });
const face = mark.kind !== "tattoo";
const picture = { box: mark.box, eyes: face && mark.eyes.length ? mark.eyes : null };

function changed() {
  $("#status").textContent = editor.placingEyes ? PLACING_EYES : "The correction is not saved yet.";
}

const editor = new BoxEditor(form && changed);
for (const part of $$("[data-face]")) part.hidden = !face;
fetchPicture(`${route}/picture?${inCase}`).then(
  (fetched) => editor.show(Object.assign(picture, fetched)),
  complain,
);

if (form) {
  const [before, readDetails] = detailRows();
  const { kind, sketch_type: sketchType } = form.elements;
  const sketch = () => kind?.value === "face-sketch";
  if (face) {
    [kind.value, sketchType.value] = [mark.kind, mark.sketchType ?? ""];
    form.onchange = () => ($("#sketch-type").hidden = !sketch());
    form.onchange();
  }
  onSubmit(form, async () => {
    const emptied = Object.fromEntries(Object.keys(before).map((name) => [name, ""]));
    const details = Object.entries({ ...emptied, ...readDetails() }).filter(
      ([name, value]) => value !== before[name],
    );
    const change = {};
    if (`${picture.box}` !== `${mark.box}`) change.box = picture.box;
    if (picture.eyes && `${picture.eyes}` !== `${mark.eyes}`) change.eyes = picture.eyes;
    if (face && kind.value !== mark.kind) change.kind = kind.value;
    if (sketch() && sketchType.value !== mark.sketchType) change.sketch_type = sketchType.value || null;
    if (details.length) change.details = Object.fromEntries(details);
    await call("PATCH", `${route}?${inCase}`, change);
    location.reload();
  });
}
