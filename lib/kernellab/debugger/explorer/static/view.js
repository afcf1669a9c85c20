// The explorer itself: choose a sample, a layer, a channel and an element.
import { CellView } from "./cell.js";
import { Strip, clamp, element, number } from "./dom.js";
import { Finder } from "./finder.js";
import { Inputs } from "./inputs.js";
import { Panel, largest, paintNode, paintSigned } from "./maps.js";
import { ARROWS } from "./pad.js";
import { indexOf, isWhole, load, unpack } from "./tensors.js";

const MOST_CHANNELS = 2048;
const FAINTEST_ERROR = 0.3;
const KEEP_KEYS = "data-lm-suppress-shortcuts";
const HELP = "Point at an element, or use the arrow keys. Click to hold it. Orange is positive and blue is negative.";

const kindOf = (node) => (node.op === "output" ? "whole network" : (node.attrs.kind ?? node.op));
const sourceOf = (node) => (node.source === "given" ? "yours" : node.source);
const openingChannel = (node) => node.worst?.[0] ?? node.kept[0] ?? 0;

/** The worst element, or else the strongest: a blank corner would explain little. */
function openingPlace(node, channel) {
  if (node.worst?.[0] === channel) return node.worst.slice(1);
  const plane = node.golden.plane(channel) ?? [0];
  const top = largest(plane);
  const at = Math.max(0, plane.findIndex((value) => Math.abs(value) === top));
  return [Math.floor(at / node.view[2]), at % node.view[2]];
}

function layerItem(node) {
  const state = node.failure ? "wrong" : node.yours && node.source !== "golden" ? "right" : "";
  const mark = state && element("i", { class: node.failure ? "kl-bad" : "kl-good" }, node.failure ? "✗ " : "✓ ");
  const picture = paintNode(element("canvas"), node, openingChannel(node));
  const label = [node.name, kindOf(node), state].filter(Boolean).join(", ");
  const content = [picture, element("b", {}, mark, node.name), element("small", {}, sourceOf(node) || kindOf(node))];
  return { value: node.position, label, content, wrong: Boolean(node.failure) };
}

function channelItem(node, channel) {
  const wrong = node.wrongChannels?.includes(channel);
  const picture = paintSigned(element("canvas"), node.view, (node.yours ?? node.golden).plane(channel));
  const content = [picture, element("small", {}, `${wrong ? "✗ " : ""}${channel}`)];
  return { value: channel, label: `channel ${channel}${wrong ? ", wrong" : ""}`, content, wrong };
}

function layerSummary(node) {
  const facts = [kindOf(node), node.shape.join("×")];
  if (node.source) facts.push(`ran on ${sourceOf(node)}`);
  if (node.fused.length) facts.push(`fused with ${node.fused.join(", ")}`);
  if (node.yours) facts.push(`largest error ${number(node.error ?? Infinity, 2)}`);
  if (!isWhole(node)) facts.push(`${node.kept.length} of ${node.view[0]} channels recorded`);
  const { message, hint } = node.failure ?? {};
  const count = node.wrongCells ? `${node.wrongCells.toLocaleString("en")} wrong ${node.wrongCells > 1 ? "elements" : "element"}. ` : "";
  const finding = element("span", { class: "kl-bad kl-finding" }, message ? `${count}${message} ${hint}` : "");
  return [element("b", {}, node.name), element("span", {}, ` ${facts.join(" · ")} `), finding];
}

export class Explorer {
  /** `ask` gets a request for a sample, which `show` then takes. A `live` one also asks for layers, for `complete`. */
  constructor(network, ask, live) {
    Object.assign(this, { network, ask, live });
    this.inputs = new Inputs(network, (request) => this.wait(request), live);
    this.finder = new Finder((position) => this.openLayer(position), () => this.listLayers());
    this.layers = new Strip("Layer", "layers", (position) => this.openLayer(position));
    this.channels = new Strip("Channel", "channels", (channel) => this.openChannel(channel));
    this.summary = element("p", { class: "kl-summary" });
    this.status = element("span", { class: "kl-status", role: "status" });
    this.panels = ["yours", "golden", "difference"].map((kind) => this.pointable(new Panel(kind)));
    this.cell = new CellView();
    const maps = element(
      "div",
      {
        class: "kl-maps",
        tabindex: 0,
        role: "application",
        "aria-label": "Yours, golden and the difference. Arrow keys move from element to element.",
        onkeydown: (event) => this.key(event),
      },
      this.panels.map((panel) => panel.root),
    );
    const verdict = element("span", { class: network.passed ? "kl-good" : "kl-bad" }, network.verdict.split("\n")[0]);
    this.root = element(
      "section",
      {
        class: "kl-explorer tex2jax_ignore mathjax_ignore",
        "aria-label": "Layer explorer",
        [KEEP_KEYS]: "",
        onkeydown: (event) => this.shareKeys(event),
        onkeyup: (event) => this.shareKeys(event),
      },
      element("header", {}, element("b", {}, network.title), verdict, this.status),
      network.findings.map((finding) => element("p", { class: "kl-help" }, finding)),
      this.inputs.root,
      this.finder.root,
      this.layers.root,
      this.summary,
      this.channels.root,
      maps,
      this.cell.root,
      element("p", { class: "kl-help" }, HELP),
    );
  }

