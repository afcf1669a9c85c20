// Small helpers for building the page. Strings only ever become text, never markup.

export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else if (value !== false && value !== undefined) made.setAttribute(name, value);
  }
  made.append(...children.flat().filter((child) => child || child === 0));
  return made;
}

export function number(value, digits = 4) {
  if (value === undefined) return "?";
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "∞").replace("-", "−");
  const size = Math.abs(value);
  const plain = size === 0 || (size >= 1e-3 && size < 1e6);
  const text = plain ? String(Number(value.toPrecision(digits))) : value.toExponential(Math.max(1, digits - 2));
  return text.replaceAll("-", "−");
}

export const range = (count) => Array.from({ length: count }, (_, position) => position);
export const product = (sizes) => sizes.reduce((total, size) => total * size, 1);
export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** A row of choices with one stop for the Tab key. Arrows, Home and End move within it. */
export class Strip {
  constructor(label, kind, choose) {
    this.choose = choose;
    this.root = element("div", {
      class: `kl-strip kl-${kind}`,
      role: "radiogroup",
      "aria-label": label,
      onkeydown: (event) => this.key(event),
    });
  }

  /** Each item has a `value`, a `label`, some `content`, and perhaps `wrong`. */
  fill(items) {
    const focused = this.root.contains(document.activeElement);
    this.values = items.map((item) => item.value);
    const button = ({ value, label, content, wrong }) =>
      element(
        "button",
        {
          type: "button",
          role: "radio",
          class: wrong ? "kl-wrong" : false,
          title: label,
          "aria-label": label,
          onclick: () => this.choose(value),
        },
        content,
      );
    this.root.replaceChildren(...items.map(button));
    this.refocus = focused;
  }

  mark(value) {
    const chosen = this.values.indexOf(value);
    [...this.root.children].forEach((button, position) => {
      button.setAttribute("aria-checked", position === chosen);
      button.tabIndex = position === Math.max(chosen, 0) ? 0 : -1;
    });
    const button = this.root.children[chosen];
    if (!button) return;
    if (this.refocus) button.focus({ preventScroll: true });
    this.refocus = false;
    // scrollIntoView would scroll the whole notebook too.
    const { offsetLeft, offsetWidth } = button;
    const leftmost = offsetLeft + offsetWidth + 48 - this.root.clientWidth;
    this.root.scrollLeft = clamp(this.root.scrollLeft, leftmost, offsetLeft - 48);
  }

  key(event) {
    const buttons = [...this.root.children];
    const at = buttons.indexOf(event.target);
    const moves = { ArrowLeft: at - 1, ArrowUp: at - 1, ArrowRight: at + 1, ArrowDown: at + 1, Home: 0, End: Infinity };
    if (!(event.key in moves)) return;
    event.preventDefault();
    const next = buttons[clamp(moves[event.key], 0, buttons.length - 1)];
    next.focus({ preventScroll: true });
    next.click();
  }
}
