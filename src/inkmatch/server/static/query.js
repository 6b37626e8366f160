// The pictures of a query: each one page or frame of a file, as it is mirrored and turned.

import { call } from "./api.js";

async function look(file, framing) {
  const form = new FormData();
  form.append("file", file);
  for (const [name, value] of Object.entries(framing)) if (value !== null) form.append(name, value);
  return call("POST", "/api/detections", form);
}

export class QueryPicture {
  turn = 0;
  mirror = false;
  box = null;
  eyes = null;
  used = true;

  /** The pages of a file or the best frames of a clip, or else the one that `place` names. */
  static async from(file, place = {}) {
    const { pictures, more } = await look(file, place);
    const paged = more || pictures.length > 1 || place.page > 0;
    return pictures.map((sighting) => new QueryPicture(file, sighting, paged));
  }

  constructor(file, sighting, paged) {
    Object.assign(this, { file, paged, page: sighting.page, time: sighting.time });
    this.#see(sighting);
  }

  get name() {
    const { file, time, page, paged } = this;
    if (time !== null) return `${file.name}, at ${time.toFixed(1)} s`;
    return paged ? `${file.name}, page ${page + 1}` : file.name;
  }

  /** The detections that a query of `kind` can use, best first. A drawn tattoo is taken whole. */
  marks(kind) {
    if (kind === "tattoo-sketch") return [];
    const tattoos = kind === "tattoo";
    return this.detections
      .filter((found) => (found.kind === "tattoo") === tattoos)
      .map((found, i) => ({ ...found, name: `${tattoos ? "Tattoo" : "Face"} ${i + 1}` }));
  }

  /** Picks the best mark of `kind`, unless the examiner drew the box. */
  suggest(kind) {
    if (this.box && !this.detections.some(({ box }) => box === this.box)) return;
    this.box = this.marks(kind)[0]?.box ?? null;
  }

  /** Turns it clockwise as it is seen, by a multiple of 90 degrees. */
  rotate(degrees) {
    const quarters = (point, [width, height], left) =>
      left ? quarters([height - point[1], point[0]], [height, width], left - 1) : point;
    const move = (point, size) => quarters(point, size, degrees / 90);
    return this.#reframe((this.turn + degrees) % 360, this.mirror, move);
  }

  /** Mirrors it as it is seen. The server mirrors before it turns, so the turn is reversed. */
  flip() {
    return this.#reframe((360 - this.turn) % 360, !this.mirror, ([x, y], [width]) => [width - x, y]);
  }

  /** As the API takes it. */
  view(file, kind) {
    const { page, time, turn, mirror, box } = this;
    return { file, page, time, turn, mirror, box, eyes: kind === "face-sketch" ? this.eyes : null };
  }

  async #reframe(turn, mirror, move) {
    const { page, time } = this;
    const { pictures } = await look(this.file, { page, time, turn, mirror });
    if (this.box) {
      const [a, b] = move(this.box.slice(0, 2), this.size);
      const [c, d] = move(this.box.slice(2), this.size);
      this.box = [Math.min(a, c), Math.min(b, d), Math.max(a, c), Math.max(b, d)];
    }
    this.eyes &&= this.eyes.map((eye) => move(eye, this.size));
    if (mirror !== this.mirror) this.eyes?.reverse();
    Object.assign(this, { turn, mirror });
    this.#see(pictures[0]);
  }

  #see({ preview, size, detections }) {
    const ranked = detections.toSorted((one, other) => other.score - one.score);
    Object.assign(this, { source: preview, size, detections: ranked });
  }
}
