// Draws the page, and turns keys and clicks into edits. Only `html`, `asked` and `scheme`, which are sanitized, are HTML.

const KEYS = "1234567890qwertyuiop";
const $ = (selector, within = document) => within.querySelector(selector);
const share = new Set(data.share);
const isShared = data.questions.some((each) => each.answers.some(({ id }) => !share.has(id)));
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const rows = new Map(); // of the rubric, by item
let question, current, rubric, standings, cards; // the last two are by answer
let halfTyped; // the field whose text isn't an edit yet
let shown = []; // the answers that the filter let through when it was chosen, so that none vanishes as it is marked

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// Each choice is [text, action, key].
function notice(text, ...choices) {
  const button = ([label, onclick, key]) => element("button", { onclick, accessKey: key ?? "" }, key ? `${label} (${key})` : label);
  return element("div", { className: "notice" }, text, ...choices.map(button));
}

// Fields

// The comment and the points off in a row. Points that aren't a number are pointed out, and left out.
function fieldsOf(row, blank = 0) {
  const input = $("input", row);
  const text = input.value.trim().replace(/^[-−]/, "").replace(/,(?!\d{3})/, ".");
  const isNumber = /^\d{0,5}(\.\d+)?$/.test(text);
  input.setCustomValidity(isNumber ? "" : "Give the points to take off, such as 0.5.");
  const comment = $("textarea", row).value.trim().toWellFormed();
  return input.reportValidity() ? { comment, off: text ? rounded(Number(text)) : blank } : { comment };
}

function fill(row, { comment, off }) {
  for (const [field, text] of [[$("textarea", row), comment], [$("input", row), `${off ?? ""}`]]) {
    if (field.value !== text && !(field === halfTyped && field === document.activeElement)) field.value = text;
  }
}

// Edits

function changeMark(change) {
  const { mark, hold } = standings.get(current);
  const value = { ...mark, ...change, out_of: question.out_of };
  if (hold !== "marks" && canonical(value) !== canonical(mark)) set(question, `answer:${current.id}`, value);
}

function toggle(id) {
  const { items } = standings.get(current).mark;
  changeMark({ items: items.includes(id) ? items.filter((each) => each !== id) : [...items, id].sort() });
  cards.get(current).scrollIntoView({ block: "nearest" });
}

function changeItem(id, change) {
  const before = rubric.get(id)[0].value;
  const value = { ...before, ...change };
  if (canonical(value) !== canonical(before)) set(question, `item:${id}`, value);
}

const draftKey = () => `${shelfOf(question.lesson)}draft/${question.name}`;

function addItem() {
  const fields = fieldsOf($("#new"));
  if (!fields.comment || !("off" in fields)) return;
  const id = `${Date.now().toString(36)}-${randomId()}`;
  $("#answers").focus();
  fill($("#new"), { comment: "" });
  withStorage((storage) => storage.removeItem(draftKey()));
  set(question, `item:${id}`, { ...fields, removed: false });
  if (current) toggle(id);
}

// Drawing

function draw() {
  rubric = rubricOf(question);
  standings = new Map(question.answers.map((answer) => [answer, standingOf(question, rubric, answer)]));
  drawRubric();
  drawHeader();
  const keys = new Map([...rows].filter(([, row]) => !row.hidden).map(([id, row]) => [id, $(".key", row).textContent]));
  for (const [answer, { state, score, mark, marks }] of standings) {
    const label = cards.get(answer).firstChild.lastChild;
    const items = mark.items.length ? ` · ${mark.items.length > 1 ? "items" : "item"} ${mark.items.map((id) => keys.get(id)).join(", ")}` : "";
    const given = score === null ? "marked in Formgrader" : `${score} of ${question.out_of}${items} · ${names(marks)}`;
    write(label, { marked: given, left: "not marked", conflict: "conflict" }[state]);
    if (label.dataset.state !== state) label.dataset.state = state;
  }
  const standing = standings.get(current);
  write($("#current"), current ? `Answer ${question.answers.indexOf(current) + 1}` : "No answer to show");
  write($("#score"), current ? `${standing.score ?? "?"} of ${question.out_of}` : "");
  $("#notices").replaceChildren(...(current ? noticesOf(standing) : []));
  $("#own").disabled = !current || standing.hold === "marks";
  fill($("#own"), current && standing.hold !== "marks" ? standing.mark : { comment: "" });
}

