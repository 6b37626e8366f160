// A picture with its detected marks, on which a box is picked, dragged or typed.

import { $, $$, ARROWS, clamp, element } from "./dom.js";

const LEAST_DRAG = 6; // On the screen.
const LEAST_SIDE = 8; // In the picture.
const MARGIN = 14; // Room for the handles.

const area = ([x1, y1, x2, y2]) => (x2 - x1) * (y2 - y1);

/**
 * It edits the `box` and `eyes` of a picture {source, size, box, eyes} in place, in pixels of
 * `size`, and then calls `changed`. Without `changed` it only shows them.
 */
export class BoxEditor {
  #stage = $("#stage");
  #frame = $(".frame", this.#stage);
  #chosen = $(".chosen", this.#stage);
  #edges = $$("[data-edge]");
  #eyeNumbers = $$("[data-eye]");
  #eyesButton = $("#eyes");
  #picture;
  #marks = [];
  #placed = null; // The eyes clicked so far, while they are being placed.
  #changed;

  constructor(changed) {
    this.#changed = changed;
    new ResizeObserver(() => this.#draw()).observe(this.#stage);
    if (!changed) {
      this.#frame.classList.add("fixed");
      this.#chosen.inert = true;
      return;
    }
    this.#frame.onpointerdown = (event) => event.button === 0 && this.#press(event);
    this.#chosen.onkeydown = (event) => this.#nudge(event);
    this.#eyesButton.onclick = () => {
      this.#placed = this.#placed ? null : [];
      this.#set({ eyes: null });
    };
    this.#onTyped(this.#edges, (box) => this.#setBox(box));
    this.#onTyped(this.#eyeNumbers, ([x, y, u, v]) => this.#set({ eyes: [[x, y], [u, v]] }));
  }

  get placingEyes() {
    return this.#placed !== null;
  }

  /** `marks` are {box, name}. */
  show(picture, marks = []) {
    if (picture !== this.#picture || this.#eyesButton?.hidden) this.#placed = null;
    [this.#picture, this.#marks] = [picture, marks];
    const image = $("img", this.#frame);
    if (image.src !== picture.source) image.src = picture.source;
    this.#frame.classList.add("shown");
    this.#draw();
  }

  #onTyped(inputs, use) {
    for (const input of inputs) {
      input.onchange = () =>
        inputs.every(({ value }) => value) && use(inputs.map(({ value }) => Number(value)));
    }
  }

  #set(change) {
    Object.assign(this.#picture, change);
    this.#draw();
    this.#changed();
  }

  #setBox(corners) {
    const { size } = this.#picture;
    const [a, b, c, d] = corners.map((value, i) => Math.round(clamp(value, 0, size[i % 2])));
    const box = [Math.min(a, c), Math.min(b, d), Math.max(a, c), Math.max(b, d)];
    if (Math.min(box[2] - box[0], box[3] - box[1]) >= LEAST_SIDE) this.#set({ box });
    else this.#draw();
  }

  #at({ clientX, clientY }) {
    const { left, top, width, height } = this.#frame.getBoundingClientRect();
    const shares = [(clientX - left) / width, (clientY - top) / height];
    return shares.map((share, i) => Math.round(clamp(share, 0, 1) * this.#picture.size[i]));
  }

  #press(down) {
    const frame = this.#frame;
    const { box } = this.#picture;
    const { corner } = down.target.dataset;
    const anchor = corner
      ? [box[corner[1] === "w" ? 2 : 0], box[corner[0] === "n" ? 3 : 1]]
      : this.#at(down);
    let dragged = false;
    frame.setPointerCapture(down.pointerId);
    frame.onpointermove = (move) => {
      dragged ||= Math.hypot(move.x - down.x, move.y - down.y) >= LEAST_DRAG;
      if (dragged && !this.#placed) this.#setBox([...anchor, ...this.#at(move)]);
    };
    frame.onpointerup = (up) => (this.#placed || !(dragged || corner)) && this.#click(this.#at(up));
    frame.onlostpointercapture = () => (frame.onpointermove = frame.onpointerup = null);
  }

  #click([x, y]) {
    if (this.#placed) {
      const eyes = [...this.#placed, [x, y]];
      this.#placed = eyes.length < 2 ? eyes : null;
      this.#set({ eyes: this.#placed ? null : eyes });
      return;
    }
    const [box] = this.#marks
      .map((mark) => mark.box)
      .filter(([x1, y1, x2, y2]) => x1 <= x && x <= x2 && y1 <= y && y <= y2)
      .sort((one, other) => area(one) - area(other));
    if (box) this.#set({ box });
  }

  #nudge(event) {
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const { size, box } = this.#picture;
    const step = Math.ceil(Math.max(...size) / 150);
    const [dx, dy] = ARROWS[event.key].map((way, i) =>
      event.shiftKey ? way * step : clamp(way * step, -box[i], size[i] - box[i + 2]),
    );
    const [x1, y1, x2, y2] = box;
    this.#setBox([...(event.shiftKey ? [x1, y1] : [x1 + dx, y1 + dy]), x2 + dx, y2 + dy]);
  }

  #draw() {
    if (!this.#picture) return;
    const { size, box, eyes } = this.#picture;
    const [width, height] = size;
    const { clientWidth, clientHeight } = this.#stage;
    const scale = Math.min((clientWidth - 2 * MARGIN) / width, (clientHeight - 2 * MARGIN) / height);
    const put = (part, [x1, y1, x2, y2]) => {
      const [left, top] = [x1, y1].map((edge) => `${edge * scale}px`);
      Object.assign(part.style, { left, top });
      if (x2 !== undefined) stretch(part, x2 - x1, y2 - y1);
      return part;
    };
    const stretch = (part, across, down) =>
      Object.assign(part.style, { width: `${across * scale}px`, height: `${down * scale}px` });
    stretch(this.#frame, width, height);
    $(".outlines", this.#frame).replaceChildren(
      ...this.#marks.map((mark) =>
        put(element("div", { className: "outline" }, element("span", {}, mark.name)), mark.box),
      ),
      ...(this.#placed ?? eyes ?? []).map((eye) => put(element("div", { className: "eye" }), eye)),
    );
    this.#chosen.hidden = !box;
    if (box) put(this.#chosen, box);
    this.#edges.forEach((input, i) => (input.value = (box ?? [0, 0, ...size])[i]));
    this.#eyeNumbers.forEach((input, i) => (input.value = eyes ? Math.round(eyes.flat()[i]) : ""));
    this.#eyesButton?.setAttribute("aria-pressed", this.placingEyes);
  }
}

export const PLACING_EYES = "Click the middle of each eye: first the left one, as you see the face upright.";