  /** JupyterLab would take the arrow keys to move between cells. But Ctrl+S and the like are its own. */
  shareKeys(event) {
    this.root.toggleAttribute(KEEP_KEYS, !event.ctrlKey && !event.metaKey);
  }

  wait(request) {
    this.root.setAttribute("aria-busy", "true");
    this.status.textContent = "Running…";
    this.waiting = true;
    this.ask(request);
  }

  settle(message = "") {
    this.root.setAttribute("aria-busy", "false");
    this.status.textContent = message;
    this.waiting = false;
    if (message) this.inputs.mark();
  }

  async show(sample) {
    this.latest = sample;
    const nodes = await unpack(this.network, sample);
    if (this.latest !== sample) return;
    Object.assign(this, { nodes, answer: sample.answer ?? 0, completed: null });
    this.settle();
    this.inputs.show(sample.index, nodes);
    this.finder.fill(nodes.filter((node) => node.op !== "constant"));
    this.listLayers();
    this.openLayer(this.node?.position ?? sample.opening);
  }

  /** Take more channels of a layer and its inputs, unless they are another sample's. */
  async complete(layer, answer) {
    const { nodes } = this;
    if (answer !== this.answer) return;
    await load(nodes, layer.nodes, layer.blobs);
    if (nodes !== this.nodes) return;
    this.settle();
    this.openLayer(this.node.position);
  }

  listLayers() {
    this.layers.fill(this.finder.matching().map(layerItem));
    this.layers.mark(this.node?.position);
    this.finder.mark(this.node?.position);
  }

  openLayer(position) {
    const stays = this.node?.position === position;
    const node = (this.node = this.nodes[position]);
    const channel = stays && node.kept.includes(this.channel) ? this.channel : openingChannel(node);
    this.held &&= stays;
    this.layers.mark(position);
    this.finder.mark(position);
    this.summary.replaceChildren(...layerSummary(node));
    const listed = node.kept.filter((other, count) => count < MOST_CHANNELS || other === channel);
    this.channels.fill(listed.map((other) => channelItem(node, other)));
    this.openChannel(channel);
    const needed = node.op === "output" ? [node] : [node, ...node.inputs];
    if (this.live && !this.waiting && this.completed !== position && !needed.every(isWhole)) {
      this.completed = position;
      this.wait({ layer: position });
    }
  }

  openChannel(channel) {
    const { node } = this;
    this.channel = channel;
    this.channels.mark(channel);
    const [yours, golden, wrong] = [node.yours, node.golden, node.wrong].map((tensor) => tensor?.plane(channel));
    // Rounding alone stays blank, so whatever shows is a real error.
    const difference = yours?.map((value, at) => (wrong[at] ? value - golden[at] : 0));
    const scale = largest(golden) || largest(yours);
    const draw = (panel, title, plane, note, ...scaling) => {
      const absent = !golden ? "left out" : node.failure ? "no result" : "";
      panel.label(node.view, title, plane ? note : absent);
      paintSigned(panel.canvas, node.view, plane, ...scaling);
    };
    const upTo = (plane) => `up to ${number(largest(plane), 3)}`;
    const size = !wrong?.includes(1) ? "none beyond rounding" : largest(difference) ? upTo(difference) : "not a number";
    draw(this.panels[0], "yours", yours, upTo(yours), scale);
    draw(this.panels[1], "golden", golden, upTo(golden), scale);
    draw(this.panels[2], "difference", difference, size, largest(difference), FAINTEST_ERROR);
    this.openCell(this.held ? this.place : openingPlace(node, channel));
  }

  openCell([row, col]) {
    const index = indexOf(this.node, [this.channel, row, col]);
    if (!index) return;
    this.place = [row, col];
    this.root.classList.toggle("kl-held", Boolean(this.held));
    for (const panel of this.panels) panel.mark([row, row], [col, col]);
    this.cell.show(this.nodes, this.node, index);
  }

  pointable(panel) {
    const elsewhere = (place) => String(place) !== String(this.place);
    panel.map.addEventListener("pointermove", (event) => {
      if (this.node && !this.held && elsewhere(panel.under(event))) this.openCell(panel.under(event));
    });
    panel.map.addEventListener("click", (event) => {
      this.held = !this.held || elsewhere(panel.under(event));
      this.openCell(panel.under(event));
    });
    return panel;
  }

  key(event) {
    if (event.key === "Escape" || event.key === " ") this.held = event.key === " " && !this.held;
    else if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const step = ARROWS[event.key] ?? [0, 0];
    this.openCell(this.place.map((at, axis) => clamp(at + step[axis], 0, this.node.view[axis + 1] - 1)));
  }
}
