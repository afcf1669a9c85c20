// A pad to draw a digit on, with a pointer or with the keys.
import { clamp, element } from "./dom.js";

export const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

const PAD_SIDE = 200;
const KEY_STEP = 16;

export class Pad {
  /** `done` gets all strokes, each a list of [x, y], whenever the pen lifts or the pad is wiped. */
  constructor(done) {
    this.done = done;
    this.canvas = element("canvas", {
      width: PAD_SIDE,
      height: PAD_SIDE,
      tabindex: 0,
      role: "application",
      "aria-label": "Draw a digit. Arrow keys move the pen, and Space lowers or lifts it.",
      onpointerdown: (event) => {
        this.canvas.setPointerCapture(event.pointerId);
        this.point(event);
        this.lower();
      },
      onpointermove: (event) => this.down && event.buttons && this.point(event),
      onpointerup: () => this.lift(),
      onpointercancel: () => this.lift(),
      onkeydown: (event) => this.key(event),
      onfocus: () => this.paint(),
      onblur: () => this.lift(),
    });
    const clear = element("button", { type: "button", class: "kl-plain", onclick: () => this.wipe() }, "Clear");
    this.root = element("div", { class: "kl-pad" }, this.canvas, clear);
    this.clear();
  }

  point(event) {
    const { left, top, width } = this.canvas.getBoundingClientRect();
    this.move([event.clientX - left, event.clientY - top].map((offset) => (offset * PAD_SIDE) / width));
  }

  move(place) {
    this.pen = place.map((at) => clamp(at, 0, PAD_SIDE));
    if (this.down) this.strokes.at(-1).push(this.pen);
    this.paint();
  }

  lower() {
    this.down = true;
    this.strokes.push([this.pen]);
    this.paint();
  }

  lift() {
    if (this.down) this.done(this.strokes);
    this.down = false;
    this.paint();
  }

  wipe() {
    const drawn = this.strokes.length;
    this.clear();
    if (drawn) this.done([]);
  }

  clear() {
    Object.assign(this, { strokes: [], pen: [PAD_SIDE / 2, PAD_SIDE / 2], down: false });
    this.paint();
  }

  key(event) {
    const step = ARROWS[event.key];
    if (step) this.move([this.pen[0] + KEY_STEP * step[1], this.pen[1] + KEY_STEP * step[0]]);
    else if (event.key === " ") this.down ? this.lift() : this.lower();
    else return;
    event.preventDefault();
  }

  paint() {
    const ink = this.canvas.getContext("2d");
    ink.clearRect(0, 0, PAD_SIDE, PAD_SIDE);
    Object.assign(ink, { strokeStyle: "white", lineWidth: 16, lineCap: "round", lineJoin: "round" });
    for (const stroke of this.strokes) {
      ink.beginPath();
      ink.moveTo(stroke[0][0] - 0.1, stroke[0][1]);
      for (const [x, y] of stroke) ink.lineTo(x, y);
      ink.stroke();
    }
    if (this.canvas.matches(":focus-visible")) {
      Object.assign(ink, { strokeStyle: "#4dd0a5", lineWidth: 4 });
      ink.strokeRect(this.pen[0] - 9, this.pen[1] - 9, 18, 18);
    } else if (!this.strokes.length) {
      Object.assign(ink, { fillStyle: "#b5b5b5", font: "26px system-ui, sans-serif", textAlign: "center" });
      ink.fillText("draw a digit", PAD_SIDE / 2, PAD_SIDE / 2 + 8);
    }
  }
}
