// Two pictures under one zoom and pan. The world's coordinates are the query's pixels.

import { $, $$, ARROWS, clamp } from "./dom.js";

const PAN = 48;
const LABEL_ROOM = 64; // Between numbered points, on the screen.
const POINT = "#ffd666";

const corners = ([x1, y1, x2, y2]) => [[x1, y1], [x2, y1], [x2, y2], [x1, y2]];

function moved(matrix, [x, y]) {
  const point = matrix.transformPoint({ x, y });
  return [point.x, point.y];
}

/** The pairs, each next one the farthest from those before it, with that distance as `room`. */
function spread(pairs) {
  const left = pairs.map((pair) => ({ pair, room: Infinity }));
  const ordered = [];
  while (left.length) {
    const next = left.reduce((best, each) => (each.room > best.room ? each : best));
    ordered.push(...left.splice(left.indexOf(next), 1));
    const [[x, y]] = next.pair;
    for (const each of left) {
      const [[u, v]] = each.pair;
      each.room = Math.min(each.room, Math.hypot(u - x, v - y));
    }
  }
  return ordered;
}

export class Viewer {
  #root;
  #panes;
  #centre = [0, 0];
  #span = [1, 1]; // The part of the world that must be in view.
  #points = [];
  #pointers = new Map();
  #hover = null;

  constructor(root) {
    this.#root = root;
    this.#panes = $$(".pane", root).map((pane) => ({ pane, matrix: new DOMMatrix() }));
    new ResizeObserver(() => this.#draw()).observe(this.#panes[0].pane);
    root.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    root.ondblclick = (event) => {
      this.#centre = this.#worldAt(event);
      this.zoom(2);
    };
    root.onpointerdown = (event) => {
      if (event.button) return;
      root.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, event);
    };
    root.onlostpointercapture = (event) => this.#pointers.delete(event.pointerId);
    root.onpointermove = (event) => this.#move(event);
    root.onpointerleave = () => this.#draw((this.#hover = null));
    root.onkeydown = (event) => {
      if (!(event.key in ARROWS) || event.altKey || event.metaKey) return;
      event.preventDefault();
      this.#pan(...ARROWS[event.key].map((way) => way * PAN));
    };
  }

  /** Changes side 0 or 1: its `picture` {source, size}, its `box`, or its `matrix` to the world. */
  set(side, change) {
    const { pane, picture } = Object.assign(this.#panes[side], change);
    const image = $("img", pane);
    image.hidden = !picture;
    if (picture && image.src !== picture.source) {
      [image.src, image.width, image.height] = [picture.source, ...picture.size];
    }
    this.#draw();
  }

  /** Pairs of a place in each picture. */
  set points(pairs) {
    this.#points = spread(pairs);
    this.#draw();
  }

  fitMark() {
    this.#fit(corners(this.#panes[0].box), 1.15);
  }

  fitPictures() {
    const outline = ({ picture, box, matrix }) =>
      corners(picture ? [0, 0, ...picture.size] : box).map((point) => moved(matrix, point));
    this.#fit(this.#panes.flatMap(outline), 1.03);
  }

  /** Keeps the world's point `fixed` where it is on the screen. */
  zoom(factor, fixed = this.#centre) {
    const { box } = this.#panes[0];
    const marked = Math.max(box[2] - box[0], box[3] - box[1]);
    const span = Math.max(...this.#span);
    const change = clamp(span / factor, Math.min(span, 12), Math.max(span, marked * 40)) / span;
    this.#span = this.#span.map((length) => length * change);
    this.#centre = this.#centre.map((along, i) => fixed[i] + (along - fixed[i]) * change);
    this.#draw();
  }

  #fit(points, margin) {
    const ranges = [0, 1].map((i) => points.map((point) => point[i]));
    this.#centre = ranges.map((all) => (Math.min(...all) + Math.max(...all)) / 2);
    this.#span = ranges.map((all) => (Math.max(...all) - Math.min(...all)) * margin);
    this.#draw();
  }

  /** From the world to a pane. */
  get #view() {
    const { clientWidth: width, clientHeight: height } = this.#panes[0].pane;
    const scale = Math.min(width / this.#span[0], height / this.#span[1]);
    const [x, y] = this.#centre;
    return new DOMMatrix().translate(width / 2, height / 2).scale(scale).translate(-x, -y);
  }

  #worldAt({ clientX, clientY }) {
    const { left, top } = this.#panes
      .map(({ pane }) => pane.getBoundingClientRect())
      .findLast((rectangle, side) => !side || clientX >= rectangle.left);
    return moved(this.#view.inverse(), [clientX - left, clientY - top]);
  }

  #pan(...screen) {
    const { a: scale } = this.#view;
    this.#centre = this.#centre.map((along, i) => along + screen[i] / scale);
    this.#draw();
  }

  #wheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    this.zoom(Math.exp(-pixels / (event.ctrlKey ? 100 : 500)), this.#worldAt(event));
  }

  #move(event) {
    const before = this.#pointers.get(event.pointerId);
    this.#hover = before ? null : this.#worldAt(event);
    if (!before) return this.#draw();
    this.#pointers.set(event.pointerId, event);
    const other = [...this.#pointers.values()].find((each) => each !== event);
    if (!other) return this.#pan(before.x - event.x, before.y - event.y);
    const apart = ({ x, y }) => Math.hypot(x - other.x, y - other.y) || 1;
    this.zoom(apart(event) / apart(before), this.#worldAt(other));
  }

  #draw() {
    const view = this.#view;
    this.#panes.forEach(({ pane, matrix, picture }, side) => {
      const toPane = view.multiply(matrix);
      $("img", pane).style.transform = toPane;
      const canvas = $("canvas", pane);
      canvas.width = pane.clientWidth * devicePixelRatio;
      canvas.height = pane.clientHeight * devicePixelRatio;
      if (!picture) return;
      const pen = canvas.getContext("2d");
      pen.scale(devicePixelRatio, devicePixelRatio);
      // The numbers of the two sides would hide each other in an overlay.
      const numbered = !side || this.#root.dataset.mode !== "overlay";
      for (const [i, { pair, room }] of [...this.#points.entries()].reverse()) {
        const number = numbered && room * view.a >= LABEL_ROOM ? i + 1 : null;
        drawPoint(pen, moved(toPane, pair[side]), number);
      }
      if (this.#hover) drawCross(pen, moved(view, this.#hover));
    });
  }
}

/** Strokes the path in a colour, on black, so that it shows on any skin or paper. */
function outlined(pen, colour) {
  for ([pen.strokeStyle, pen.lineWidth] of [["#000a", 3], [colour, 1.25]]) pen.stroke();
}

function drawPoint(pen, [x, y], number) {
  pen.beginPath();
  pen.arc(x, y, number ? 4.5 : 1.5, 0, 2 * Math.PI);
  outlined(pen, POINT);
  if (!number) return;
  const font = "600 12px system-ui, sans-serif";
  Object.assign(pen, { font, fillStyle: POINT, strokeStyle: "#000", lineWidth: 3.5, lineJoin: "round" });
  pen.strokeText(number, x + 7, y - 5);
  pen.fillText(number, x + 7, y - 5);
}

function drawCross(pen, [x, y]) {
  pen.beginPath();
  for (const [across, down] of Object.values(ARROWS)) {
    pen.moveTo(x + 4 * across, y + 4 * down);
    pen.lineTo(x + 13 * across, y + 13 * down);
  }
  outlined(pen, "#fff");
}
