"use strict";
// The question browser. Users' text is inserted into the page only as text nodes.

const PAGE_SIZE = 10;
const MAX_PASSAGE_CHARACTERS = 1500; // A longer passage is collapsed to the context of its highlights.
const CONTEXT_CHARACTERS = 250;

const data = JSON.parse(document.getElementById("questions").textContent);
const questions = data.questions.map(([id, text, type, passageIndex, golds, goldSpans], questionIndex) => ({
  id, text, type, passageIndex, golds, goldSpans,
  answers: data.systems.map(({ name, answers }) => {
    const [outcomeIndex, f1, text, span, score] = answers[questionIndex];
    return { name, outcome: data.outcomes[outcomeIndex], f1, text, span, score };
  }),
}));

const filterForm = document.getElementById("filters");
const filters = filterForm.elements;
const cardList = document.getElementById("cards");
const moreButton = document.getElementById("more");
const defaultFilters = new FormData(filterForm);
let searchIndex = null; // Built by the first search.
let searchPattern = null;
let matchingQuestions = [];

// Filtering

// Returns the normalized form of every distinct searchable text, by its original form.
function buildSearchIndex() {
  const texts = questions.flatMap((question) => getSearchableTexts(question, question.answers));
  return new Map(Array.from(new Set(texts), (text) => [text, normalizeText(text)]));
}

function getSearchableTexts(question, answers) {
  const answerTexts = answers.map((answer) => answer?.text ?? "");
  return [question.id, question.text, data.passages[question.passageIndex], ...(question.golds ?? []), ...answerTexts];
}

function matchesKind(question, answer, kind) {
  switch (kind) {
    case "all": return true;
    case "errors": return answer.outcome.isError;
    case "answerable": return question.golds?.length > 0;
    case "unanswerable": return question.golds?.length === 0;
    default: return answer.outcome.key === kind;
  }
}

function applyFilters() {
  const { system, kind, type, correct: correctSystem, text: query } = Object.fromEntries(new FormData(filterForm));
  if (query) searchIndex ??= buildSearchIndex();
  searchPattern = query ? compileQuery(query, [...searchIndex.values()]) : null;
  const matchingTexts = new Set();
  if (searchPattern) {
    for (const [text, normalizedText] of searchIndex) {
      if (containsMatch(normalizedText, searchPattern)) matchingTexts.add(text);
    }
  }
  matchingQuestions = questions.filter((question) => {
    const answer = question.answers[system];
    return matchesKind(question, answer, kind)
      && (!type || question.type === type)
      && (!correctSystem || !question.answers[correctSystem].outcome.isError)
      && (!searchPattern || getSearchableTexts(question, [answer]).some((text) => matchingTexts.has(text)));
  });
  document.getElementById("count").textContent = matchingQuestions.length.toLocaleString("en");
  document.getElementById("empty").hidden = matchingQuestions.length > 0;
  cardList.replaceChildren();
  renderNextPage();
}

// Rendering

function createElement(tagName, className, ...children) {
  const element = document.createElement(tagName);
  element.className = className;
  element.append(...children);
  return element;
}

function renderNextPage() {
  const start = cardList.childElementCount;
  cardList.append(...matchingQuestions.slice(start, start + PAGE_SIZE).map(renderCard));
  moreButton.hidden = cardList.childElementCount >= matchingQuestions.length;
}

function renderCard(question) {
  const selectedAnswer = question.answers[filters.system.value];
  const golds = question.golds?.length
    ? question.golds.map((text) => renderText("span", "answer", text))
    : [createElement("em", "", question.golds ? "no answer" : "unlabelled")];
  const passageSpans = { gold: question.goldSpans, predicted: selectedAnswer?.span ? [selectedAnswer.span] : [] };
  return createElement("article", "card",
    renderText("p", "id", question.id),
    renderText("h3", "", question.text),
    createElement("dl", "",
      createElement("dt", "", "Gold"), createElement("dd", "", ...golds),
      ...question.answers.flatMap((answer) => renderAnswerRow(answer, answer === selectedAnswer))),
    renderText("p", "passage", data.passages[question.passageIndex], passageSpans, MAX_PASSAGE_CHARACTERS));
}

