import { drawScores, drawTraffic } from "./charts.js";
import { age, html, percent, show, whole } from "./elements.js";
import { explainAgain, explainWhileTyping } from "./explain.js";
import { showSilence, showState } from "./state.js";
import { showAlarms, showClasses, showConfusion, showLabelling, showMix, showSlices } from "./tables.js";

const REFRESH_MS = 2000;
const PATIENCE_MS = 6000;

function showSummary({ model, time, topics }) {
  const parts = model && [
    `version ${whole(model.version)}`,
    `${model.preset} preset`,
    `${whole(model.vocabulary)} features`,
    ...(model.last_label_ms ? [`last label ${age(time - model.last_label_ms / 1000)}`] : []),
  ];
  show("summary", [`group ${topics.group}`, ...(parts ?? [])].join(" · "));
}

function showTiles({ model, signals, per_second: rate, lag, messages, trouble }) {
  const tile = (title, figure, note, tone = "") =>
    html(
      "div",
      { class: tone },
      html("dt", {}, title),
      html("dd", { class: "figure" }, figure),
      html("dd", { class: "quiet" }, note),
    );
  const earlier = (what, ratio) => (ratio == null ? `no ${what} yet` : `${what} ${percent(ratio)}`);
  const score = (title, field) =>
    tile(
      title,
      percent(model?.windows.recent[field]),
      model?.windows.recent.labels ? earlier("reference", model.windows.reference[field]) : unscored(model),
      model?.drifting ? "bad" : "",
    );
  const signal = (title, field) =>
    tile(title, percent(signals.recent[field]), earlier("reference", signals.reference[field]));
  show(
    "tiles",
    score("Accuracy", "accuracy"),
    score("Macro F1", "macro_f1"),
    signal("Mean confidence", "confidence"),
    signal("Unknown words", "unknown_words"),
    tile("Messages a second", whole(rate), `${whole(messages.dead_letter)} dead letters in all`),
    tile("Lag", whole(lag.input_messages), trouble ? "when last known" : `${whole(lag.journal_records)} in the journal`),
  );
}

const unscored = (model) => (model?.scores_restarted ? "starts afresh after a promotion" : "no labels scored yet");

function showStatus(status) {
  for (const showPart of [showState, showSummary, showTiles, showMix, showLabelling]) showPart(status);
  for (const showPart of [drawScores, showAlarms, showClasses, showConfusion, showSlices]) showPart(status.model);
  drawTraffic(status.traffic);
}

async function refresh(lastAnswer) {
  const status = await fetch("status.json", { signal: AbortSignal.timeout(PATIENCE_MS) })
    .then((response) => response.json())
    .catch(() => null);
  setTimeout(refresh, REFRESH_MS, status ? Date.now() / 1000 : lastAnswer);
  document.querySelector("main").classList.toggle("stale", !status);
  if (status) showStatus(status);
  else showSilence(lastAnswer);
  explainAgain(status?.model?.version);
}

explainWhileTyping();
refresh();
