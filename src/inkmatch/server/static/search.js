// The page on which a query is put together.

import { call, clearComplaints, complain, filled, onSubmit, request } from "./api.js";
import { BoxEditor, PLACING_EYES } from "./box-editor.js";
import { $, $$, addRow, counted, element } from "./dom.js";
import { onFiles, tooLarge } from "./files.js";
import { QueryPicture } from "./query.js";
import { sketchpad } from "./sketchpad.js";

const MOST_FILES = 100;

const form = $("#search");
const { kind, among, sketch_type: sketchType } = form.elements;
const limit = Number(form.dataset.limit);
const editor = new BoxEditor(draw);
const pictures = [];
let current;
let kindChosen = false;
let queue = Promise.resolve();

/** Work on the pictures runs in the order in which it was asked for. */
function inTurn(doing, work) {
  queue = queue.then(async () => {
    $("#status").textContent = doing;
    await work().catch(complain);
    draw();
  });
}

function add(file) {
  inTurn(`Looking for marks in ${file.name}…`, async () => {
    const fault = tooLarge(file.size, limit);
    if (fault) throw new Error(`${file.name}: the file is ${fault}.`);
    const found = await QueryPicture.from(file);
    const kinds = new Set(found.flatMap((each) => each.detections.map((mark) => mark.kind)));
    if (!kindChosen && !pictures.length) {
      kind.value = kinds.has("face-sketch") && !kinds.has("tattoo") ? "face-sketch" : "tattoo";
    }
    // A file's pages or frames may show different marks, so only its best is used unasked.
    const score = (picture) => picture.marks(kind.value)[0]?.score ?? 0;
    current = found.reduce((best, each) => (score(each) > score(best) ? each : best));
    for (const picture of found) {
      picture.used = picture === current;
      picture.suggest(kind.value);
    }
    pictures.push(...found);
  });
}

/** Takes up a saved search, to change it and search again. */
async function reopen(id) {
  const saved = await call("GET", `/api/searches/${id}`);
  const { result } = saved;
  [kind.value, among.value, kindChosen] = [result.kind, result.among, true];
  form.elements.case.value = saved.case;
  form.elements.strict.checked = result.strict;
  sketchType.value = result.marks[0].detection.sketch_type ?? "";
  result.filters.forEach(addFilter);
  for (const [view, { name }] of saved.files.entries()) {
    const content = await request("GET", `/api/searches/${id}/files/${view}`);
    const file = new File([await content.blob()], name ?? "query");
    const marks = result.marks.filter((mark) => mark.view === view);
    for (const together of Map.groupBy(marks, ({ page, time }) => `${page} ${time}`).values()) {
      const [{ page, time, detection }, another] = together;
      [current] = await QueryPicture.from(file, { page, time });
      if (!another && detection.origin !== "guessed") {
        current.box = detection.box;
        current.eyes = detection.landmarks.length ? detection.landmarks.slice(0, 2) : null;
      }
      pictures.push(current);
    }
  }
}

function addFilter(filter) {
  const [field, operator, value] = addRow($("#filters"), $("#filter"), $("#add-filter"));
  if (filter) {
    if (![...field.options].some((option) => option.value === filter.field)) {
      field.add(new Option(filter.field));
    }
    [field.value, operator.value, value.value] = [filter.field, filter.operator, filter.value];
  }
  return field;
}

/** Replaces a list of controls, and leaves the focus at its place among them. */
function refill(list, children) {
  const place = $$("button, input", list).indexOf(document.activeElement);
  list.replaceChildren(...children);
  $$("button, input", list)[place]?.focus();
}

function choice(content, pressed, choose, ariaLabel = null) {
  const onclick = () => draw(choose());
  return element("button", { ariaPressed: String(pressed), ariaLabel, onclick }, content);
}

function tile(picture) {
  const { name, source, used } = picture;
  const image = element("img", { className: "crop", src: source, alt: "" });
  const onchange = (event) => draw((picture.used = event.target.checked));
  const box = element("input", { type: "checkbox", checked: used, ariaLabel: `Use ${name}`, onchange });
  return element(
    "li",
    { title: name },
    choice(image, picture === current, () => (current = picture), name),
    ...(pictures.length > 1 || !used ? [element("label", { className: "inline" }, box, "Use")] : []),
  );
}

function advice(marks) {
  if (editor.placingEyes) return PLACING_EYES;
  if (!current.used) return "This picture is not part of the search until you tick Use.";
  if (kind.value === "tattoo-sketch") return "The whole drawing is searched, unless you drag a box.";
  if (marks.length > 1) return `Found ${counted(marks.length, "mark")}. Pick one, or drag a box.`;
  if (marks.length) return "Found a mark. Drag a box, or its corners, to search with another part.";
  if (current.box) return "Your box is searched.";
  return "No mark was detected. Drag a box around it, or search with a best guess.";
}

