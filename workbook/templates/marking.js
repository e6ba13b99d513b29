// Saves each change, one request at a time, and handles the keyboard shortcuts.
// A form with `data-live` is saved when it changes. Any other form reloads the page after its save.
const TEXT_FIELDS = "textarea, select, input:not([type=checkbox])";
const VIEWER_STORAGE_KEY = "is-viewer-open";
const KEY_SEQUENCE_TIMEOUT_MILLISECONDS = 1000; // a longer pause starts a new sequence
const WORD_TIMEOUT_MILLISECONDS = 400; // a letter this soon after a shortcut may continue a word

const xsrfToken = document.querySelector("header").dataset.xsrf;
const saveStatus = document.getElementById("save-status");
const viewer = document.getElementById("viewer");
const typingDialog = document.getElementById("typing");
const questions = [...document.querySelectorAll(".question")];
const getStepId = () => document.querySelector("[data-step]")?.dataset.step;
const initialStepId = getStepId();

const unsavedForms = new Map(); // live form → the error of its last save, or ""
let requestQueue = Promise.resolve();
let currentQuestion = null;
let isLeaving = false; // input is ignored until the next page has loaded
let previousKeydown = { key: "", timeStamp: -Infinity };
let submitTimer = null; // set while a shortcut that submits a form may still be part of a word
let runConfirmedEdit = null; // set while the dialog "replace" is open
const undoStates = new Map(); // points form → its inputs before the current sequence of shortcuts

// Saving

const isLive = (form) => Boolean(form) && "live" in form.dataset;

function showStatus(text, isError = false) {
  saveStatus.textContent = text;
  saveStatus.className = isError ? "error" : "quiet";
}

function showSaveStatus() {
  const [form, message] = [...unsavedForms].find(([, error]) => error) ?? [];
  if (form) showStatus(`${form.elements.question.value} is not saved. ${message}`, true);
  else showStatus(unsavedForms.size ? "Not saved yet" : "Saved");
}

function serializeForm(form) {
  const fields = Object.fromEntries(new FormData(form));
  const criteria = [...form.querySelectorAll("[data-criterion]")];
  fields.rubric_points = Object.fromEntries(criteria.map((input) => [input.dataset.criterion, input.value]));
  fields.is_checked = "is_checked" in fields;
  return JSON.stringify(fields);
}

/** Return the server's `ActionResponse`, or throw an Error whose message is for the marker. */
async function postAction(action, body) {
  const headers = { "X-XSRFToken": xsrfToken, "Content-Type": "application/json" };
  const response = await fetch(`/${action}`, { method: "POST", body, headers }).catch(() => {
    throw new Error("The server does not answer. Is `workbook mark` still running?");
  });
  if (response.ok) return response.json();
  if (response.status === 409) throw new Error((await response.json()).message);
  if (response.status === 403) throw new Error("Open the address that `workbook mark` printed in another tab, then try again.");
  throw new Error(`The server answered with status ${response.status}. See its terminal.`);
}

async function saveLiveForm(form) {
  if (!unsavedForms.has(form)) return;
  const body = serializeForm(form);
  try {
    const { seen, page } = await postAction(form.dataset.action, body);
    const isUnchanged = body === serializeForm(form);
    if (isUnchanged) unsavedForms.delete(form);
    else unsavedForms.set(form, "");
    if ("resets" in form.dataset && isUnchanged) {
      form.elements.text.value = "";
      form.elements.seen.value = "";
    } else if (seen !== null) {
      // Only this page's own decision: another marker's concurrent one must stay a conflict.
      form.elements.seen.value = seen;
    }
    updateRegions(new DOMParser().parseFromString(page, "text/html"));
  } catch (error) {
    unsavedForms.set(form, error.message);
  }
  showSaveStatus();
}

