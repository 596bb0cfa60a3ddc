import { fetchJson } from "./api.js";
import { getElement } from "./dom.js";
import { formatPercent, renderResult } from "./result.js";

const TEXT_TOP_K = 5;
const SEARCH_TOP_K = 12; // Several candidates often share one passage.
const SLIDER_DEBOUNCE_MS = 80;
const PROMPT = "Ask a question to see its answer here.";

const form = getElement("form");
const { context: contextInput, question: questionInput, source: sourceInput } = form.elements;
const thresholdInput = getElement("threshold");

let health; // The latest reply of /health.
let currentRequest; // The request whose reply is displayed or pending.
let customThreshold; // Undefined until the slider is moved.
let abortController;
let sliderTimer;

const isBlank = (text) => !/[^\s\p{Cf}]/u.test(text);
const isSearch = () => sourceInput.value === "collection";
const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Display `message` instead of a result. `kind` is "prompt", "busy" or "error". */
function showStatus(kind, message) {
  Object.assign(getElement("status"), { className: kind, textContent: message });
  getElement("result").hidden = true;
  getElement("output").ariaBusy = "false";
}

/** Discard the displayed reply and any pending one, so that neither appears beside different input. */
function discardResult(message = PROMPT) {
  abortController?.abort();
  clearTimeout(sliderTimer);
  currentRequest = undefined;
  showStatus("prompt", message);
}

/** Send `currentRequest` and render its reply, unless a later call supersedes this one. */
async function updateResult() {
  abortController?.abort();
  const { signal } = (abortController = new AbortController());
  const request = currentRequest;
  getElement("output").ariaBusy = String(!getElement("result").hidden);
  try {
    const query = new URLSearchParams({ top_k: isSearch() ? SEARCH_TOP_K : TEXT_TOP_K });
    if (customThreshold !== undefined) query.set("no_answer_threshold", customThreshold);
    const reply = await fetchJson(`answer?${query}`, { signal, body: request });
    // The default threshold changes with a restart, and the file counts with a search.
    health = await fetchJson("health", { signal });
    if (signal.aborted) return;
    renderCollection();
    showStatus("", "");
    getElement("result").hidden = false;
    renderResult(request, reply, renderThreshold());
  } catch (error) {
    if (!signal.aborted) showStatus("error", error.message);
  }
}

function renderThreshold() {
  const threshold = customThreshold ?? health.no_answer_threshold;
  thresholdInput.value = threshold;
  getElement("threshold-value").value = formatPercent(threshold);
  getElement("reset").hidden = customThreshold === undefined;
  return threshold;
}

function setThreshold(threshold) {
  customThreshold = threshold;
  renderThreshold();
  abortController.abort();
  clearTimeout(sliderTimer);
  sliderTimer = setTimeout(updateResult, SLIDER_DEBOUNCE_MS);
}

function findBlankInput() {
  return [...(isSearch() ? [] : [contextInput]), questionInput].find((input) => isBlank(input.value));
}

async function askQuestion() {
  discardResult();
  currentRequest = { question: questionInput.value, context: isSearch() ? undefined : contextInput.value };
  showStatus("busy", isSearch() ? "Searching the documents…" : "Reading the text…");
  await updateResult();
}

/** Scroll to the output unless the answer and the start of its passage, or else the status, are in the viewport. */
function scrollToOutput() {
  const output = getElement("output");
  const { top } = output.getBoundingClientRect();
  const hasResult = !getElement("result").hidden;
  const { bottom } = getElement(hasResult ? "summary" : "status").getBoundingClientRect();
  if (top < 0 || bottom + (hasResult ? 100 : 0) > innerHeight) output.scrollIntoView();
}

function renderCollection() {
  if (!health.collection) return;
  const { file_count: fileCount, skipped_file_count: skippedCount } = health.collection;
  getElement("sources").hidden = false;
  getElement("file-count").textContent =
    formatCount(fileCount, "file") + (skippedCount ? `, ${skippedCount.toLocaleString("en")} skipped` : "");
  getElement("detached-notice").hidden = !health.collection.detached_file_count;
}

function renderSource() {
  document.body.classList.toggle("search", isSearch());
  getElement("subject").textContent = isSearch() ? "the documents" : "a text";
  getElement("examples").hidden = isSearch() || contextInput.value !== contextInput.defaultValue;
}

/** The history entry holds the form's values. A browser's own restoration may happen after a request was sent. */
function saveForm() {
  history.replaceState({ context: contextInput.value, question: questionInput.value, source: sourceInput.value }, "");
}

async function initializePage() {
  const saved = history.state;
  if (saved) [contextInput.value, questionInput.value] = [saved.context, saved.question];
  renderSource();
  showStatus("busy", "Connecting…");
  try {
    health = await fetchJson("health");
  } catch (error) {
    return showStatus("error", error.message);
  }
  if (health.collection) {
    renderCollection();
    sourceInput.value = saved?.source ?? "collection";
    if (!saved && questionInput.value === questionInput.defaultValue) questionInput.value = "";
    renderSource();
  }
  if (currentRequest) return;
  if (findBlankInput()) discardResult();
  else await askQuestion();
}

form.onsubmit = async (event) => {
  event.preventDefault();
  saveForm();
  const blankInput = findBlankInput();
  if (blankInput) {
    const message = blankInput === contextInput ? "Paste a text first." : "Type a question first.";
    discardResult(message);
    blankInput.setCustomValidity(message);
    blankInput.reportValidity();
    return;
  }
  const pendingReply = askQuestion();
  const request = currentRequest;
  scrollToOutput();
  await pendingReply;
  if (request === currentRequest) scrollToOutput();
};
form.oninput = ({ target }) => {
  for (const input of [contextInput, questionInput]) input.setCustomValidity("");
  // A result names its question, so it stays while the next question is typed.
  if (target !== questionInput) discardResult();
  renderSource();
};
form.onchange = saveForm;
for (const example of getElement("examples").children) {
  example.onclick = () => {
    questionInput.value = example.textContent;
    form.requestSubmit();
  };
}
thresholdInput.oninput = () => setThreshold(thresholdInput.valueAsNumber);
getElement("reset").onclick = () => setThreshold(undefined);
// A page from the back-forward cache may show an answer from documents that have since changed.
addEventListener("pageshow", ({ persisted }) => persisted && currentRequest && updateResult());

initializePage();
