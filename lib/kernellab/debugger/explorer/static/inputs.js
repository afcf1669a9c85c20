// The top of the explorer: which sample goes in, and what class comes out.
import { Strip, element, number, product, range } from "./dom.js";
import { paintImage } from "./maps.js";
import { Pad } from "./pad.js";

const MOST_CLASSES = 16;

function thumbnail({ view, values }) {
  const size = view[1] * view[2];
  return paintImage(element("canvas"), view, range(view[0]).map((at) => values.slice(at * size, (at + 1) * size)));
}

/** Each class's score as a bar, from the lowest score up. */
function scoreBars(label, tensor) {
  if (!tensor) return element("div", { class: "kl-scores" }, element("span", {}, label), element("b", {}, "–"));
  const scores = [...tensor.values];
  const [low, high] = [Math.min(...scores), Math.max(...scores)];
  const best = scores.indexOf(high);
  const bar = (score, position) => {
    const height = `height: ${(100 * (score - low)) / (high - low) || 0}%`;
    const fill = element("span", {}, element("i", { style: height, class: position === best && "kl-best" }));
    return element("div", { title: `${position}: ${number(score)}` }, fill, element("small", {}, position));
  };
  const answer = element("b", {}, best < 0 ? "NaN" : best);
  const bars = element("div", { class: "kl-bars", "aria-hidden": "true" }, scores.map(bar));
  return element("div", { class: "kl-scores" }, element("span", {}, label), answer, bars);
}

export class Inputs {
  /** `ask` takes {index} or {strokes}. A `live` explorer can run any sample, and not only the gallery's. */
  constructor(network, ask, live) {
    this.pad = network.drawable ? new Pad((strokes) => ask({ strokes })) : null;
    const choose = (index) => {
      this.pad?.clear();
      ask({ index });
    };
    this.gallery = new Strip("Sample", "gallery", choose);
    this.gallery.fill(
      network.gallery.map((entry) => ({
        value: entry.index,
        label: `sample ${entry.index}`,
        content: [entry.thumbnail && thumbnail(entry.thumbnail), element("small", {}, entry.index)],
      })),
    );
    this.field = element("input", {
      type: "number",
      min: 0,
      max: network.count - 1,
      oninput: () => this.field.value && this.field.checkValidity() && choose(this.field.valueAsNumber),
    });
    const any = live && network.count > network.gallery.length;
    const field = any && element("label", {}, "Sample ", this.field, ` of 0 to ${network.count - 1}`);
    this.classes = element("div", { class: "kl-classes" });
    const chooser = element("div", { class: "kl-chooser" }, this.gallery.root, field);
    this.root = element("div", { class: "kl-inputs" }, this.pad?.root, chooser, this.classes);
  }

  show(index, nodes) {
    this.gallery.mark(index);
    if (!this.field.matches(":focus")) this.field.value = index ?? "";
    const [output, ...others] = nodes.filter((node) => node.op === "output");
    const classes = output ? product(output.shape) : 0;
    const classifies = !others.length && classes > 1 && classes <= MOST_CLASSES && output.shape.includes(classes);
    const bars = classifies ? [scoreBars("yours says", output.yours), scoreBars("golden says", output.golden)] : [];
    this.classes.replaceChildren(...bars);
  }
}