/** Save every changed form, comments first, since an override needs one. Resolve to success. */
async function saveChanges() {
  const forms = [...unsavedForms.keys()];
  forms.sort((a, b) => (a.dataset.action === "points") - (b.dataset.action === "points"));
  for (const form of forms) requestQueue = requestQueue.then(() => saveLiveForm(form));
  await requestQueue;
  return unsavedForms.size === 0;
}

function markUnsaved(form) {
  unsavedForms.set(form, "");
  showSaveStatus();
}

function isMissingReason(form) {
  if (!form || !("needsReason" in form.dataset) || !unsavedForms.has(form)) return false;
  if (!form.elements.points.value.trim()) return false;
  const question = form.closest(".question");
  const hasText = [...question.querySelectorAll("textarea")].some((field) => field.value.trim());
  return !hasText && !question.querySelector("[name=is_checked]:checked");
}

/** Ask for the reason if the current question's override lacks one. Return whether it does. */
function requestMissingReason() {
  if (!isMissingReason(currentQuestion?.querySelector("[data-action=points]"))) return false;
  currentQuestion.querySelector("[data-key=c]").focus();
  showStatus("Not saved yet. An override needs a comment, which the student sees.", true);
  return true;
}

function updateRegions(page) {
  for (const region of document.querySelectorAll("[data-region]")) {
    const isEditing = region.contains(document.activeElement) && document.activeElement.matches(TEXT_FIELDS);
    const hasUnsavedForm = [...unsavedForms.keys()].some((form) => region.contains(form));
    const replacement = page.getElementById(region.id);
    if (replacement && !isEditing && !hasUnsavedForm) region.replaceWith(replacement.cloneNode(true));
  }
  for (const checkbox of document.querySelectorAll("[name=is_checked]")) {
    if (unsavedForms.has(checkbox.form)) continue;
    const { question, text } = checkbox.form.elements;
    const comments = page.getElementById(`comments-${question.value}`)?.querySelectorAll("textarea") ?? [];
    checkbox.checked = [...comments].some((comment) => comment.value === text.value);
  }
}

/** Save all changes and run `navigate`, ignoring input from now on unless either fails. */
async function leavePage(navigate) {
  if (isLeaving) return;
  isLeaving = true;
  try {
    if (await saveChanges()) return await navigate();
  } catch (error) {
    showStatus(`Not saved. ${error.message}`, true);
  }
  const dialogError = document.querySelector("dialog[open] [role=alert]");
  if (dialogError) dialogError.textContent = saveStatus.textContent;
  isLeaving = false;
}

function submitForm(form) {
  const body = serializeForm(form);
  leavePage(async () => {
    await postAction(form.dataset.action, body);
    location.reload();
  });
}

// Points

function sumRubricPoints(form) {
  let sum = 0;
  for (const input of form.querySelectorAll("[data-criterion]")) {
    const points = Number(input.value.replace(",", "."));
    input.closest(".criterion").querySelector("[type=checkbox]").checked = points > 0;
    sum += points;
  }
  form.elements.points.value = Number.isFinite(sum) ? Number(sum.toFixed(3)) : "";
}

function fillRubric(form, isMet) {
  for (const input of form.querySelectorAll("[data-criterion]")) input.value = isMet ? Number(input.dataset.maxPoints) : "";
  for (const checkbox of form.querySelectorAll("[type=checkbox]")) checkbox.checked = isMet;
}

function setPoints(form, points, { isRubricMet = false } = {}) {
  fillRubric(form, isRubricMet);
  form.elements.points.value = points;
  markUnsaved(form);
  if (!requestMissingReason()) saveChanges();
}

/** Run `edit`, after a confirmation if `control` would change another marker's mark. */
function confirmEdit(control, edit) {
  const { form } = control;
  if (!form?.dataset.otherMarks) return edit();
  runConfirmedEdit = () => {
    delete form.dataset.otherMarks;
    for (const input of form.querySelectorAll("[readonly]")) input.readOnly = false;
    edit();
  };
  document.getElementById("other-marks").textContent = form.dataset.otherMarks;
  openDialog(document.getElementById("replace"));
}

