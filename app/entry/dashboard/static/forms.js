// Sends forms, and shows a refusal inside the form that met it. A form says what it wants in attributes:
//   data-send="POST /v1/models/{name}/train"   JSON, or multipart if it has a file; {name} is taken from its field
//   data-then="/models/{name}"                 where to go afterwards; otherwise the page is refreshed
//   data-into="id"                             the answer is markup, to show in that element
//   data-each                                  with data-into: each file is sent alone, as soon as it is chosen
//   data-unasked                               with data-into: it is sent when it first appears, and on every change
//   data-new                                   it may create, but not replace
//   data-expects='"tag"'                       it is refused unless what it changes still has this ETag
//   data-confirm="Delete it?"                  ask first
//   data-filter                                its fields are this page's query
// In a dialog, <fieldset data-asked-unless="a b"> is shown and sent once any field but those is edited.
// A dialog that sends PATCH sends only the fields that were edited, and so undoes nobody's change to another.
import { drawCharts } from "./charts.js";
import { applySwitches, checkFiles, isUntouched, valuesOf } from "./fields.js";
import { refresh } from "./live.js";
import { parse, rendered, show } from "./markup.js";
import { send, told } from "./requests.js";

const TYPING_PAUSE_MS = 200;
const POLL_MS = 500;
/** Each form's latest attempt: its AbortController, and the `job` that it follows. */
const attempts = new WeakMap();
/** What each dialog's form held when it was opened. */
const opened = new WeakMap();
let typing;

/** Not through `form.dataset`, which a field named "dataset" would hide. */
const wish = (form, name) => form.getAttribute(`data-${name}`);
const nodesOf = (answer) => [...parse(answer.responseText).body.children];

function requestOf(form, { key, ...values }) {
  const [method, template] = wish(form, "send").split(" ");
  const filled = (path) => path?.replace(/{(\w+)}/g, (_, name) => encodeURIComponent(values[name]));
  const [url, then] = [filled(template), filled(wish(form, "then"))];
  for (const [, name] of template.matchAll(/{(\w+)}/g)) delete values[name];
  if (method === "GET") return { method, url: `${url}?${new URLSearchParams(values)}` };
  const headers = key ? { Authorization: `Bearer ${key.trim()}` } : {};
  if (form.matches("[data-new]")) headers["If-None-Match"] = "*";
  if (wish(form, "expects")) headers["If-Match"] = wish(form, "expects");
  if (!form.querySelector("[type=file]")) {
    headers["Content-Type"] = "application/json";
    return { method, url, then, headers, body: JSON.stringify(values) };
  }
  const body = new FormData();
  for (const [name, value] of Object.entries(values)) for (const one of [value].flat()) body.append(name, one);
  const bar = form.querySelector("progress");
  const onProgress = (share) => (share < 1 ? (bar.value = share) : bar.removeAttribute("value"));
  return { method, url, then, headers, body, onProgress };
}

async function ask(form, values, signal) {
  const { method, url, then, ...options } = requestOf(form, values);
  return { answer: await send(method, url, { ...options, signal }), then };
}

/** Runs `work` on the form's behalf, in place of any that is under way. */
async function attempt(form, work) {
  const [error, own] = [form.querySelector(".error"), new AbortController()];
  attempts.get(form)?.abort();
  attempts.set(form, own);
  error.replaceChildren();
  form.setAttribute("aria-busy", "true");
  try {
    await checkFiles(form);
    await work(own);
  } catch (failure) {
    if (own.signal.aborted) return;
    error.replaceChildren(...told(failure, "_blank"));
    error.scrollIntoView({ block: "nearest" });
  } finally {
    if (attempts.get(form) === own) for (const name of ["aria-busy", "data-following"]) form.removeAttribute(name);
  }
}

/** The names of the fields that differ from when the form's dialog was opened, the emptied ones among them. */
function editedIn(form) {
  const [before, now] = [opened.get(form), valuesOf(form)];
  return Object.keys({ ...before, ...now }).filter((name) => JSON.stringify(now[name]) !== JSON.stringify(before[name]));
}

function raiseQuestions(form) {
  for (const part of form.querySelectorAll("[data-asked-unless]")) {
    const harmless = wish(part, "asked-unless").split(" ");
    part.hidden = part.disabled = editedIn(form).every((name) => harmless.includes(name));
  }
}

/** The form stays busy, and a dialog open, until the page shows the change. */
async function change(form, own) {
  const only = wish(form, "send").startsWith("PATCH") && opened.has(form) && editedIn(form);
  const sent = Object.entries(valuesOf(form)).filter(([name]) => !only || only.includes(name));
  const { answer, then } = await ask(form, Object.fromEntries(sent), own.signal);
  if (answer.status === 202 && form.querySelector("[type=file]")) await follow(form, JSON.parse(answer.response), own);
  if (then) {
    location.assign(then);
    return new Promise((resume) => addEventListener("pageshow", resume, { once: true })); // The back button.
  }
  const dialog = form.closest("dialog");
  if (!dialog) {
    await refresh();
    return form.reset();
  }
  dialog.inert = true;
  form.removeAttribute("aria-busy");
  form.reset();
  await refresh();
  dialog.inert = false;
  dialog.close("sent");
}