function leftIn(other) {
  const own = other === question ? rubric : rubricOf(other);
  return other.answers.filter((answer) => share.has(answer.id) && standingOf(other, own, answer).state !== "marked");
}

function drawHeader() {
  const left = data.questions.map(leftIn);
  data.questions.forEach((each, index) => write($("#question").options[index], `${each.lesson}: ${each.name} (${left[index].length} left)`));
  const [waiting, total] = [left.flat(), data.share.length];
  Object.assign($("#progress"), { max: total || 1, value: total - waiting.length });
  const students = counted(waiting.reduce((sum, answer) => sum + answer.students, 0), "student");
  const done = `All ${isShared ? "your share is " : ""}marked. Press ${data.is_served ? "Finish" : "Save"}.`;
  write($("#left"), waiting.length ? `${waiting.length} left${isShared ? " of your share" : ""}, from ${students}` : done);
  for (const option of $("#filter").options) {
    write(option, `${option.dataset.label} (${question.answers.filter(FILTERS[option.value]).length})`);
  }
  const count = unsaved().length;
  write($("#saved"), data.is_served ? (count ? "Saving…" : "Saved") : count ? `${counted(count, "edit")} since Save` : "");
  $("#trouble").hidden = !keeping.trouble;
  write($("#trouble"), keeping.trouble);
  $("#save").hidden = data.is_served && !keeping.trouble;
}

const has = (answer, id) => standings.get(answer).marks.some(({ value }) => value.items.includes(id));
const described = ({ comment, off }) => `${comment}${off ? ` (−${off})` : ""}`.trim();

function drawRubric() {
  let position = 0;
  for (const [id, versions] of rubric) {
    const row = rows.get(id) ?? addRow(id);
    const uses = question.answers.filter((answer) => has(answer, id)).length;
    const isDisputed = differ(versions);
    row.hidden = versions[0].value.removed && !uses && !isDisputed; // another marker may have given it meanwhile
    const key = $(".key", row);
    write(key, row.hidden ? "" : (KEYS[position++] ?? "·"));
    key.ariaPressed = Boolean(current) && standings.get(current).hold !== "marks" && has(current, id);
    key.disabled = !current || standings.get(current).hold === "marks";
    write($(".uses", row), uses ? `${uses}×` : "delete");
    $(".uses", row).title = uses ? "Show the answers that have this item" : "Remove this item";
    $(".uses", row).onclick = () => (uses ? showHaving(id) : changeItem(id, { removed: true }));
    $("fieldset", row).disabled = isDisputed;
    fill(row, versions[0].value);
    const choice = ({ by, value }) => [`${by}: ${value.removed ? "remove it" : described(value)}`, () => set(question, `item:${id}`, value)];
    $(".versions", row).replaceChildren(isDisputed ? notice("This item was edited in different ways. Choose one.", ...versions.map(choice)) : "");
  }
}

function addRow(id) {
  const row = $("#item").content.firstElementChild.cloneNode(true);
  $(".key", row).onclick = () => toggle(id);
  row.onchange = () => changeItem(id, fieldsOf(row));
  rows.set(id, row);
  $("#rubric").append(row);
  return row;
}

