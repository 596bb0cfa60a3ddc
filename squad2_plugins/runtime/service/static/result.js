import { createElement, getElement } from "./dom.js";

const EXCERPT_RADIUS = 1200; // Code points of a long text to show on each side of a span.
const MAX_PASSAGES = 4;

export const formatPercent = (fraction) => `${Math.round(100 * fraction)}%`;

/** Render `reply`, which the service returned for `request` at `threshold`. */
export function renderResult(request, reply, threshold) {
  const isAnswered = reply.answer !== "";
  const isSearch = request.context === undefined;
  getElement("result-question").textContent = request.question;
  getElement("answer").textContent = isAnswered ? reply.answer : "No answer";
  getElement("answer").className = !isAnswered ? "none" : reply.answer.length > 100 ? "long" : "";
  // An abstention has one figure, the no-answer probability below, because that is what decided it.
  getElement("confidence").textContent = isAnswered ? `${formatPercent(reply.score)} confident` : "";
  getElement("reason").textContent = reply.reason ?? "";

  const hasCandidates = reply.candidates.length > 0;
  getElement("text-result").hidden = !hasCandidates || isSearch;
  getElement("search-result").hidden = !hasCandidates || !isSearch;
  getElement("decision").hidden = !hasCandidates;
  if (isSearch) renderPassages(reply.candidates, isAnswered);
  else renderCandidates(request.context, reply.candidates, isAnswered);

  getElement("marker").style.setProperty("--position", reply.no_answer_probability);
  getElement("explanation").textContent =
    `▲ The chance that ${isSearch ? "the documents have" : "the text has"} no answer is ` +
    `${formatPercent(reply.no_answer_probability)}, which is ${isAnswered ? "within" : "above"} the threshold ` +
    `of ${formatPercent(threshold)}.` +
    (isAnswered ? " The confidence is the chance that this particular answer is right." : "");
}

function renderCandidates(context, candidates, isAnswered) {
  getElement("candidates-title").textContent = isAnswered ? "Candidates" : "Best guesses";
  const buttons = candidates.map((candidate, rank) => {
    const onclick = () => {
      buttons.forEach((button, index) => (button.ariaPressed = String(index === rank)));
      highlightSpan(getElement("passage"), context, candidate.start, candidate.end, isAnswered && rank === 0);
    };
    return createElement(
      "button",
      { type: "button", onclick },
      createElement("span", { className: "text" }, candidate.answer),
      createElement("progress", { value: candidate.score, ariaHidden: "true" }),
      createElement("span", { className: "score" }, formatPercent(candidate.score)),
    );
  });
  getElement("candidates").replaceChildren(...buttons.map((button) => createElement("li", {}, button)));
  buttons[0]?.onclick();
}

/** Render the distinct passages of `candidates`, each with its source and its best candidate highlighted. */
function renderPassages(candidates, isAnswered) {
  const groups = Map.groupBy(candidates, ({ file, heading, passage }) => JSON.stringify([file, heading, passage]));
  const list = getElement("passages");
  list.replaceChildren();
  [...groups.values()].slice(0, MAX_PASSAGES).forEach(([candidate], rank) => {
    const source = createElement(
      "p",
      { className: "source" },
      createElement("cite", {}, candidate.location),
      createElement("span", {}, candidate.heading),
    );
    const passage = createElement("p", { className: "passage", tabIndex: 0 });
    const title = (isAnswered ? [undefined, "Other passages"] : ["Closest passages"])[rank];
    list.append(createElement("li", {}, title ? createElement("h3", {}, title) : "", source, passage));
    highlightSpan(passage, candidate.passage, candidate.passage_start, candidate.passage_end, isAnswered && rank === 0);
  });
}

/** Fill `container` with the excerpt of `text` around the span from `start` to `end`, and scroll to the span. */
function highlightSpan(container, text, start, end, isAnswer) {
  const codePoints = Array.from(text); // Offsets count code points, whereas string indices count UTF-16 units.
  const sliceText = (from, to) => codePoints.slice(Math.max(from, 0), to).join("");
  const mark = createElement("mark", { className: isAnswer ? "" : "guess" }, sliceText(start, end));
  container.replaceChildren(
    start > EXCERPT_RADIUS ? "…" : "",
    sliceText(start - EXCERPT_RADIUS, start),
    mark,
    sliceText(end, end + EXCERPT_RADIUS),
    end + EXCERPT_RADIUS < codePoints.length ? "…" : "",
  );
  container.scrollTop = mark.offsetTop - Math.max(container.clientHeight - mark.offsetHeight, 0) / 2;
}
