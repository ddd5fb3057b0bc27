import { drawScores, drawTraffic } from "./charts.js";
import { byId, html, percent, show, whole } from "./elements.js";
import { explainWhileTyping } from "./explain.js";
import { CAUSES, showAlarms, showConfusion, showMix, showSlices } from "./tables.js";

const REFRESH_MS = 2000;
const PULSES_AVERAGED = 5;

function showState(tone, text) {
  byId("state").className = `pill ${tone}`;
  show("state", text);
  document.title = `Tallybird: ${text}`;
}

function stateOf({ alive, ready, model, snapshot_failures: failures }) {
  if (!alive) return ["bad", "Stalled"];
  if (!ready) return ["waiting", "Connecting or catching up"];
  if (model?.drifting) return ["bad", "Drift"];
  if (!model?.version) return ["waiting", "Waiting for labels"];
  return failures ? ["waiting", `Steady; failed snapshots: ${failures}`] : ["good", "Steady"];
}

function age(seconds) {
  const [unit, size] = Object.entries({ d: 86400, h: 3600, min: 60 }).find(([, size]) => seconds >= size) ?? ["s", 1];
  return `${Math.floor(Math.max(0, seconds) / size)} ${unit} ago`;
}

function showSummary({ model, time }) {
  const parts = model && [
    `version ${whole(model.version)}`,
    `${model.preset} preset`,
    `${whole(model.vocabulary)} features`,
    ...(model.last_label_ms ? [`last label ${age(time - model.last_label_ms / 1000)}`] : []),
  ];
  show("summary", parts?.join(" · ") ?? "");
}

function showBanner(model) {
  byId("banner").hidden = !model?.drifting;
  if (!model?.drifting) return;
  const { cause, onset } = model.alarms.at(-1);
  show(
    "banner",
    html("b", {}, `${CAUSES[cause]} has fallen since about version ${whole(onset)}. `),
    "If the labels are at fault, find them with ",
    html("code", {}, "tallybird journal"),
    " and drop them with ",
    html("code", {}, `tallybird rebuild --skip ${onset}..TO --promote`),
    ".",
  );
}

function showTiles({ model, signals, traffic, lag, messages }) {
  const tile = (title, figure, note, tone = "") =>
    html(
      "div",
      { class: tone },
      html("dt", {}, title),
      html("dd", { class: "figure" }, figure),
      html("dd", { class: "quiet" }, note),
    );
  const score = (title, field) =>
    tile(
      title,
      percent(model?.windows.recent[field]),
      `reference ${percent(model?.windows.reference[field])}`,
      model?.drifting ? "bad" : "",
    );
  const signal = (title, field) =>
    tile(title, percent(signals.recent[field]), `before ${percent(signals.reference[field])}`);
  const pulses = traffic.slice(-PULSES_AVERAGED);
  const rate = pulses.reduce((sum, pulse) => sum + pulse.per_second / pulses.length, 0);
  show(
    "tiles",
    score("Accuracy", "accuracy"),
    score("Macro F1", "macro_f1"),
    signal("Mean confidence", "confidence"),
    signal("Unknown words", "unknown_words"),
    tile("Messages a second", whole(rate), `${whole(messages.dead_letter)} dead letters in all`),
    tile("Lag", whole(lag.input_messages), `${whole(lag.journal_records)} in the journal`),
  );
}

function showStatus(status) {
  showState(...stateOf(status));
  for (const showPart of [showSummary, showTiles, showMix]) showPart(status);
  for (const showPart of [showBanner, drawScores, showAlarms, showConfusion, showSlices]) showPart(status.model);
  drawTraffic(status.traffic);
}

async function refresh() {
  const status = await fetch("status.json", { signal: AbortSignal.timeout(5 * REFRESH_MS) })
    .then((response) => response.json())
    .catch(() => null);
  setTimeout(refresh, REFRESH_MS);
  document.querySelector("main").classList.toggle("stale", !status);
  if (status) showStatus(status);
  else showState("bad", "The worker does not answer");
}

explainWhileTyping();
refresh();
