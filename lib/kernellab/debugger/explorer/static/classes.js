// What class comes out, for your network and for golden's.
import { element, number, product, range } from "./dom.js";

const MOST_BARS = 16;
const TOP_CLASSES = 5;

/** Each class's score as a bar, from the lowest score up. */
function bars(scores, best, nameOf) {
  const [low, high] = [Math.min(...scores), Math.max(...scores)];
  const bar = (score, position) => {
    const height = `height: ${(100 * (score - low)) / (high - low) || 0}%`;
    const fill = element("span", {}, element("i", { style: height, class: position === best && "kl-best" }));
    return element("div", { title: `${nameOf(position)}: ${number(score)}` }, fill, element("small", {}, position));
  };
  return element("div", { class: "kl-bars", "aria-hidden": "true" }, scores.map(bar));
}

function answer(who, tensor, count, labels) {
  const title = element("span", {}, who);
  const scores = [...(tensor?.values ?? [])].slice(0, count); // A wrapped vector ends in blanks.
  if (!scores.length || scores.some(Number.isNaN)) {
    return element("div", { class: "kl-scores" }, title, element("b", {}, scores.length ? "NaN" : "–"));
  }
  const ranked = range(count).sort((a, b) => scores[b] - scores[a]);
  const nameOf = (position) => labels[position] || (count > MOST_BARS ? `class ${position}` : String(position));
  if (count <= MOST_BARS) {
    const best = element("b", {}, nameOf(ranked[0]));
    return element("div", { class: "kl-scores" }, title, best, bars(scores, ranked[0], nameOf));
  }
  const row = (at) => element("li", { title: `class ${at}` }, element("span", {}, nameOf(at)), element("small", {}, number(scores[at])));
  return element("div", { class: "kl-ranking" }, title, element("ol", {}, ranked.slice(0, TOP_CLASSES).map(row)));
}

/** Nothing, unless the network's one output is a vector. */
export function answers(nodes, labels) {
  const [output, ...others] = nodes.filter((node) => node.op === "output");
  const count = output ? product(output.shape) : 0;
  if (others.length || count < 2 || !output.shape.includes(count)) return [];
  return [answer("yours says", output.yours, count, labels), answer("golden says", output.golden, count, labels)];
}