function renderAnswerRow({ name, outcome, f1, text, span, score }, isSelected) {
  const details = [outcome.label];
  if (f1 > 0 && f1 < 100) details.push(`F1 ${f1}`);
  if (score !== null) details.push(`score ${score.toFixed(2)}`);
  if (text && !span) details.push("not in the passage");
  return [
    createElement("dt", isSelected ? "selected" : "", name),
    createElement("dd", "",
      text ? renderText("span", "answer", text) : createElement("em", "", text === null ? "no prediction" : "no answer"),
      createElement("span", "outcome", createElement("i", `swatch ${outcome.key}`), details.join(" · "))),
  ];
}

// Returns an element that contains `text`, with a <mark> over each search match and each span of `spansByClass`.
// If `text` is longer than `maxLength`, long unmarked ranges are collapsed behind a button.
function renderText(tagName, className, text, spansByClass = {}, maxLength = Infinity) {
  const codePoints = Array.from(text); // Spans are in code points, not UTF-16 units.
  const classNames = Array(codePoints.length).fill("");
  for (const [name, spans] of Object.entries({ ...spansByClass, match: findMatchSpans(codePoints, searchPattern) })) {
    for (const [start, end] of spans) {
      for (let index = start; index < end; index++) {
        if (!classNames[index].endsWith(name)) classNames[index] += ` ${name}`;
      }
    }
  }
  const sliceText = (start, end) => codePoints.slice(start, end).join("");
  const element = createElement(tagName, className);
  for (let start = 0, end = 0; start < codePoints.length; start = end) {
    while (classNames[end] === classNames[start]) end += 1;
    if (classNames[start]) {
      element.append(createElement("mark", classNames[start].trim(), sliceText(start, end)));
    } else if (codePoints.length > maxLength && end - start > 3 * CONTEXT_CHARACTERS) {
      const expandButton = createElement("button", "expand", "show all");
      expandButton.addEventListener("click", () => element.replaceWith(renderText(tagName, className, text, spansByClass)));
      element.append(
        sliceText(start, start + CONTEXT_CHARACTERS), "… ", expandButton, " …", sliceText(end - CONTEXT_CHARACTERS, end));
    } else {
      element.append(sliceText(start, end));
    }
  }
  return element;
}

// URL state: the fragment is "#section?filter=value&...", with only the filters that differ from their defaults.

function formatFragment(sectionId) {
  const entries = [...new FormData(filterForm)].filter(([name, value]) => value !== defaultFilters.get(name));
  return entries.length ? `#${sectionId}?${new URLSearchParams(entries)}` : `#${sectionId}`;
}

function parseFragment(fragment) {
  const [, sectionId, query] = fragment.match(/^#?([^?]*)\??(.*)/s);
  return { sectionId, parameters: new URLSearchParams(query) };
}

function updateNavigationLinks() {
  for (const link of document.querySelectorAll("nav a")) link.href = formatFragment(parseFragment(link.hash).sectionId);
}

function restoreFromUrl() {
  const { sectionId, parameters } = parseFragment(location.hash);
  for (const [name, defaultValue] of defaultFilters) {
    filters[name].value = parameters.get(name) ?? defaultValue;
    if (filters[name].selectedIndex === -1) filters[name].value = defaultValue; // This report has no such option.
  }
  applyFilters();
  updateNavigationLinks();
  document.getElementById(sectionId)?.scrollIntoView();
}

filterForm.addEventListener("input", () => {
  applyFilters();
  updateNavigationLinks();
  history.replaceState(null, "", formatFragment("browser"));
});
filterForm.addEventListener("submit", (event) => event.preventDefault());
moreButton.addEventListener("click", renderNextPage);
window.addEventListener("hashchange", restoreFromUrl);
document.addEventListener("click", (event) => {
  // A link to the current fragment fires no hashchange event.
  if (event.target.closest("a")?.hash === location.hash) restoreFromUrl();
});
restoreFromUrl();
