import { bar, byId, html, name, percent, remark, show, table } from "./elements.js";

const CLASSES_SHOWN = 5;
const TYPING_PAUSE_MS = 200;
const PATIENCE_MS = 6000;
const ENCODER = "(encoder)";

// The model reads Thai and Chinese in overlapping pairs of letters, and a flag as two symbols.
const FRAGMENT = /^[^\p{ASCII}\p{sc=Latin}]{1,2}( |$)/u;

// Adds up the pulls of fragments for each word that a reader would see.
function inWholeWords(text, pulls) {
  const lowered = text.normalize().toLowerCase();
  const segments = new Intl.Segmenter(undefined, { granularity: "word" }).segment(lowered);
  const words = [];
  let from = 0;
  for (const { word, pull } of pulls) {
    const [, mark, token] = word.match(/^(NOT_)?(.*)/s);
    const at = FRAGMENT.test(token) ? lowered.indexOf(token.split(" ")[0], from) : -1;
    const whole = segments.containing(at);
    if (whole && whole.index === words.at(-1)?.start) words.at(-1).pull += pull;
    else words.push({ word: whole ? (mark ?? "") + whole.segment : word, pull, start: whole?.index });
    if (whole) from = at + (token.includes(" ") ? token.split(" ").length : 1);
  }
  return words;
}

function render(text, { label, probabilities, words, known_words: known }) {
  const ranked = Object.entries(probabilities).sort(([, a], [, b]) => b - a);
  const rival = ranked.map(([other]) => other).find((other) => other !== label);
  if (rival === undefined) return [remark("Only one class is known so far: ", name(label))];
  const pulls = inWholeWords(text, words.map(({ word, scores }) => ({ word, pull: scores[label] - scores[rival] })));
  const strongest = Math.max(0.5, ...pulls.map(({ pull }) => Math.abs(pull)));
  const chip = ({ word, pull }) =>
    html(
      "span",
      { class: pull < 0 ? "word against" : "word for", "--share": Math.abs(pull) / strongest },
      name(word),
      html("small", {}, ` ${pull < 0 ? "−" : "+"}${Math.abs(pull).toFixed(1)}`),
    );
  const rows = ranked.slice(0, CLASSES_SHOWN).map(([each, p]) => [name(each), bar(p), percent(p)]);
  return [
    known || words.at(-1)?.word === ENCODER ? "" : html("p", { class: "waiting warning" }, "The model has seen none of these words, so this is a guess."),
    table(["Class", "", "Probability"], rows),
    html("p", {}, "For ", html("b", {}, name(label)), " over ", name(rival), ":"),
    html("div", { class: "words" }, ...pulls.map(chip)),
  ];
}

let asking; // Aborts the request under way, if there is one.
let answeredBy; // The version of the model whose answer is shown.

async function ask() {
  const text = byId("tweet").value;
  if (!text.trim()) return;
  const mine = (asking = new AbortController());
  const answer = await fetch("explain", {
    method: "POST",
    body: text,
    signal: AbortSignal.any([mine.signal, AbortSignal.timeout(PATIENCE_MS)]),
  })
    .then((response) => response.json())
    .catch(() => ({ message: "The worker does not answer." }));
  if (mine.signal.aborted) return;
  [asking, answeredBy] = [null, answer.model];
  show("explanation", ...(answer.message ? [remark(answer.message)] : render(text, answer)));
}

export function explainAgain(version) {
  if (!asking && (version === undefined || version !== answeredBy)) ask();
}

export function explainWhileTyping() {
  byId("tweet").addEventListener("input", ({ target }) => {
    asking?.abort();
    const timer = setTimeout(ask, TYPING_PAUSE_MS);
    asking = { abort: () => clearTimeout(timer) };
    show("explanation", target.value.trim() ? remark("Asking…") : "");
  });
}
