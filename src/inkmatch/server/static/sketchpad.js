// Paper to draw a query on.

import { $ } from "./dom.js";

const TOOLS = { pen: ["#111", 5], brush: ["#111", 22], eraser: ["#fff", 36] };

/** Returns the function that opens the pad. `take` gets the sketch as a file. */
export function sketchpad(take) {
  const dialog = $("#sketchpad");
  const canvas = $("canvas", dialog);
  const paper = canvas.getContext("2d");
  const { tool, undo, clear, use } = $("form", dialog).elements;
  let strokes = [];

  function draw() {
    Object.assign(paper, { fillStyle: "#fff", lineCap: "round", lineJoin: "round" });
    paper.fillRect(0, 0, canvas.width, canvas.height);
    for (const { kind, points } of strokes) {
      [paper.strokeStyle, paper.lineWidth] = TOOLS[kind];
      paper.beginPath();
      for (const point of points) paper.lineTo(...point);
      paper.stroke();
    }
    use.disabled = strokes.every(({ kind }) => kind === "eraser");
  }

  function at({ clientX, clientY }) {
    const { left, top, width } = canvas.getBoundingClientRect();
    return [clientX - left, clientY - top].map((along) => (along * canvas.width) / width);
  }

  canvas.onpointerdown = (down) => {
    const [x, y] = at(down);
    const points = [[x, y], [x + 0.1, y]]; // A tap leaves a dot.
    strokes.push({ kind: tool.value, points });
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (move) => {
      points.push(at(move));
      draw();
    };
    draw();
  };
  canvas.onlostpointercapture = () => (canvas.onpointermove = null);
  undo.onclick = () => draw(strokes.pop());
  clear.onclick = () => draw((strokes = []));
  // The strokes stay, so that a sketch can be taken up again and improved.
  use.onclick = () => canvas.toBlob((blob) => take(new File([blob], "sketch.png")));

  return () => {
    draw();
    dialog.showModal();
  };
}
