// Work one element out from golden's input to its layer. Each worker gives the `steps` to show and the `value` reached.
import { element, number, product, range, sum } from "./dom.js";
import { boxAround, firstCorner, reads, underWindows } from "./fields.js";
import { isWhole, unravel } from "./tensors.js";

const MOST_TERMS = 8;
const MOST_CHANNEL_SUMS = 16;
const WIDEST_GRID = 7;
const SIGNS = { add: "+", subtract: "−", multiply: "×", divide: "÷", power: "to the power" };

const sign = (text) => element("span", { class: "kl-sign" }, text);
const line = (...parts) => element("div", { class: "kl-line" }, ...parts);
const labelled = (label, content) => element("span", { class: "kl-term" }, content, element("small", {}, label));
const term = (label, value) => labelled(label, element("b", {}, number(value)));
const joined = (parts, text) => parts.flatMap((part, position) => (position ? [sign(text), part] : [part]));
const bracketed = (value) => (value < 0 ? `(${number(value, 3)})` : number(value, 3));
const largestFirst = (values) => range(values.length).sort((a, b) => Math.abs(values[b] || 0) - Math.abs(values[a] || 0));

/** As NumPy would index it in the whole batch. */
export function named(node, index) {
  return index.length ? `${node.name}[${(node.batched ? index.with(0, node.sample) : index).join(", ")}]` : node.name;
}

/** A table of numbers, tinted by their size. A null is padding. */
function grid(label, rows, winner) {
  const shown = rows.slice(0, WIDEST_GRID).map((row) => row.slice(0, WIDEST_GRID));
  const scale = Math.max(...shown.flat().map((value) => Math.abs(value || 0))) || 1;
  const cell = (value) => {
    const tint = `rgb(var(${value < 0 ? "--kl-negative" : "--kl-positive"}) / ${(0.5 * Math.abs(value || 0)) / scale})`;
    const attributes = { style: `background: ${tint}`, class: value === winner && "kl-winner" };
    return element("td", attributes, value === null ? "pad" : number(value, 3));
  };
  const cut = Math.max(rows.length, rows[0].length) > WIDEST_GRID ? ", top left corner" : "";
  const body = shown.map((row) => element("tr", {}, row.map(cell)));
  return labelled(label + cut, element("table", { class: "kl-grid" }, body));
}

function windowAt(node, [image, , row, col], channel) {
  const [x] = node.inputs;
  const { size, dilation } = node.attrs;
  const [top, left] = firstCorner(underWindows(node.attrs, boxAround([row, col])));
  const read = (r, c) => (r < 0 || c < 0 || r >= x.shape[2] || c >= x.shape[3] ? null : x.golden.at([image, channel, r, c]));
  return range(size[0]).map((down) => range(size[1]).map((across) => read(top + down * dilation[0], left + across * dilation[1])));
}

function cellsOf(source, box) {
  const sizes = box.map(([first, last]) => last - first + 1);
  return range(product(sizes)).map((flat) => source.golden.at(unravel(flat, sizes).map((at, axis) => at + box[axis][0])));
}

function convolved(node, index, chosen, choose) {
  const [, weight, bias] = node.inputs;
  const [, channels, height, width] = weight.shape;
  const [box] = reads(node, boxAround(index));
  const offset = Math.floor(index[1] / (node.shape[1] / (node.attrs.groups ?? 1))) * channels;
  const taps = (channel) => range(height).map((r) => range(width).map((c) => weight.golden.at([index[1], channel, r, c])));
  const sums = range(channels).map((channel) => {
    const filter = taps(channel).flat();
    return sum(windowAt(node, index, offset + channel).flat().map((value, at) => value * filter[at]));
  });
  const shown = largestFirst(sums).slice(0, MOST_CHANNEL_SUMS);
  const open = chosen >= offset && chosen < offset + channels ? chosen - offset : shown[0];
  const b = bias.golden.at([index[1]]);
  const window = grid(`window in channel ${offset + open}`, windowAt(node, index, offset + open));
  const total = line(sign("→"), term("sum of products", sums[open])); // One piece, so that they wrap together.
  const working = line(window, sign("⊙"), grid("filter", taps(open)), total);
  const button = (channel) =>
    element(
      "button",
      { type: "button", "aria-pressed": String(channel === open), onclick: () => choose(offset + channel) },
      term(`channel ${offset + channel}`, sums[channel]),
    );
  const rest = sums.filter((_, channel) => !shown.includes(channel));
  const parts = [...shown.sort((a, b) => a - b).map(button), ...(rest.length ? [term(`${rest.length} more`, sum(rest))] : [])];
  const steps = [working, line(joined([...parts, term("bias", b)], "+"))];
  return { steps, value: sum(sums) + b, channel: box ? offset + open : undefined };
}

/** The largest products of a dot product, and the others as one. */
function dotted(left, right, bias) {
  const products = left.map((value, at) => value * right[at]);
  const order = largestFirst(products);
  const factors = (at) => labelled(`input ${at}`, element("b", {}, `${bracketed(left[at])} × ${bracketed(right[at])}`));
  const parts = order.slice(0, MOST_TERMS).map(factors);
  const rest = order.slice(MOST_TERMS).map((at) => products[at]);
  if (rest.length) parts.push(term(`${rest.length} smaller products`, sum(rest)));
  if (bias.length) parts.push(term("bias", bias[0]));
  return { steps: [line(joined(parts, "+"))], value: sum([...products, ...bias]) };
}

