// Enrolment by upload, a few files a request, so that progress shows and little is ever lost.

import { call, filled, onSubmit } from "./api.js";
import { detailRows } from "./details.js";
import { $, $$, counted, element, guardLeaving } from "./dom.js";
import { onFiles, tooLarge } from "./files.js";

const BATCH_FILES = 8;
const BATCH_BYTES = 32 << 20;
const OUTCOMES = { failed: "Failed", erased: "Skipped", enrolled: "Enrolled", unchanged: "Unchanged" };

const form = $("#enrol");
const { naming, subject, kind, sketch_type: sketchType } = form.elements;
const limit = Number(form.dataset.limit);
const [, readDetails] = detailRows();
let waiting = [];
let running = false;

function draw() {
  $("#waiting").textContent = waiting.length ? `${counted(waiting.length, "file")} waiting` : "";
  $("#clear").hidden = !waiting.length || running;
  $("#stop").hidden = !running;
  $("#subject").hidden = subject.disabled = naming.value !== "one";
  $("#sketch-type").hidden = sketchType.disabled = kind.value !== "face-sketch";
}

/** Under "a folder for each subject": the person's folder, inside the one given or else that one. */
function ownersOf(files) {
  const split = files.map(({ path }) => path.split("/"));
  const lone = new Set(split.map(([top]) => top)).size === 1;
  const depth = lone && split.some((parts) => parts.length > 2) ? 1 : 0;
  return split.map((parts) => (parts.length > depth + 1 ? parts[depth] : null));
}

function nextBatch(queue) {
  let bytes = 0;
  const fits = ({ file }, i) =>
    !i || (i < BATCH_FILES && !tooLarge(bytes + file.size, Math.min(limit, BATCH_BYTES)));
  const batch = [];
  while (batch.length < queue.length && fits(queue[batch.length], batch.length)) {
    bytes += queue[batch.length].file.size;
    batch.push(queue[batch.length]);
  }
  return batch;
}

class Run {
  counts = { enrolled: 0, unchanged: 0, erased: 0, failed: 0 };
  guessed = 0;
  done = 0;
  noted = new Set();

  constructor(total) {
    this.total = total;
    $("#run").hidden = false;
    $("#failures").hidden = true;
    for (const list of [$("#failures tbody"), $("#notes")]) list.replaceChildren();
    this.tell("Enrolling");
  }

  add({ source, status, message, guessed }) {
    this.done += 1;
    this.counts[status] += 1;
    this.guessed += Boolean(guessed);
    if (!message) return;
    const cells = [source, OUTCOMES[status], message].map((text) => element("td", {}, text));
    $("#failures tbody").append(element("tr", {}, ...cells));
    $("#failures").hidden = false;
  }

  note(text, href) {
    if (this.noted.has(text)) return;
    this.noted.add(text);
    $("#notes").append(element("li", {}, href ? element("a", { href }, text) : text));
  }

  tell(doing) {
    const { enrolled, unchanged, erased, failed } = this.counts;
    $("#doing").textContent = `${doing}: ${this.done.toLocaleString("en")} of ${counted(this.total, "file")}`;
    Object.assign($("progress"), { max: this.total, value: this.done });
    $("#tally").textContent = [
      `${enrolled} enrolled, ${unchanged} already there, ${failed} failed.`,
      erased ? `${erased} skipped, because they had been erased.` : "",
      this.guessed ? `No mark was detected in ${counted(this.guessed, "image")}, so the box is a guess.` : "",
    ].join(" ");
  }
}

async function send(batch, settings, run) {
  const data = new FormData();
  for (const [name, value] of settings) data.append(name, value);
  for (const { file, path, owner, byFolder } of batch) {
    // A file that has gone since it was chosen would fail the whole request.
    const readable = await file.slice(0, 1).arrayBuffer().catch(() => null);
    const large = tooLarge(file.size, limit);
    const fault =
      (!readable && "the file cannot be read") ||
      (large && `the file is ${large}`) ||
      (byFolder && !owner && "it lies in no person's folder");
    if (fault) {
      run.add({ source: path, status: "failed", message: fault });
      continue;
    }
    data.append("files", file, path);
    if (byFolder) data.append("subject", owner);
  }
  if (!data.has("files")) return;
  const { report, outcomes } = await call("POST", "/api/enrolments", data);
  for (const outcome of outcomes) run.add(outcome);
  for (const note of report.notes) run.note(note);
  for (const id of report.flagged) {
    const href = JSON.parse(form.dataset.examiner) && `/searches/${id}`;
    run.note(`The kept query of search ${id} now has a strong candidate.`, href);
  }
}

onSubmit(form, async () => {
  if (!waiting.length) throw new Error("Add files to enrol.");
  const settings = filled(form);
  settings.delete("naming");
  settings.append("details", JSON.stringify(readDetails()));
  const queue = waiting.map((each) => ({ ...each, byFolder: naming.value === "folder" }));
  const run = new Run(queue.length);
  running = true;
  try {
    while (running && queue.length) {
      draw();
      const batch = nextBatch(queue);
      // If a request fails, its files go on waiting. Sending one twice changes nothing.
      await send(batch, settings, run);
      for (const list of [queue, waiting]) list.splice(0, batch.length);
      run.tell("Enrolling");
    }
  } finally {
    running = false;
    run.tell(queue.length ? "Stopped" : "Done");
    draw();
  }
});

onFiles((given) => {
  const owners = ownersOf(given);
  waiting = waiting.concat(given.map((each, i) => ({ ...each, owner: owners[i] })));
  draw();
});
for (const button of $$("[data-opens]")) button.onclick = () => $(`#${button.dataset.opens}`).click();
$("#clear").onclick = () => draw((waiting = []));
$("#stop").onclick = () => (running = false);
form.onchange = draw;
guardLeaving(() => running);
draw();
