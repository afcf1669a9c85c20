// The foot of the explorer: where one cell comes from.
import { element, number } from "./dom.js";
import { named, work } from "./arithmetic.js";
import { boxAround, firstCorner, lastCorner, reads, receptiveField } from "./fields.js";
import { Panel, paintNode } from "./maps.js";
import { cellOf } from "./tensors.js";

/** Show a node's map with a box on it. Pointing only moves the frame, unless the channel changes. */
function showBox(panel, node, box, title, channel) {
  const [first, last] = box ? [firstCorner(box), lastCorner(box)].map((corner) => cellOf(node, corner)) : [];
  channel ??= first?.[0] ?? 0;
  if (panel.tensor !== node.golden || panel.channel !== channel) paintNode(panel.canvas, node, channel);
  Object.assign(panel, { tensor: node.golden, channel });
  if (!box) {
    panel.label(node.view, title, "not read");
    return panel.mark(null);
  }
  const wraps = node.shape.filter((size) => size > 1).length < 2 && first[1] !== last[1];
  const [rows, cols] = [[first[1], last[1]], wraps ? [0, node.view[2] - 1] : [first[2], last[2]]];
  const size = `${rows[1] - rows[0] + 1}×${cols[1] - cols[0] + 1}`;
  panel.label(node.view, title, node.golden.plane(channel) ? size : "left out");
  panel.mark(rows, cols);
}

export class CellView {
  constructor() {
    this.field = new Panel("field");
    this.window = new Panel("window");
    this.verdict = element("p", { class: "kl-verdict", "aria-live": "polite" });
    this.steps = element("div", { class: "kl-steps" });
    const working = element("div", { class: "kl-working" }, this.verdict, this.steps);
    this.root = element("div", { class: "kl-cell" }, this.field.root, this.window.root, working);
  }

  show(nodes, node, index, chosen) {
    const worked = work(node, index, chosen, (channel) => {
      this.show(nodes, node, index, channel);
      this.steps.querySelector("[aria-pressed=true]").focus({ preventScroll: true });
    });
    this.steps.replaceChildren(...worked.steps);

    const field = receptiveField(nodes, node, index);
    const inputs = nodes.filter((other) => other.op === "input");
    const input = inputs.find((other) => field.has(other)) ?? inputs[0];
    this.field.root.hidden = !input;
    if (input) showBox(this.field, input, field.get(input), "receptive field");

    const boxes = reads(node, boxAround(index));
    const position = Math.max(0, node.inputs.findIndex((source, at) => boxes[at] && source.op !== "constant"));
    const source = node.inputs[position];
    this.window.root.hidden = !source || node.op === "output";
    if (source) showBox(this.window, source, boxes[position], `from ${source.name}`, worked.channel);

    const [yours, golden, wrong] = [node.yours, node.golden, node.wrong].map((tensor) => tensor?.at(index));
    const judgement = wrong ? `✗ off by ${number(yours - golden)}` : yours === golden ? "✓ equal" : "✓ within rounding";
    const value = (label, content) => element("span", {}, `${label} `, element("b", {}, number(content, 6)));
    const compared = yours !== undefined && node.source !== "golden";
    const parts = compared ? [value("yours", yours), value("golden", golden)] : [value("golden", golden)];
    if (compared) parts.push(element("b", { class: wrong ? "kl-bad" : "kl-good" }, judgement));
    this.verdict.replaceChildren(element("code", {}, named(node, index)), ...parts);
  }
}
