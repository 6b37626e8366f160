// Single keys that work a page's controls: [data-key] lists the keys that press one, and
// [data-less] and [data-more] the keys that move a slider.

import { $, $$ } from "./dom.js";

/** `others` maps further keys to functions. */
export function shortcuts(others) {
  // Speech input and screen readers need these keys for themselves.
  const allowed = $("#shortcuts");
  allowed.checked = !localStorage.getItem("no-shortcuts");
  allowed.onchange = () => localStorage.setItem("no-shortcuts", allowed.checked ? "" : "yes");

  addEventListener("keydown", (event) => {
    const { key, target } = event;
    // Many layouts type brackets with AltGr, which Windows reports as Ctrl and Alt.
    const chord = (event.ctrlKey || event.altKey || event.metaKey) && !event.getModifierState("AltGraph");
    if (!allowed.checked || chord || target.matches("textarea")) return;
    const pressed = $$("[data-key]").find((control) => control.dataset.key.split(" ").includes(key));
    const sliders = $$("[data-more]").filter(({ dataset }) => [dataset.less, dataset.more].includes(key));
    if (pressed || sliders.length || others[key]) event.preventDefault();
    if (pressed?.matches("textarea")) pressed.focus();
    else pressed?.click();
    for (const slider of sliders) {
      slider.stepUp(key === slider.dataset.more ? 2 : -2);
      slider.dispatchEvent(new Event("input", { bubbles: true }));
    }
    others[key]?.();
  });
}
