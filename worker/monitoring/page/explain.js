import { bar, byId, html, name, percent, remark, show, table } from "./elements.js";

const CLASSES_SHOWN = 5;
const TYPING_PAUSE_MS = 200;

function render({ label, probabilities, words }) {
  const ranked = Object.entries(probabilities).sort(([, a], [, b]) => b - a);
  const rival = ranked.map(([other]) => other).find((other) => other !== label);
  if (rival === undefined) return [remark(`Only one class is known so far: ${label}.`)];
  const pulls = words.map(({ scores }) => scores[label] - scores[rival]);
  const strongest = Math.max(0.5, ...pulls.map(Math.abs));
  const chip = (pull, index) =>
    html(
      "span",
      { class: pull < 0 ? "word against" : "word for", "--share": Math.abs(pull) / strongest },
      html("bdi", {}, words[index].word),
      html("small", {}, ` ${pull < 0 ? "−" : "+"}${Math.abs(pull).toFixed(1)}`),
    );
  const rows = ranked.slice(0, CLASSES_SHOWN).map(([each, p]) => [name(each), bar(p), percent(p)]);
  return [
    table(["Class", "", "Probability"], rows),
    html("p", {}, "For ", html("b", {}, html("bdi", {}, label)), " over ", html("bdi", {}, rival), ":"),
    html("div", { class: "words" }, ...pulls.map(chip)),
  ];
}

async function explain(text) {
  if (!text.trim()) return [];
  try {
    const response = await fetch("explain", { method: "POST", body: text });
    return response.ok ? render(await response.json()) : [remark(await response.text())];
  } catch {
    return [remark("The worker does not answer.")];
  }
}

export function explainWhileTyping() {
  const box = byId("tweet");
  let timer;
  box.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(async () => {
      const text = box.value;
      const answer = await explain(text);
      if (box.value === text) show("explanation", ...answer);
    }, TYPING_PAUSE_MS);
  });
}
