// Files as people hand them over: dropped, pasted or chosen, alone or in folders.

import { complain } from "./api.js";
import { $$ } from "./dom.js";

// What file managers leave in folders.
const STRAY = /\/(\.|__MACOSX\/|thumbs\.db$|desktop\.ini$)/i;

async function* walk(entry) {
  if (entry.isFile) {
    const file = await new Promise(entry.file.bind(entry));
    yield { file, path: entry.fullPath.slice(1) };
    return;
  }
  const reader = entry.createReader();
  const next = () => new Promise(reader.readEntries.bind(reader));
  for (let some = await next(); some.length; some = await next()) {
    for (const inner of some) yield* walk(inner);
  }
}

const named = (file) => ({ file, path: file.webkitRelativePath || file.name });

async function dropped(transfer) {
  // A transfer can be read only before the first await.
  const items = [...transfer.items]
    .filter((item) => item.kind === "file")
    .map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const found = [];
  for (const [entry, file] of items) {
    if (entry?.isDirectory) for await (const each of walk(entry)) found.push(each);
    else found.push(named(file));
  }
  return found;
}

/** Calls `take` with a list of {file, path} whenever the page is given files. */
export function onFiles(take) {
  const give = (found) => take(found.filter(({ path }) => !STRAY.test(path)));
  const dragging = (over) => document.body.classList.toggle("dragging", over);
  for (const input of $$("input[type=file]")) {
    input.onchange = () => {
      give([...input.files].map(named));
      input.value = "";
    };
  }
  addEventListener("paste", (event) => {
    if (!event.clipboardData.files.length) return;
    event.preventDefault();
    give([...event.clipboardData.files].map(named));
  });
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    dragging(true);
  });
  addEventListener("dragleave", (event) => dragging(event.relatedTarget !== null));
  addEventListener("drop", (event) => {
    dragging(false);
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    dropped(event.dataTransfer).then(give, complain);
  });
}

/** Why `bytes` cannot be sent in one request, if they cannot. The form's fields need room too. */
export const tooLarge = (bytes, limit) =>
  bytes + 16_384 > limit ? `larger than the server's limit of ${limit / 2 ** 20} MB` : null;
