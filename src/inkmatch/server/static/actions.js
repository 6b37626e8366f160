// Forms that are one call of the API.
//
//   data-api="METHOD /route"  the call. Its JSON body is data-body with the form's fields
//   data-confirm              a question to ask first
//   data-show="id"            shows that element, with the answer in its [data-answer] parts
//   data-once                 the form then goes
//   data-then="/page"         goes there instead; {field} is filled in. By default the page reloads

import { call, onSubmit } from "./api.js";
import { $, $$, element } from "./dom.js";

function bodyOf(form) {
  const body = JSON.parse(form.dataset.body ?? "{}");
  for (const { name, type, value, checked } of $$("[name]", form)) {
    if (type === "checkbox") body[name] = [...(body[name] ?? []), ...(checked ? [value] : [])];
    else body[name] = value;
  }
  return body;
}

function show(place, answer) {
  for (const part of $$("[data-answer]", place)) {
    const value = answer[part.dataset.answer];
    const lines = Array.isArray(value) && (value.length ? value : ["None"]);
    part.replaceChildren(...(lines ? lines.map((line) => element("li", {}, line)) : [value]));
  }
  place.hidden = false;
  place.focus();
}

for (const form of $$("form[data-api]")) {
  const { api, confirm: question, show: place, once, then } = form.dataset;
  onSubmit(form, async () => {
    if (question && !confirm(question)) return;
    const body = bodyOf(form);
    if (place) $(`#${place}`).hidden = true;
    const answer = await call(...api.split(" "), body);
    if (place) {
      form.reset();
      if (once !== undefined) form.remove();
      show($(`#${place}`), answer);
    } else if (then) {
      location.assign(then.replace(/{(\w+)}/, (_, name) => encodeURIComponent(body[name])));
    } else {
      location.reload();
    }
  });
}