function* noticesOf({ marks, mark, score, hold, typed }) {
  const subject = `answer:${current.id}`;
  if (hold === "marks") {
    const choice = ({ by, value }) => {
      const parts = [...value.items.map((id) => rubric.get(id)?.[0].value ?? { comment: "?" }), value].map(described);
      const heading = `${by}: ${scoreOf(question, rubric, value) ?? "?"} of ${question.out_of}`;
      return [[heading, ...parts].filter(Boolean).join("\n"), () => set(question, subject, value)];
    };
    yield notice("This answer was marked in different ways. Choose one, which you can then change.", ...marks.map(choice));
  }
  if (hold === "points") yield notice(`It was marked out of ${mark.out_of}.`, [`Keep the items, out of ${question.out_of}`, () => changeMark({}), "k"]);
  if (hold === "item") yield notice("One of its rubric items has a conflict, below.");
  if (hold === "missing") yield notice("One of its rubric items is in a file that hasn't been merged.", ["Mark it afresh", () => changeMark({ items: [] })]);
  for (const each of typed) {
    const whose = each.students < current.students ? ` for ${each.students} of these students` : "";
    const said = `${each.by ? `Set by ${each.by} with kernellab adjust` : "Typed in Formgrader"}${whose}: ${each.score === null ? "" : `${each.score} of ${question.out_of}`}\n${each.comment}`.trim();
    const decide = (keep) => () => set(question, `typed:${each.id}`, { keep });
    const keepIt = ["Keep Formgrader's mark and comment", decide(true), each.state === "stale" ? "k" : undefined];
    const dropIt = [score === null ? "Drop them" : `Use the ${score} from ${names(marks)} instead`, decide(false)];
    const [remark, ...choices] = {
      conflict: ["That differs from the mark here. Choose one.", keepIt, dropIt],
      stale: [each.is_stale ? "The answer or its points have changed since." : "", keepIt, dropIt],
      kept: ["That stands, whatever is marked here.", dropIt],
      overruled: ["That was dropped.", keepIt],
    }[each.state] ?? [""];
    yield notice(`${said}\n${remark}`.trim(), ...choices);
  }
}

// Moving about

const FILTERS = {
  share: (answer) => share.has(answer.id),
  all: () => true,
  left: (answer) => standings.get(answer).state !== "marked",
  conflict: (answer) => standings.get(answer).state === "conflict",
};

function select(answer, scroll = true) {
  cards.get(current)?.removeAttribute("aria-current");
  current = answer;
  cards.get(current)?.setAttribute("aria-current", "true");
  $("#answers").focus({ preventScroll: true });
  draw();
  if (scroll) cards.get(current)?.scrollIntoView({ block: "start" });
}

function show(isWanted) {
  shown = question.answers.filter(isWanted);
  const wanted = new Set(shown);
  cards.forEach((card, answer) => (card.hidden = !wanted.has(answer)));
  select(shown.find(FILTERS.left) ?? shown[0]);
}

function showHaving(id) {
  $("#filter").options[$("#filter").length - 1].hidden = false;
  FILTERS.having = (answer) => has(answer, id);
  $("#filter").value = "having";
  show(FILTERS.having);
}

function cardOf(answer, index) {
  const title = `Answer ${index + 1}${answer.students > 1 ? ` · from ${answer.students} students` : ""}`;
  const header = element("header", {}, element("span", {}, title), element("span", {}));
  const text = element("div", { className: "prose", innerHTML: answer.html });
  return element("article", { onclick: () => select(answer, false) }, header, answer.doubt ? notice(answer.doubt) : "", text);
}

function open(chosen) {
  question = chosen;
  current = undefined;
  $("#question").selectedIndex = data.questions.indexOf(question);
  $("#filter").selectedIndex = 0;
  $("#asked").innerHTML = question.asked;
  $("#scheme").innerHTML = question.scheme || "The master has none.";
  cards = new Map(question.answers.map((answer, index) => [answer, cardOf(answer, index)]));
  const blank = question.blank ? `${counted(question.blank, "student")} left it blank, which needs no marking.` : "";
  $("#answers").replaceChildren(...cards.values(), element("p", { className: "help" }, blank));
  $("#answers").focus();
  rows.clear();
  $("#rubric").replaceChildren();
  fill($("#new"), JSON.parse(withStorage((storage) => storage.getItem(draftKey())) ?? '{"comment": ""}'));
  draw();
  show(FILTERS[$("#filter").value]);
}

