// What a form's fields hold, and how they act on each other:
//   <select data-switch="x">            shows and sends only the <fieldset data-case="x value"> of its value
//   <input data-resets="x">             typing in it sets that switch to its first option
//   <textarea data-list>                is a list of its lines; checkboxes with it make a list even if none is ticked
//   <textarea data-pairs>               is an object of its `name: value` lines
//   <input name="a.b">                  is the entry b of the object a
// A file dropped anywhere on a page goes to the file field in view.

function valueOf(field) {
  if (field.type === "file") return [...field.files];
  const lines = () => field.value.split("\n").map((line) => line.trim()).filter(Boolean);
  if (field.matches("textarea[data-list]")) return lines();
  if (field.matches("[data-pairs]")) return Object.fromEntries(lines().map((line) => line.match(/^(.*?)\s*(?::|$)(.*)/).slice(1)));
  if (field.type === "checkbox" && !field.hasAttribute("value")) return field.checked;
  if (field.value === "" || (["checkbox", "radio"].includes(field.type) && !field.checked)) return undefined;
  if (field.type === "datetime-local") return new Date(field.value).toISOString();
  return field.type === "number" || "number" in field.dataset ? Number(field.value) : field.value;
}

/** The fields that have a value. Checkboxes with values make a list. */
export function valuesOf(form) {
  const values = {};
  for (const field of form.querySelectorAll("[name]:enabled")) {
    const value = valueOf(field);
    if ("list" in field.dataset) values[field.name] ??= [];
    if (value === undefined) continue;
    const [, whole, entry] = field.name.match(/^(\w+)\.(.+)/) ?? [];
    const listed = field.type === "checkbox" && field.hasAttribute("value");
    if (whole) values[whole] = { ...values[whole], [entry]: value };
    else values[field.name] = listed ? [...(values[field.name] ?? []), value] : value;
  }
  return values;
}

/** Whether nothing was typed into it. */
export function isUntouched(form) {
  const fields = form.querySelectorAll("input:not([type=checkbox], [type=radio]), textarea");
  return [...fields].every((field) => field.value.trim() === field.defaultValue.trim());
}

/** A browser cannot read a file that was saved again since it was chosen, and would blame the network. */
export async function checkFiles(form) {
  const field = form.querySelector("[type=file]");
  for (const file of field?.files ?? []) {
    try {
      await file.slice(0, 1).arrayBuffer();
    } catch {
      field.value = "";
      throw new Error(`${file.name} has changed since it was chosen. Choose it again.`);
    }
  }
}

export function applySwitches(form) {
  for (const { dataset, value } of form.querySelectorAll("[data-switch]")) {
    for (const part of form.querySelectorAll(`[data-case^="${dataset.switch} "]`)) {
      part.hidden = part.disabled = part.dataset.case !== `${dataset.switch} ${value}`;
    }
  }
}

document.addEventListener("input", ({ target: { form, dataset } }) => {
  if (dataset.resets) form.querySelector(`[data-switch="${dataset.resets}"]`).selectedIndex = 0;
  if (form) applySwitches(form);
});

// The browser cannot point at a wrong field while its section is folded.
document.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);

const fileField = () => document.querySelector("dialog[open] [type=file], form[data-each] [type=file]");

document.addEventListener("dragover", (event) => {
  if (fileField()) event.preventDefault();
});

document.addEventListener("drop", (event) => {
  const [field, { files }] = [fileField(), event.dataTransfer];
  if (!field || !files.length) return;
  event.preventDefault();
  const tooMany = files.length > 1 && !field.multiple;
  field.form.querySelector(".error").textContent = tooMany ? "Drop one file at a time." : "";
  if (tooMany) return;
  field.files = files;
  field.dispatchEvent(new Event("change", { bubbles: true }));
});