function recordUndoState(form) {
  if (form?.dataset.action !== "points" || form.dataset.otherMarks || undoStates.has(form)) return;
  const inputs = [...form.querySelectorAll("input:not([type=hidden])")];
  undoStates.set(form, inputs.map((input) => ({ input, value: input.value, checked: input.checked })));
}

function undoShortcuts() {
  for (const [form, states] of undoStates) {
    for (const { input, value, checked } of states) Object.assign(input, { value, checked });
    markUnsaved(form);
  }
  if (undoStates.size) saveChanges();
  undoStates.clear();
}

function handleInput({ target }) {
  const { form } = target;
  if (!isLive(form)) return;
  const criterionInput = target.closest(".criterion")?.querySelector("[data-criterion]");
  if (criterionInput) {
    if (target.type === "checkbox") criterionInput.value = target.checked ? Number(criterionInput.dataset.maxPoints) : "";
    sumRubricPoints(form);
  } else if (target.name === "points") {
    fillRubric(form, false);
  }
  markUnsaved(form);
  if (target.type === "checkbox") saveChanges();
}

// Navigation

const isPending = (question) => Boolean(question.querySelector("[data-pending]"));

function selectQuestion(question) {
  if (!question || question === currentQuestion) return;
  if (currentQuestion) {
    currentQuestion.classList.remove("current");
    currentQuestion.open = "written" in currentQuestion.dataset || isPending(currentQuestion);
  }
  currentQuestion = question;
  question.classList.add("current");
  question.open = true;
}

function revealQuestion(question) {
  document.activeElement.blur();
  selectQuestion(question);
  question?.scrollIntoView({ block: "nearest" });
}

function advance() {
  if (requestMissingReason()) return;
  const nextQuestion = questions.slice(questions.indexOf(currentQuestion) + 1).find(isPending);
  if (nextQuestion && !getStepId()) {
    saveChanges();
    return revealQuestion(nextQuestion);
  }
  const link = document.getElementById("next");
  if (!link) return;
  leavePage(() => {
    // The save may have settled one box and left this student with another step.
    const hasNewStep = getStepId() ? getStepId() !== initialStepId : initialStepId && questions.some(isPending);
    if (hasNewStep) location.reload();
    else location.assign(link.href);
  });
}

async function showFile(index) {
  try {
    const response = await fetch(`${viewer.dataset.url}?index=${index}`);
    const text = await response.text();
    if (response.ok && !response.redirected) viewer.innerHTML = text; // marking_preview.html, escaped by the server
    else viewer.textContent = response.status === 409 ? text : "The file cannot be shown. Reload the page.";
  } catch {
    viewer.textContent = "The server does not answer. Is `workbook mark` still running?";
  }
  viewer.scrollTop = 0;
}

function setViewerOpen(isOpen) {
  viewer.hidden = !isOpen;
  sessionStorage.setItem(VIEWER_STORAGE_KEY, isOpen);
  if (!isOpen) return;
  viewer.focus(); // so that the arrow keys scroll it
  if (!viewer.childElementCount) showFile(0);
}

function focusField(field) {
  confirmEdit(field, () => {
    field.focus();
    if (field.matches("textarea")) field.setSelectionRange(field.value.length, field.value.length);
    else field.select?.(); // typing replaces the value
  });
}

function openDialog(dialog) {
  dialog.showModal();
  const field = dialog.querySelector("[autofocus]");
  if (field) focusField(field);
  else document.activeElement.blur(); // so that a habitual Enter activates nothing
}

function closeDialog(dialog) {
  dialog.close();
  if (dialog === typingDialog) undoShortcuts();
}

