// Draw maps. Size is shown as opacity, so that the same pixels suit a light and a dark page.
import { clamp, element } from "./dom.js";

const POSITIVE = [232, 106, 16];
const NEGATIVE = [44, 134, 222];
const NOT_FINITE = [214, 40, 200, 255];

export function largest(...planes) {
  let top = 0;
  for (const plane of planes) for (const value of plane ?? []) if (Number.isFinite(value)) top = Math.max(top, Math.abs(value));
  return top;
}

function paint(canvas, [, height, width], colourAt) {
  Object.assign(canvas, { width, height });
  if (!width || !height) return canvas;
  const image = new ImageData(width, height);
  for (let at = 0; at < width * height; at++) image.data.set(colourAt(at), 4 * at);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** Orange above zero and blue below. No element but zero is fainter than `floor`. */
export function paintSigned(canvas, view, plane, scale = largest(plane), floor = 0) {
  return paint(canvas, view, (at) => {
    const value = plane ? plane[at] : 0;
    if (!Number.isFinite(value)) return NOT_FINITE;
    const strength = value ? clamp(Math.abs(value) / scale, floor, 1) : 0;
    return [...(value < 0 ? NEGATIVE : POSITIVE), 255 * strength];
  });
}

/** As a photograph: one grey plane or three colours, from the darkest value to the lightest. */
export function paintImage(canvas, view, planes) {
  let [low, high] = [Infinity, -Infinity];
  for (const plane of planes) for (const value of plane) [low, high] = [Math.min(low, value), Math.max(high, value)];
  const shade = (colour, at) => (255 * (planes[colour % planes.length][at] - low)) / (high - low || 1);
  return paint(canvas, view, (at) => [shade(0, at), shade(1, at), shade(2, at), 255]);
}

export function paintNode(canvas, node, channel) {
  const colours = node.view[0] === 3 && node.kept.length === 3 ? [0, 1, 2] : [channel];
  const planes = colours.map((colour) => node.golden.plane(colour));
  if (node.op === "input" && planes[0]) return paintImage(canvas, node.view, planes);
  return paintSigned(canvas, node.view, node.golden.plane(channel));
}

/** A titled map with a frame on it, which marks some elements. */
export class Panel {
  constructor(kind) {
    this.canvas = element("canvas");
    this.frame = element("div", { class: "kl-frame", hidden: "" });
    this.map = element("div", { class: "kl-map" }, this.canvas, this.frame);
    this.title = element("b");
    this.note = element("span");
    const caption = element("figcaption", {}, this.title, this.note);
    this.root = element("figure", { class: `kl-panel kl-${kind}` }, caption, element("div", { class: "kl-stage" }, this.map));
  }

  label(view, title, note) {
    this.view = view;
    this.title.textContent = this.title.title = title;
    this.note.textContent = note;
    this.map.style.setProperty("--kl-aspect", view[2] / view[1] || 1);
  }

  mark(rows, cols) {
    this.frame.hidden = !rows;
    if (!rows) return;
    const [, height, width] = this.view;
    const share = (cells, size) => `${(100 * cells) / size}%`;
    Object.assign(this.frame.style, {
      top: share(rows[0], height),
      left: share(cols[0], width),
      height: share(rows[1] - rows[0] + 1, height),
      width: share(cols[1] - cols[0] + 1, width),
    });
  }

  /** The [row, column] under the pointer. */
  under(event) {
    const { top, left, height, width } = this.canvas.getBoundingClientRect();
    const cell = (share, size) => clamp(Math.floor(share * size), 0, size - 1);
    return [cell((event.clientY - top) / height, this.view[1]), cell((event.clientX - left) / width, this.view[2])];
  }
}