function nextLeft() {
  const after = shown.indexOf(current) + 1;
  const answer = [...shown.slice(after), ...shown.slice(0, after)].find(FILTERS.left);
  const other = !answer && [question, ...data.questions].find((each) => leftIn(each).length);
  if (other) open(other);
  else select(answer ?? shown[after] ?? current);
}

function onKey(event) {
  const { target, key } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || target.matches("select")) return;
  if (target.matches("textarea, input")) {
    if (key !== "Escape" && (key !== "Enter" || event.shiftKey)) return;
    if (key === "Enter" && target.matches("#new textarea")) $("#new input").focus();
    else if (key === "Enter" && target.matches("#new input")) addItem();
    else if ("off" in fieldsOf(target.closest(".row"))) $("#answers").focus();
    return event.preventDefault();
  }
  if (key === "Enter" && target.matches(":is(button, summary):focus-visible")) return;
  const step = (by) => select(shown[shown.indexOf(current) + by] ?? current);
  const pressed = event.code.match(/^Digit(\d)$/)?.[1] ?? key.toLowerCase(); // on French keyboards, digits need Shift
  const button = [...document.querySelectorAll(".key, [accesskey]")].find((each) => (each.accessKey || each.textContent) === pressed);
  const action = {
    enter: nextLeft,
    arrowright: () => step(1),
    arrowleft: () => step(-1),
    n: () => $("#new textarea").focus(),
    c: () => $("#own textarea").focus(),
  }[pressed];
  if (!action && !button) return;
  event.preventDefault();
  if (action) action();
  else if (!event.repeat) button.click();
}

async function finish() {
  if (!(await post("finish"))) return;
  Object.assign(keeping, { onChange() {}, onSaved() {} });
  removeEventListener("keydown", onKey);
  document.body.replaceChildren(notice("Your marks are in the course. The terminal says where the grades and feedback are."));
}

// What is half typed becomes an edit before the page goes.
function leaveField() {
  if (halfTyped === document.activeElement) halfTyped.dispatchEvent(new Event("change", { bubbles: true }));
}

const labels = { ...(isShared && { share: "Your share" }), all: "All answers", left: "Left to mark", conflict: "Conflicts", having: "With the item" };
FILTERS.having = () => false;
for (const [value, label] of Object.entries(labels)) {
  $("#filter").appendChild(element("option", { value, hidden: value === "having" })).dataset.label = label;
}
$("#question").append(...data.questions.map(() => new Option()));
$("#question").onchange = ({ target }) => open(data.questions[target.selectedIndex]);
$("#filter").onchange = ({ target }) => show(FILTERS[target.value]);
$("#new").oninput = () => {
  const draft = { comment: $("#new textarea").value, off: $("#new input").value };
  withStorage((storage) => storage.setItem(draftKey(), JSON.stringify(draft)));
};
$("#new button").onclick = addItem;
$("#own").onchange = () => changeMark(fieldsOf($("#own"), null));
$("#next").onclick = nextLeft;
$("#save").onclick = saveFile;
$("#load").onclick = () => $("#file").click();
$("#file").onchange = ({ target }) => target.files[0] && loadFile(target.files[0]).then(() => (target.value = ""));
$("#finish").onclick = finish;
$("#finish").hidden = !data.is_served;
$("#load").hidden = data.is_served;
addEventListener("keydown", onKey);
addEventListener("input", ({ target }) => (halfTyped = target.matches("textarea, input") ? target : undefined));
addEventListener("change", () => (halfTyped = undefined), true);
// After a click, Enter must go on to the next answer, and not press that button again.
addEventListener("click", (event) => event.detail && document.activeElement.matches("button, summary") && $("#answers")?.focus({ preventScroll: true }));
document.addEventListener("visibilitychange", leaveField);
addEventListener("beforeunload", (event) => {
  leaveField();
  if (unsaved().length && (!data.is_served || keeping.trouble)) event.preventDefault();
});
Object.assign(keeping, { onChange: draw, onSaved: drawHeader });
open(data.questions.find((each) => leftIn(each).length) ?? data.questions[0]);
send();
