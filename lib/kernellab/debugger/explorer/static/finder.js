// Find a layer by its name or kind, or step through the wrong ones.
import { element } from "./dom.js";

export class Finder {
  /** `open` takes a layer's position. `list` is called when other layers match the search. */
  constructor(open, list) {
    this.open = open;
    this.search = element("input", {
      type: "search",
      placeholder: "Find a layer",
      "aria-label": "Find a layer",
      oninput: list,
      onkeydown: (event) => event.key === "Enter" && this.step(this.matching(), event.shiftKey ? -1 : 1),
    });
    const button = (text, direction) =>
      element("button", { type: "button", class: "kl-plain", onclick: () => this.step(this.wrong, direction) }, text);
    this.count = element("span", { class: "kl-help" });
    this.steps = element("span", { class: "kl-finder" }, button("Previous wrong", -1), button("Next wrong", 1));
    this.root = element("div", { class: "kl-finder" }, this.search, this.steps, this.count);
    this.layers = this.wrong = [];
  }

  fill(layers) {
    this.layers = layers;
    this.wrong = layers.filter((node) => node.failure);
    this.steps.hidden = !this.wrong.length;
  }

  matching() {
    const wanted = this.search.value.trim().toLowerCase();
    return this.layers.filter((node) => `${node.name} ${node.attrs.kind ?? node.op}`.toLowerCase().includes(wanted));
  }

  mark(position) {
    this.position = position;
    const [all, found] = [this.layers.length, this.matching().length];
    const wrong = this.wrong.length ? `, ${this.wrong.length} wrong` : "";
    this.count.textContent = found < all ? `${found} of ${all} layers match` : `${all} layers${wrong}`;
  }

  /** To the next of these layers, and round again at the end. */
  step(layers, direction) {
    const ordered = direction > 0 ? layers : layers.toReversed();
    const next = ordered.find((node) => direction * (node.position - this.position) > 0) ?? ordered[0];
    if (!next) return;
    if (!this.matching().includes(next)) {
      this.search.value = "";
      this.search.dispatchEvent(new Event("input"));
    }
    this.open(next.position);
  }
}