/** An upload is read by a job. If that fails, the form still holds all that was typed. */
async function follow(form, job, own) {
  own.job = job.id;
  form.setAttribute("data-following", "");
  try {
    while (!job.finished_at) {
      form.querySelector("[role=status]").textContent = job.message ?? "";
      await new Promise((resume) => setTimeout(resume, POLL_MS));
      job = JSON.parse((await send("GET", `/jobs/${job.id}`, { signal: own.signal })).response);
    }
  } finally {
    own.job = null;
  }
  if (job.status !== "succeeded") throw new Error(job.error ?? job.message ?? "The upload was cancelled.");
}

async function answerInto(form, { signal }) {
  const place = document.getElementById(wish(form, "into"));
  try {
    show(place, ...nodesOf((await ask(form, valuesOf(form), signal)).answer));
  } catch (failure) {
    if (!signal.aborted) show(place);
    throw failure;
  }
}

/** Of several files each answer is `brief`, and its spectra are fetched when it is opened. */
async function answerEach(form, { signal }) {
  const [place, { file: files, ...values }] = [document.getElementById(wish(form, "into")), valuesOf(form)];
  const entryOf = async (file, brief, signal) => nodesOf((await ask(form, { ...values, file, brief }, signal)).answer)[0];
  show(place);
  for (const [done, file] of files.entries()) {
    form.querySelector("[role=status]").textContent = `${file.name}, ${done + 1} of ${files.length}`;
    const entry = place.appendChild(await entryOf(file, files.length > 1, signal));
    const rest = entry.querySelector("[data-rest]");
    rendered();
    entry.addEventListener("toggle", async () => {
      if (!entry.open || rest.querySelector(".analyser")) return;
      try {
        show(rest, (await entryOf(file, false)).querySelector(".analyser") ?? "");
      } catch (failure) {
        show(rest, ...told(failure, "_blank"));
      }
    });
  }
  if (files.length === 1) place.scrollIntoView({ behavior: "smooth" });
}

/** A question may be asked again while its answer is awaited. A change may not. */
function submit(form) {
  if (form.hasAttribute("aria-busy") && !form.matches("[data-each], [data-unasked]")) return;
  if (wish(form, "confirm") && !confirm(wish(form, "confirm"))) return;
  const work = form.matches("[data-each]") ? answerEach : wish(form, "into") ? answerInto : change;
  attempt(form, (own) => work(form, own));
}

/** A dialog stays open only to say that its job could not be cancelled. */
async function cancel(form) {
  const job = attempts.get(form)?.job;
  attempts.get(form)?.abort();
  if (job) await attempt(form, () => send("POST", `/v1/jobs/${job}/cancel`));
  if (!job || !form.querySelector(".error").textContent) form.closest("dialog")?.close();
}

function filter(form) {
  history.replaceState(null, "", `?${new URLSearchParams(valuesOf(form))}`);
  refresh();
}

function open(dialog) {
  const form = dialog.querySelector("form");
  opened.set(form, valuesOf(form));
  raiseQuestions(form);
  dialog.returnValue = "";
  dialog.showModal();
  if (document.activeElement.matches("button")) dialog.querySelector("[data-cancels]").focus();
}

export function submitUnasked() {
  for (const form of document.querySelectorAll("form[data-unasked]")) if (!attempts.has(form)) submit(form);
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  event.preventDefault();
  if (form.matches("[data-filter]")) filter(form);
  else if (wish(form, "send")) submit(form);
});

document.addEventListener("input", ({ target: { form, type } }) => {
  if (opened.has(form)) raiseQuestions(form);
  if (form?.matches("[data-unasked]")) submit(form);
  if (!form?.matches("[data-filter]")) return;
  clearTimeout(typing);
  typing = setTimeout(filter, type === "search" ? TYPING_PAUSE_MS : 0, form);
});

// Choosing the same file again, as after mending it, counts as `cancel`.
for (const kind of ["change", "cancel"]) {
  document.addEventListener(kind, ({ target: { form, files } }) => {
    if (files?.length && form.matches("[data-each]")) form.requestSubmit();
  });
}

document.addEventListener("keydown", (event) => {
  const { key, repeat, target } = event;
  if (key !== "Enter" || !target.form?.matches("[data-send]:not([data-into])") || target.matches("textarea")) return;
  if (repeat || (!target.matches("button, [type=file]") && isUntouched(target.form))) {
    event.preventDefault();
    target.form.reportValidity();
  }
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button) return;
  if (event.detail > 1) return event.preventDefault(); // The second half of a double click.
  if (button.dataset.opens) open(document.getElementById(button.dataset.opens));
  if (button.matches("[data-cancels]")) cancel(button.form);
  if (button.matches("[data-closes]")) button.closest("dialog").close();
  if (button.matches("[data-prints]")) refresh().then(drawCharts).then(() => print());
});

// However a dialog is closed, what it was sending stops and what was typed is dropped. A job goes on.
document.addEventListener(
  "close",
  ({ target: dialog }) => {
    const form = dialog.querySelector("form");
    attempts.get(form)?.abort();
    form.reset();
    applySwitches(form);
    if (wish(form, "into")) show(document.getElementById(wish(form, "into")));
    form.querySelector(".error").replaceChildren();
    if (dialog.returnValue !== "sent") refresh();
  },
  true,
);
