// The top of the explorer: which sample goes in, and what class comes out.
import { answers } from "./classes.js";
import { Strip, clamp, element, range } from "./dom.js";
import { paintImage } from "./maps.js";
import { Pad } from "./pad.js";

function thumbnail({ view, values }) {
  const size = view[1] * view[2];
  return paintImage(element("canvas"), view, range(view[0]).map((at) => values.slice(at * size, (at + 1) * size)));
}

export class Inputs {
  /** `ask` takes {index} or {strokes}. A `live` explorer can run any sample, and not only the gallery's. */
  constructor(network, ask, live) {
    this.labels = network.labels;
    // A cleared pad goes back to the sample before the drawing.
    this.pad = network.drawable ? new Pad((strokes) => ask(strokes.length ? { strokes } : { index: this.chosen })) : null;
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
    const enter = () => {
      if (!this.typing) return;
      this.typing = false;
      if (this.field.value) choose(clamp(Math.round(this.field.value), 0, network.count - 1));
      else this.mark();
    };
    this.field = element("input", {
      type: "number",
      min: 0,
      max: network.count - 1,
      oninput: () => (this.typing = true),
      onchange: enter,
      onblur: enter,
      onkeydown: (event) => event.key === "Enter" && enter(),
    });
    const any = live && network.count > network.gallery.length;
    const field = any && element("label", {}, "Sample ", this.field, ` of 0 to ${network.count - 1}`);
    this.classes = element("div", { class: "kl-classes" });
    const chooser = element("div", { class: "kl-chooser" }, this.gallery.root, field);
    this.root = element("div", { class: "kl-inputs" }, this.pad?.root, chooser, this.classes);
  }

  /** A drawing's index is null. */
  show(index, nodes) {
    this.index = index;
    this.chosen = index ?? this.chosen;
    this.mark();
    this.classes.replaceChildren(...answers(nodes, this.labels));
  }

  /** Point at the sample that is shown, whatever was asked for. */
  mark() {
    this.gallery.mark(this.index);
    if (!this.typing) this.field.value = this.index ?? "";
  }
}
