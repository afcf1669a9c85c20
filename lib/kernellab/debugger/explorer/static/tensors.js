// A recorded array. It is stored as maps, [channel, row, column], and some channels may be left out.
import { product } from "./dom.js";

export const ravel = (index, shape) => index.reduce((flat, at, axis) => flat * shape[axis] + at, 0);

export function unravel(flat, shape) {
  return shape.map((size, axis) => Math.floor(flat / product(shape.slice(axis + 1))) % size);
}

/** From an index in the node's own shape to [channel, row, column]. */
export function cellOf(node, index) {
  const [channels, height, width] = node.view;
  const flat = ravel(index, node.shape);
  if (!node.channelsLast) return unravel(flat, node.view);
  const [row, col, channel] = unravel(flat, [height, width, channels]);
  return [channel, row, col];
}

/** The reverse. A blank at the end of a wrapped vector gives null. */
export function indexOf(node, [channel, row, col]) {
  const [channels, height, width] = node.view;
  const flat = node.channelsLast
    ? ravel([row, col, channel], [height, width, channels])
    : ravel([channel, row, col], node.view);
  return flat < product(node.shape) ? unravel(flat, node.shape) : null;
}

export class Tensor {
  constructor(node, kept, values) {
    this.node = node;
    this.values = values;
    this.slots = new Map(kept.map((channel, slot) => [channel, slot]));
  }

  plane(channel) {
    if (!this.slots.has(channel)) return undefined;
    const size = this.node.view[1] * this.node.view[2];
    return this.values.subarray(this.slots.get(channel) * size, (this.slots.get(channel) + 1) * size);
  }

  at(index) {
    const [channel, row, col] = cellOf(this.node, index);
    return this.plane(channel)?.[row * this.node.view[2] + col];
  }
}

async function inflate(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Float32Array(await new Response(stream).arrayBuffer());
}

/** Give each node the `kept` channels of its entry, as `golden`, `yours` and `wrong`. `entries` go by position. */
export async function load(nodes, entries, blobs) {
  const inflated = new Map();
  const loaded = async ([position, entry]) => {
    const node = nodes[position];
    const tensors = {};
    for (const name of ["golden", "yours", "wrong"].filter((name) => entry[name])) {
      if (!inflated.has(entry[name])) inflated.set(entry[name], inflate(blobs[entry[name]]));
      tensors[name] = new Tensor(node, entry.kept, await inflated.get(entry[name]));
    }
    Object.assign(node, entry, tensors);
  };
  await Promise.all(Object.entries(entries).map(loaded));
}

/** The network's nodes, each with this sample's values, and with nodes for its inputs. */
export async function unpack(network, sample) {
  const nodes = network.nodes.map((node, position) => ({ ...node, position, sample: sample.index ?? 0 }));
  for (const node of nodes) node.inputs = node.inputs.map((position) => nodes[position]);
  await load(nodes, sample.nodes, sample.blobs);
  return nodes;
}

export const isWhole = (node) => node.kept.length === node.view[0];
