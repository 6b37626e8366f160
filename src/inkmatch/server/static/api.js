// Calls of the REST API, and the one place where their failures are shown.

import { $, element } from "./dom.js";

const SIGNED_OUT = "You are signed out. Sign in again in a new tab, and nothing here is lost.";

/** The response. Throws an Error with the server's words, and its `status`, if it refuses. */
export async function request(method, address, body) {
  const plain = body === undefined || body instanceof FormData;
  const response = await fetch(address, {
    method,
    body: plain ? body : JSON.stringify(body),
    headers: plain ? {} : { "Content-Type": "application/json" },
  }).catch(() => {
    throw new Error("The server did not answer, or the file could not be read.");
  });
  if (response.ok) return response;
  const { status } = response;
  const { error } = await response.json().catch(() => ({ error: `The server answered ${status}.` }));
  throw Object.assign(new Error(status === 401 ? SIGNED_OUT : error), { status });
}

export async function call(method, address, body) {
  const response = await request(method, address, body);
  return response.status === 204 ? null : response.json();
}

/** A picture's address in this page's memory, and the stored size that boxes refer to. */
export async function fetchPicture(address) {
  const response = await request("GET", address);
  return {
    source: URL.createObjectURL(await response.blob()),
    size: response.headers.get("Picture-Size").split("x").map(Number),
  };
}

/** A form's fields without the empty ones, which the API takes for values. */
export function filled(form) {
  const data = new FormData();
  for (const [name, value] of new FormData(form)) if (value.trim()) data.append(name, value);
  return data;
}

export function complain(error) {
  const notice = element("p", { className: "notice problem" }, error.message);
  notice.append(element("button", { onclick: () => notice.remove() }, "Dismiss"));
  $("#alert").append(notice);
}

export const clearComplaints = () => $("#alert").replaceChildren();

/** Runs `work` for each submission of the form, one at a time, and shows its failure. */
export function onSubmit(form, work) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    clearComplaints();
    form.ariaBusy = "true";
    try {
      await work(event);
    } catch (error) {
      complain(error);
    } finally {
      form.ariaBusy = null;
    }
  });
}