// By `data-command`. Each takes the control that was activated.
const COMMANDS = {
  advance,
  "give-all": ({ form }) => setPoints(form, Number(form.dataset.maxPoints), { isRubricMet: true }),
  "give-none": ({ form }) => setPoints(form, 0),
  "clear-points": ({ form }) => setPoints(form, ""),
  "remove-comment": ({ form }) => {
    form.elements.text.value = "";
    markUnsaved(form);
    saveChanges();
  },
  "move-selection": ({ dataset }) => revealQuestion(questions[questions.indexOf(currentQuestion) + Number(dataset.offset)]),
  override: (button) => {
    button.closest("dialog").close();
    revealQuestion(document.getElementById(`question-${button.dataset.question}`));
    focusField(currentQuestion.querySelector("[name=points]"));
  },
  "open-dialog": ({ dataset }) => openDialog(document.getElementById(dataset.dialog)),
  "close-dialog": (button) => closeDialog(button.closest("dialog")),
  "replace-mark": (button) => {
    button.closest("dialog").close();
    runConfirmedEdit();
  },
  "keep-marks": () => {
    undoStates.clear();
    typingDialog.close();
  },
  "toggle-viewer": () => setViewerOpen(viewer.hidden),
  "show-file": ({ dataset }) => {
    viewer.focus();
    showFile(dataset.index);
  },
};

function handleClick(event) {
  if (isLeaving) return event.preventDefault();
  const { target } = event;
  const question = target.closest(".question");
  if (question && question !== currentQuestion) {
    if (target.closest("summary")?.parentElement === question) event.preventDefault();
    selectQuestion(question);
  }
  const field = target.closest("input, button");
  if (field?.form?.dataset.otherMarks) {
    event.preventDefault();
    return field.matches(TEXT_FIELDS) ? focusField(field) : confirmEdit(field, () => field.click());
  }
  const control = target.closest("[data-command], a");
  if (!control || event.ctrlKey || event.metaKey || event.shiftKey && control.matches("a")) return;
  if (control.dataset.command) {
    event.preventDefault();
    control.blur();
    COMMANDS[control.dataset.command](control);
  } else if (!control.pathname.startsWith("/download/")) {
    event.preventDefault();
    leavePage(() => location.assign(control.href));
  }
}

// Shortcuts

/** Return the `data-key` that `event` stands for. */
function getShortcut({ key, code, shiftKey }) {
  if (/^[\d?]$/.test(key)) return key;
  if (/^Digit\d$/.test(code)) return `shift+${code.at(-1)}`; // on AZERTY, this is the unshifted key
  if (key === "Delete") return "backspace";
  return `${shiftKey ? "shift+" : ""}${key.toLowerCase()}`;
}

function findControl(shortcut) {
  const selector = `[data-key="${CSS.escape(shortcut)}"]`;
  const dialog = document.querySelector("dialog[open]");
  if (dialog) return dialog.querySelector(selector);
  return [...document.querySelectorAll(selector)].find((control) => {
    const question = control.closest(".question");
    return question ? question === currentQuestion : !control.closest("dialog, [hidden]");
  });
}

function handleEnter(event) {
  const { target } = event;
  if (target.matches("button, a, summary")) return;
  if (target.form && !isLive(target.form)) {
    event.preventDefault();
    const emptyField = [...target.form.elements].find((field) => field !== target && field.name === "text" && !field.value);
    return emptyField ? emptyField.focus() : target.form.requestSubmit();
  }
  event.preventDefault();
  if (!document.querySelector("dialog[open]")) advance();
}

/** Disable shortcuts until the marker closes the dialog, which undoes their changes to marks. */
function reportUnfocusedTyping(event) {
  event.preventDefault();
  const changes = [...undoStates].map(([{ elements }, states]) => {
    const { value } = states.find(({ input }) => input === elements.points);
    return `${elements.question.value} from ${value || "no mark"} to ${elements.points.value || "no mark"}`;
  });
  document.getElementById("typing-changes").textContent = changes.join(", and ");
  document.getElementById("typing-undo").hidden = !changes.length;
  openDialog(typingDialog);
}

