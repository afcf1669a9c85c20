// Receptive fields. A box is a [first, last] for each axis of a node.
import { clamp, product, sum } from "./dom.js";
import { ravel, unravel } from "./tensors.js";

export const boxAround = (index) => index.map((at) => [at, at]);
export const firstCorner = (box) => box.map(([first]) => first);
export const lastCorner = (box) => box.map(([, last]) => last);

const wholeBox = (node) => node.shape.map((size) => [0, size - 1]);
const spanning = (values) => [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];

/** The rows and columns of the input under some output rows and columns, padding included. */
export function underWindows({ size, stride, padding, dilation }, spans) {
  return spans.map(([first, last], axis) => [
    first * stride[axis] - padding[axis],
    last * stride[axis] - padding[axis] + (size[axis] - 1) * dilation[axis],
  ]);
}

function broadcastBox(box, source) {
  const trailing = box.slice(box.length - source.shape.length);
  return source.shape.map((size, axis) => (size === 1 ? [0, 0] : trailing[axis]));
}

// For each member of graph.nodes.Reads: from a box of its output, the box of each input that it reads. Weights are left out.
const READS = {
  window_of_group(node, box) {
    const groups = node.attrs.groups ?? 1;
    const channels = node.inputs[0].shape[1] / groups;
    const [first, last] = box[1].map((filter) => Math.floor(filter / (node.shape[1] / groups)));
    return [[box[0], [first * channels, (last + 1) * channels - 1], ...underWindows(node.attrs, box.slice(2))]];
  },
  window: (node, box) => [[box[0], box[1], ...underWindows(node.attrs, box.slice(2))]],
  sample: (node, box) => [wholeBox(node.inputs[0]).with(0, box[0])],
  scaled({ attrs }, box) {
    const scaled = (span, scale) => span.map((at) => Math.floor(at / scale));
    return [[box[0], box[1], scaled(box[2], attrs.scale_h), scaled(box[3], attrs.scale_w)]];
  },
  same_cell: (node, box) => node.inputs.map((source) => broadcastBox(box, source)),
  axis: (node, box) => [box.with(node.attrs.axis, wholeBox(node)[node.attrs.axis])],
  axes: ({ attrs, inputs }, box) => [wholeBox(inputs[0]).map((all, axis) => (attrs.axes.includes(axis) ? all : box[axis]))],
  transposed: ({ attrs }, box) => [box.map((_, axis) => box[attrs.order.indexOf(axis)])],
  reshaped(node, box) {
    const [source] = node.inputs;
    const [first, last] = [firstCorner(box), lastCorner(box)].map((at) => unravel(ravel(at, node.shape), source.shape));
    // Once the corners part, later axes are read in full, up to the next place where both shapes start a new axis.
    const starts = (shape) => shape.map((_, axis) => product(shape.slice(axis)));
    let parted = false;
    const spans = starts(source.shape).map((cells, axis) => {
      if (starts(node.shape).includes(cells)) parted = false;
      const span = parted ? [0, source.shape[axis] - 1] : [first[axis], last[axis]];
      parted ||= first[axis] !== last[axis];
      return span;
    });
    return [spans];
  },
  joined: ({ attrs: { axis }, inputs }, box) =>
    inputs.map((_, part) => {
      const start = sum(inputs.slice(0, part).map((source) => source.shape[axis]));
      return box.with(axis, [box[axis][0] - start, box[axis][1] - start]);
    }),
  padded: ({ attrs }, box) => [box.map((span, axis) => span.map((at) => at - attrs.widths[axis][0]))],
  picked: ({ attrs: { axis, indices } }, box) => [box.with(axis, spanning(indices.slice(box[axis][0], box[axis][1] + 1).flat()))],
  everything: (node) => node.inputs.map(wholeBox),
};

/** A box or null for each input: null where this part of the output doesn't depend on it. */
export function reads(node, box) {
  const boxes = READS[node.reads](node, box);
  return node.inputs.map((source, position) => {
    const outside = boxes[position]?.some(([first, last], axis) => last < 0 || first >= source.shape[axis]);
    if (!boxes[position] || (outside && node.reads !== "scaled")) return null;
    return boxes[position].map((span, axis) => span.map((at) => clamp(at, 0, source.shape[axis] - 1)));
  });
}

/** For each earlier node, the box around all its elements that reach this element, by any branch. */
export function receptiveField(nodes, node, index) {
  const boxes = new Map([[node, boxAround(index)]]);
  for (const reader of nodes.slice(0, node.position + 1).reverse()) {
    if (!boxes.has(reader)) continue;
    reads(reader, boxes.get(reader)).forEach((box, position) => {
      const source = reader.inputs[position];
      const before = boxes.get(source) ?? box;
      if (box) boxes.set(source, box.map((span, axis) => spanning([...span, ...before[axis]])));
    });
  }
  return boxes;
}
