// Edits, and the marks that follow from them. records/edits.py and grading/marks.py explain the rules, and must agree.

const data = JSON.parse(document.getElementById("data").textContent);
const edits = new Map();
const replaced = new Set();
const bySubject = new Map();

const placeOf = (lesson, question, subject) => `${lesson}\n${question}\n${subject}`;
const canonical = (value) => JSON.stringify(value, Object.keys(value).sort());
const differ = (some) => some.some((each) => canonical(each.value) !== canonical(some[0].value));
const names = (some) => [...new Set(some.map((each) => each.by))].sort().join(" and ");
const rounded = (points) => Math.round(points * 1e4) / 1e4;
const randomId = () => [...crypto.getRandomValues(new Uint32Array(3))].map((part) => part.toString(36)).join("");

function learn(edit) {
  if (edits.has(edit.id)) return;
  edits.set(edit.id, edit);
  edit.replaces.forEach((id) => replaced.add(id));
  const place = placeOf(edit.lesson, edit.question, edit.subject);
  bySubject.set(place, [...(bySubject.get(place) ?? []), edit]);
}

function live(question, subject) {
  return (bySubject.get(placeOf(question.lesson, question.name, subject)) ?? []).filter(({ id }) => !replaced.has(id));
}

// Each item's live edits, by its id, in the order in which the items were made.
function rubricOf(question) {
  const prefix = placeOf(question.lesson, question.name, "item:");
  const made = [...bySubject.keys()].filter((place) => place.startsWith(prefix)).map((place) => place.slice(prefix.length));
  const versionsOf = (id) => {
    const versions = live(question, `item:${id}`);
    return versions.length ? versions : [{ value: question.items[id] }];
  };
  return new Map([...Object.keys(question.items), ...made].sort().map((id) => [id, versionsOf(id)]));
}

function scoreOf(question, rubric, mark) {
  if (!mark.items.length && mark.off === null) return null;
  const off = mark.items.reduce((sum, id) => sum + (rubric.get(id)?.[0].value.off ?? 0), mark.off ?? 0);
  return rounded(Math.max(question.out_of - off, 0));
}

// Where an answer stands. Its `state` is "marked", "left" or "conflict".
function standingOf(question, rubric, answer) {
  const marks = live(question, `answer:${answer.id}`).filter(
    ({ value }) => value.items.length || value.comment || value.off !== null,
  );
  const mark = marks[0]?.value ?? { items: [], comment: "", off: null, out_of: question.out_of };
  let score = scoreOf(question, rubric, mark);
  let hold = null;
  if (differ(marks)) hold = "marks";
  else if (score !== null && mark.out_of !== question.out_of) hold = "points";
  else if (mark.items.some((id) => differ(rubric.get(id) ?? []))) hold = "item";
  else if (mark.items.some((id) => !rubric.has(id))) hold = "missing";
  if (hold) score = null;

  const typed = answer.typed.map((each) => {
    const decisions = live(question, `typed:${each.id}`);
    let state = "stands";
    if (differ(decisions)) state = "conflict";
    else if (decisions.length) state = decisions[0].value.keep ? "kept" : "overruled";
    else if (each.score === null) state = "comment";
    else if (each.by && !each.is_stale) state = "kept";
    else if (score !== null && !each.by && (each.score !== score || each.is_reworded)) state = "conflict";
    else if (each.by || (score === null && (each.is_stale || hold))) state = "stale";
    return { ...each, state };
  });
  const covered = typed.reduce((sum, each) => sum + (["stands", "kept"].includes(each.state) ? each.students : 0), 0);
  let state = score !== null || covered === answer.students ? "marked" : "left";
  if (typed.some((each) => each.by && each.state === "stale")) state = "left";
  if (typed.some((each) => each.state === "conflict") || (state === "left" && hold && hold !== "points")) state = "conflict";
  return { marks, mark, score, hold, typed, state };
}

data.edits.forEach(learn);