/** Return whether `key`, which may be a shortcut, continues a word that `previousKey` is part of. */
function isPartOfWord(key, previousKey, elapsedMilliseconds) {
  if (key === " ") return /^[^ v]$/.test(previousKey) && elapsedMilliseconds < KEY_SEQUENCE_TIMEOUT_MILLISECONDS;
  return previousKey === "a" && /^[a-z]$/.test(key) && elapsedMilliseconds < WORD_TIMEOUT_MILLISECONDS;
}

function handleTypingDialogKeydown(event) {
  if (event.key === "Tab" || (event.key === "Enter" && event.target.matches("button"))) return;
  event.preventDefault();
  if (event.key === "Escape") closeDialog(typingDialog);
}

function handleKeydown(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (isLeaving || (event.repeat && key === "Enter")) return event.preventDefault();
  if (typingDialog.open) return handleTypingDialogKeydown(event);
  if (key === "Shift") return;
  if (submitTimer !== null) {
    if (key.length > 1) return event.preventDefault();
    clearTimeout(submitTimer);
    submitTimer = null;
    return reportUnfocusedTyping(event);
  }
  const previousKey = previousKeydown.key;
  const elapsedMilliseconds = event.timeStamp - previousKeydown.timeStamp;
  previousKeydown = event;
  const isTextEntry = target.matches(TEXT_FIELDS) && target.inputMode !== "decimal";
  if (isTextEntry || key === "Enter" || elapsedMilliseconds > KEY_SEQUENCE_TIMEOUT_MILLISECONDS) undoStates.clear();
  if (key === "Tab" && !event.shiftKey && target.name === "points" && isLive(target.form)) {
    event.preventDefault();
    return focusField(target.closest(".question").querySelector("[data-key=c]"));
  }
  if (key === "Enter") return handleEnter(event);
  if (key === "Escape") return target.blur();
  // A letter is no part of a number, so it is a shortcut in a numeric field too.
  const isLetterInNumber = target.inputMode === "decimal" && /^[a-z]$/i.test(key);
  if (event.repeat || (target.matches(TEXT_FIELDS) && !isLetterInNumber)) return;
  const control = findControl(getShortcut(event));
  const isUnboundCharacter = !control && /^\S$/u.test(key);
  if (isUnboundCharacter || isPartOfWord(key, previousKey, elapsedMilliseconds)) return reportUnfocusedTyping(event);
  if (!control) return;
  event.preventDefault();
  if (control.matches(TEXT_FIELDS)) return focusField(control);
  recordUndoState(control.form);
  if (isLetterInNumber) target.blur();
  if (control.type !== "submit") return control.click();
  // The page reloads after a submission, so it could not be undone.
  submitTimer = setTimeout(() => {
    submitTimer = null;
    control.click();
  }, WORD_TIMEOUT_MILLISECONDS);
}

document.addEventListener("keydown", handleKeydown);
document.addEventListener("click", handleClick);
document.addEventListener("input", handleInput);
document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (isLive(event.target)) saveChanges();
  else submitForm(event.target);
});
document.addEventListener("focusin", ({ target }) => {
  if (target.form) selectQuestion(target.closest(".question"));
});
document.addEventListener("focusout", ({ target: { form } }) => {
  if (unsavedForms.has(form) && document.hasFocus()) saveChanges();
});
window.addEventListener("beforeunload", (event) => {
  if (unsavedForms.size) event.preventDefault();
});
window.addEventListener("pageshow", ({ persisted }) => {
  if (persisted) location.reload();
});

history.scrollRestoration = "manual"; // after a reload, the next step is at the top
selectQuestion(questions.find(isPending) ?? questions[0]);
if (viewer && sessionStorage.getItem(VIEWER_STORAGE_KEY) === "true") setViewerOpen(true);