function draw() {
  for (const part of $$("[data-face]")) part.hidden = kind.value !== "face-sketch";
  $("#strict").hidden = !$("#filters").children.length;
  $("#empty").hidden = Boolean(current);
  $("#editor").hidden = !current;
  const used = pictures.filter((picture) => picture.used).length;
  $("#go").textContent = used > 1 ? `Search with ${used} pictures` : "Search";
  if (!current) {
    $("#status").textContent = "";
    return;
  }
  const marks = current.marks(kind.value);
  const boxes = [
    ...marks.map(({ name, box }) => [name, box]),
    ...(marks.length > 1 ? [["All marks", null]] : []),
    ["Whole picture", [0, 0, ...current.size]],
  ];
  const pick = ([name, box]) => choice(name, `${box}` === `${current.box}`, () => (current.box = box));
  refill($("#marks"), boxes.map(pick));
  refill($("#strip"), pictures.map(tile));
  $("#mirror").ariaPressed = String(current.mirror);
  const clip = current.time !== null;
  $("#seek").hidden = !clip && !current.paged;
  $("#seek span").textContent = clip ? "Another frame, at second" : "Another page";
  Object.assign($("#seek input"), clip ? { min: 0, step: "any" } : { min: 1, step: 1 });
  editor.show(current, marks);
  $("#status").textContent = advice(marks);
}

onFiles((given) => {
  clearComplaints();
  if (given.length <= MOST_FILES) given.forEach(({ file }) => add(file));
  else complain(new Error(`A query takes up to ${MOST_FILES} pictures of one mark.`));
});

let drawn;
const openSketchpad = sketchpad((file) => {
  // The pad keeps its strokes, so this sketch is a later state of the last one.
  const earlier = pictures.findIndex((picture) => picture.file === drawn);
  if (earlier >= 0) pictures.splice(earlier, 1);
  drawn = file;
  if (kind.value === "tattoo") kind.value = "tattoo-sketch";
  kindChosen = true;
  add(file);
});
for (const button of $$("[data-draw]")) button.onclick = openSketchpad;
for (const button of $$("[data-choose]")) button.onclick = () => $("#files").click();

function reframe(doing, change) {
  const picture = current;
  inTurn(doing, async () => {
    await change(picture);
    picture.suggest(kind.value);
  });
}
for (const button of $$("[data-turn]")) {
  const degrees = Number(button.dataset.turn);
  button.onclick = () => reframe("Rotating…", (picture) => picture.rotate(degrees));
}
$("#mirror").onclick = () => reframe("Mirroring…", (picture) => picture.flip());

$("#remove").onclick = () => {
  const place = pictures.indexOf(current);
  pictures.splice(place, 1);
  current = pictures[place] ?? pictures.at(-1);
  draw();
  if (!current) $("#empty button").focus();
};

onSubmit($("#seek"), () => {
  const { file, time } = current;
  const typed = $("#seek input").valueAsNumber;
  inTurn("Looking for marks…", async () => {
    [current] = await QueryPicture.from(file, time === null ? { page: typed - 1 } : { time: typed });
    current.paged = true;
    current.suggest(kind.value);
    pictures.push(current);
  });
});

$("#add-filter").onclick = () => addFilter().focus();

form.onchange = ({ target }) => {
  if (target.name === "kind") {
    kindChosen = true;
    for (const picture of pictures) picture.suggest(kind.value);
  }
  draw();
};

onSubmit(form, async () => {
  await queue;
  const used = pictures.filter((picture) => picture.used);
  if (!used.length) {
    throw new Error(pictures.length ? "Tick Use under a picture." : "Add a picture to search with.");
  }
  const files = [...new Set(used.map((picture) => picture.file))];
  const fault = tooLarge(files.reduce((sum, file) => sum + file.size, 0), limit);
  if (fault) throw new Error(`Together the files are ${fault}.`);
  const data = filled(form);
  if (kind.value !== "face-sketch") ["among", "sketch_type"].forEach((name) => data.delete(name));
  for (const file of files) data.append("files", file);
  for (const picture of used) {
    data.append("view", JSON.stringify(picture.view(files.indexOf(picture.file), kind.value)));
  }
  for (const row of $("#filters").children) {
    data.append("filter", $$("select, input", row).map((part) => part.value).join(""));
  }
  $("#go").textContent = "Searching…";
  const saved = await call("POST", "/api/searches", data).finally(draw);
  location.assign(`/searches/${saved.id}`);
});

draw();
const earlier = Number(new URLSearchParams(location.search).get("from"));
if (earlier) inTurn("Opening the query…", () => reopen(earlier));
