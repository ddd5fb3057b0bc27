// What the worker is doing, in a word for the header and in full for the banners.
import { age, byId, clock, html, name, percent, show, whole } from "./elements.js";
import { CAUSES } from "./tables.js";

const TROUBLES = {
  kafka_unreachable: "Kafka is unreachable",
  kafka_refused: "Kafka refuses the worker",
  kafka_failing: "Kafka is failing",
  registry_unavailable: "The schema registry is unavailable",
};
const [SOME_DEAD_LETTERS, MOSTLY_DEAD_LETTERS] = [0.1, 0.5];

const code = (text) => html("code", {}, text);
const notice = (tone, state, ...words) => ({ tone, state, words });
const since = (then, now) => `${clock(then)} (${age(now - then)})`;

function stalled({ alive }) {
  return !alive && notice("bad", "Stalled", "The worker's loop has stopped turning. Its log may say why.");
}

function troubled({ trouble, time }) {
  if (!trouble) return null;
  const state = TROUBLES[trouble.reason] ?? "Work has stopped";
  return notice("bad", state, `Since ${since(trouble.since, time)}: `, name(trouble.cause));
}

function starting({ ready, trouble }) {
  return !ready && !trouble && notice("waiting", "Connecting or catching up");
}

function deadLetters({ dead_letter_share: share, topics }) {
  if (share < SOME_DEAD_LETTERS) return null;
  return notice(
    share < MOSTLY_DEAD_LETTERS ? "waiting" : "bad",
    "Dead letters",
    `${percent(share)} of the latest messages could not be used. They are in the topic `,
    code(topics.dead_letters),
    ", with the reason in a header; ",
    code("tallybird doctor"),
    " checks the field names.",
  );
}

function drift({ model }) {
  if (!model?.drifting) return null;
  const { cause, onset } = model.alarms.at(-1);
  const confusions = model.grown_confusions.flatMap(({ actual, predicted, count, labels }, index) => [
    index ? "; " : "Confused more than before: ",
    html("b", {}, name(actual)),
    " taken for ",
    html("b", {}, name(predicted)),
    ` in ${whole(count)} of ${whole(labels)}`,
  ]);
  return notice(
    "bad",
    "Drift",
    `${CAUSES[cause]} has fallen since about version ${whole(onset)}. `,
    ...confusions,
    confusions.length ? ". " : "",
    "If the labels are at fault, find them with ",
    code("tallybird journal"),
    " and drop them with: ",
    code(`tallybird rebuild --skip ${onset}..TO --promote`),
  );
}

function verdictsWait({ waiting_verdicts: { trouble } }) {
  return trouble && notice("waiting", "Verdicts wait", "Tweets are still classified. The cause: ", name(trouble));
}

function empty({ model, topics, ready }) {
  if (!ready || model?.version) return null;
  return notice(
    "waiting",
    "Waiting for labels",
    "This worker reads ",
    code(topics.input.join(", ")),
    " and writes predictions to ",
    code(topics.output),
    ". To teach it, send a labelled file to the same brokers: ",
    code(`tallybird send FILE --topic ${topics.input[0]}`),
  );
}

function snapshots({ snapshot_failures: failures }) {
  return failures && notice("waiting", `Steady; failed snapshots: ${failures}`);
}

// The first names the state.
function showNotices(notices) {
  const { tone, state } = notices[0] ?? notice("good", "Steady");
  byId("state").className = `pill ${tone}`;
  show("state", state);
  document.title = `Tallybird: ${state}`;
  const banner = ({ tone, state, words }) => html("p", { class: tone }, html("b", {}, `${state}. `), ...words);
  show("banner", ...notices.filter(({ words }) => words.length).map(banner));
}

export function showState(status) {
  const checks = [stalled, troubled, starting, deadLetters, drift, verdictsWait, empty, snapshots];
  showNotices(checks.map((check) => check(status)).filter(Boolean));
}

export function showSilence(lastAnswer) {
  const words = lastAnswer ? [`The figures below are from ${since(lastAnswer, Date.now() / 1000)}.`] : [];
  showNotices([notice("bad", "The worker does not answer", ...words)]);
}
