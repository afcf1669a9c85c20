// Keeps each edit in the browser's storage at once, and gets it to the course: through the server, or in a saved file.

const releases = Object.fromEntries(data.questions.map((each) => [each.lesson, each.release]));
const shelfOf = (lesson) => `kernellab/${releases[lesson]}/${data.marker}/`;
const shelves = Object.keys(releases).map(shelfOf);
const inCourse = new Set(edits.keys());
const inFile = new Set(); // as of the last Save
const keeping = { trouble: "", isSending: false, onChange() {}, onSaved() {} };

const notInCourse = () => [...edits.values()].filter(({ id }) => !inCourse.has(id));
const unsaved = () => notInCourse().filter(({ id }) => !inFile.has(id));
const asFile = (some) => JSON.stringify({ format: 1, releases, edits: some });

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    keeping.trouble = "This browser isn't keeping your marks. Press Save before you close or reload the page.";
  }
}

// An edit has a key of its own, so two tabs never overwrite each other's.
function readStorage() {
  withStorage((storage) => {
    for (const key of Object.keys(storage)) {
      const name = key.slice(shelves.find((shelf) => key.startsWith(shelf))?.length ?? key.length);
      if (name === "saved") JSON.parse(storage[key]).forEach((id) => inFile.add(id));
      else if (data.is_served && inCourse.has(name)) storage.removeItem(key);
      else if (name && !name.startsWith("draft/") && !edits.has(name)) learn(JSON.parse(storage[key]));
    }
  });
}

function keep(edit) {
  learn(edit);
  withStorage((storage) => storage.setItem(shelfOf(edit.lesson) + edit.id, JSON.stringify(edit)));
}

// Give a subject a value, in place of all that the page shows for it.
function set(question, subject, value) {
  const replaces = live(question, subject).map(({ id }) => id);
  keep({ id: randomId(), lesson: question.lesson, question: question.name, subject, value, by: data.marker, replaces });
  keeping.onChange();
  send();
}

async function post(path) {
  const some = notInCourse();
  const body = asFile(some);
  // With keepalive it outlasts the tab, but browsers allow that for 64 KiB at most.
  const reply = await fetch(path, { method: "POST", body, keepalive: body.length < 15000 }).catch(() => null);
  if (reply?.ok) some.forEach(({ id }) => inCourse.add(id));
  const cause = reply ? await reply.text() : "`kernellab mark` has stopped: run it again.";
  keeping.trouble = reply?.ok ? "" : `Your last marks are in this browser, but not in the course yet. ${cause}`;
  keeping.onSaved();
  return reply?.ok;
}

async function send() {
  if (!data.is_served || keeping.isSending) return;
  keeping.isSending = true;
  while (notInCourse().length) {
    if (!(await post("edits"))) await new Promise((resolve) => setTimeout(resolve, 3000));
  }
  keeping.isSending = false;
}

function saveFile() {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([asFile(notInCourse())], { type: "application/json" }));
  link.download = `${data.marker}-marks.json`;
  link.click();
  notInCourse().forEach(({ id }) => inFile.add(id));
  withStorage((storage) => storage.setItem(`${shelves[0]}saved`, JSON.stringify([...inFile])));
  keeping.onSaved();
}

function isEdit({ id, subject, by, replaces, value }) {
  const has = (fields) => Object.keys(value).sort().join() === fields;
  const isWhole = has("comment,off,removed") || has("keep") || (has("comment,items,off,out_of") && Array.isArray(value.items));
  return isWhole && Array.isArray(replaces) && [id, subject, by].every((each) => typeof each === "string");
}

async function loadFile(file) {
  let found = [];
  try {
    const content = JSON.parse(await file.text());
    if (content.format === 1 && content.edits.every(isEdit)) {
      found = content.edits.filter(({ lesson }) => lesson in releases && content.releases[lesson] === releases[lesson]);
    }
  } catch {} // the message below covers it
  keeping.trouble = found.length ? "" : `${file.name} has no marks for these questions of this course.`;
  found.filter(({ id }) => !edits.has(id)).forEach(keep);
  keeping.onChange();
}

addEventListener("storage", () => {
  readStorage();
  keeping.onChange();
  send();
});
readStorage();
