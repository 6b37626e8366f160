// The page on which an enrolled mark is seen whole, and corrected.

import { call, complain, fetchPicture, onSubmit } from "./api.js";
import { BoxEditor, PLACING_EYES } from "./box-editor.js";
import { detailRows } from "./details.js";
import { $, $$ } from "./dom.js";

const mark = JSON.parse($("#mark").dataset.mark);
const form = $("#correction");
const route = `/api/marks/${mark.id}`;
const inCase = new URLSearchParams({ case: mark.case });
const picture = { box: mark.box, eyes: mark.face && mark.eyes.length ? mark.eyes : null };

function changed() {
  $("#status").textContent = editor.placingEyes ? PLACING_EYES : "The correction is not saved yet.";
}

const editor = new BoxEditor(form && changed);
for (const part of $$("[data-face]")) part.hidden = !mark.face;
fetchPicture(`${route}/picture?${inCase}`).then(
  (fetched) => editor.show(Object.assign(picture, fetched)),
  complain,
);

if (form) {
  const [before, readDetails] = detailRows();
  const sketchType = form.elements.sketch_type;
  if (sketchType) sketchType.value = mark.sketchType ?? "";
  onSubmit(form, async () => {
    const emptied = Object.fromEntries(Object.keys(before).map((name) => [name, ""]));
    const details = Object.entries({ ...emptied, ...readDetails() }).filter(
      ([name, value]) => value !== before[name],
    );
    const change = {};
    if (`${picture.box}` !== `${mark.box}`) change.box = picture.box;
    if (picture.eyes && `${picture.eyes}` !== `${mark.eyes}`) change.eyes = picture.eyes;
    if (sketchType?.value && sketchType.value !== mark.sketchType) change.sketch_type = sketchType.value;
    if (details.length) change.details = Object.fromEntries(details);
    await call("PATCH", `${route}?${inCase}`, change);
    location.reload();
  });
}