function pooledCell(node, index) {
  const rows = windowAt(node, index, index[1]);
  const values = rows.flat().filter((value) => value !== null);
  if (node.op === "avg_pool2d") {
    const parts = [grid("window", rows), sign("→"), term("sum", sum(values)), sign("÷"), term("elements", values.length)];
    return { steps: [line(parts)], value: sum(values) / values.length };
  }
  const value = values.reduce((a, b) => Math.max(a, b), -Infinity);
  return { steps: [line(sign("the largest of"), grid("window", rows, value))], value };
}

/** A term for the element that each input gives to this one. */
function operands(node, index) {
  return reads(node, boxAround(index)).flatMap((box, position) => {
    const source = node.inputs[position];
    return box ? [term(named(source, firstCorner(box)), source.golden.at(firstCorner(box)))] : [];
  });
}

const applied = (name, parts) => ({ steps: [line(sign(`${name}(`), joined(parts, ","), sign(")"))] });
const told = (text) => ({ steps: [line(sign(text))] });

function copied(node, index) {
  const [source] = operands(node, index);
  return source ? { steps: [line(sign("a copy of"), source)] } : told("padding");
}

const WORKERS = {
  conv2d: convolved,
  max_pool2d: pooledCell,
  avg_pool2d: pooledCell,
  linear({ inputs: [x, weight, bias] }, [row, output]) {
    const along = (source, first) => range(x.shape[1]).map((at) => source.golden.at([first, at]));
    return dotted(along(x, row), along(weight, output), [bias.golden.at([output])]);
  },
  matmul({ inputs: [left, right] }, index) {
    if (left.shape.length < 2 || right.shape.length < 2) return told("a row times a column");
    const stack = ({ shape }) => shape.slice(0, -2).map((size, axis) => (size > 1 ? index.at(axis - shape.length) : 0));
    const inner = range(left.shape.at(-1));
    const row = inner.map((at) => left.golden.at([...stack(left), index.at(-2), at]));
    return dotted(row, inner.map((at) => right.golden.at([...stack(right), at, index.at(-1)])), []);
  },
  relu: (node, index) => applied("max", [term("", 0), ...operands(node, index)]),
  unary: (node, index) => applied(node.attrs.kind, operands(node, index)),
  binary(node, index) {
    const { kind } = node.attrs;
    return kind in SIGNS ? { steps: [line(joined(operands(node, index), SIGNS[kind]))] } : applied(kind, operands(node, index));
  },
  batch_norm(node, index) {
    const [x] = operands(node, index);
    const boxes = reads(node, boxAround(index));
    const [scale, shift, mean, variance] = ["scale", "shift", "mean", "variance"].map((label, at) =>
      term(label, node.inputs[at + 1].golden.at(firstCorner(boxes[at + 1]))),
    );
    const deviation = [sign("÷ √("), variance, sign("+"), term("epsilon", node.attrs.epsilon), sign(")")];
    return { steps: [line(sign("("), x, sign("−"), mean, sign(")"), deviation, sign("×"), scale, sign("+"), shift)] };
  },
  softmax(node, index) {
    const [x] = node.inputs;
    const scores = cellsOf(x, reads(node, boxAround(index))[0]);
    const top = scores.reduce((a, b) => Math.max(a, b));
    const own = Math.exp(x.golden.at(index) - top);
    const total = sum(scores.map((score) => Math.exp(score - top)));
    const parts = [term(`exp(${number(x.golden.at(index))} − ${bracketed(top)})`, own), sign("÷")];
    parts.push(term(`the same, summed over all ${scores.length}`, total));
    if (node.attrs.log) return { steps: [line(sign("log("), parts, sign(")"))] };
    return { steps: [line(parts)], value: own / total };
  },
  reduce({ attrs, inputs: [x] }) {
    return told(`the ${attrs.kind} of ${product(attrs.axes.map((axis) => x.shape[axis]))} elements of ${x.name}`);
  },
  interpolate({ attrs: { axis, indices, weights }, inputs: [x] }, index) {
    return dotted(indices[index[axis]].map((at) => x.golden.at(index.with(axis, at))), weights[index[axis]], []);
  },
  output: () => told("Here each layer was fed by your own layer before it, so errors carry through."),
  input: () => told("This is what the network is fed."),
};

/** `chosen` is the input channel of a convolution to show in numbers, and `choose` picks another. */
export function work(node, index, chosen, choose) {
  const worked = (WORKERS[node.op] ?? (node.copies ? copied : () => told(node.attrs.kind ?? node.op)))(node, index, chosen, choose);
  if (Number.isNaN(worked.value) && !node.inputs.every(isWhole)) {
    return { ...told("Some of the numbers behind this element were left out, to keep the page small."), channel: worked.channel };
  }
  if (node.op !== "input" && node.op !== "output") {
    worked.steps.at(-1).append(sign("="), term("result", worked.value ?? node.golden.at(index)));
  }
  return worked;
}
