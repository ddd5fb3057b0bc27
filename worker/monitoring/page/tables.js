import { bar, byId, html, name, percent, remark, show, table, whole } from "./elements.js";

const ALARMS_SHOWN = 4;
const WIDEST_MATRIX = 6;
export const CAUSES = { accuracy: "Accuracy", macro_f1: "Macro F1" };

export function showAlarms(model) {
  const rows = (model?.alarms ?? []).toReversed().slice(0, ALARMS_SHOWN).map((alarm, index) => [
    `${CAUSES[alarm.cause]} fell`,
    whole(alarm.onset),
    whole(alarm.raised),
    index === 0 && model.drifting ? "still on" : whole(alarm.until),
    html("td", { class: "text" }, alarm.raised_ms ? new Date(alarm.raised_ms).toLocaleString() : "–"),
  ]);
  const headings = ["Alarm", "Began near version", "Raised at version", "Ended at version", "Time raised"];
  show("alarms", rows.length ? table(headings, rows, "wide") : "");
}

function nothingScored(model) {
  return remark(
    model?.scores_restarted
      ? "Scores start afresh when a model is promoted or restored, and no label has been scored since."
      : "No labels scored yet.",
  );
}

// Each class's mistakes, commonest first.
function mistakesOf({ classes, counts }) {
  return classes.map((actual, row) =>
    counts[row]
      .map((count, column) => ({ actual, predicted: classes[column], count }))
      .filter(({ predicted, count }) => count && predicted !== actual)
      .sort((a, b) => b.count - a.count),
  );
}

export function showClasses(model) {
  if (!model?.windows.recent.labels) return show("classes", nothingScored(model));
  const mistakes = mistakesOf(model.confusion);
  const rows = model.confusion.classes
    .map((label, row) => ({ label, mistake: mistakes[row][0], ...model.class_scores[label] }))
    .sort((a, b) => (a.f1 ?? 2) - (b.f1 ?? 2) || b.labels - a.labels)
    .map(({ label, mistake, labels, precision, recall, f1 }) => [
      name(label),
      ...[f1, precision, recall].map(percent),
      whole(labels),
      html("td", { class: "text" }, ...(mistake ? [name(mistake.predicted), ` (${whole(mistake.count)})`] : ["–"])),
    ]);
  show("classes", table([`Class (all ${rows.length})`, "F1", "Precision", "Recall", "Labels", "Most often taken for"], rows, "wide"));
}

export function showConfusion(model) {
  if (!model?.windows.recent.labels) return show("confusion", nothingScored(model));
  const { classes, counts } = model.confusion;
  if (classes.length > WIDEST_MATRIX) {
    const commonest = mistakesOf(model.confusion).flat().sort((a, b) => b.count - a.count);
    const rows = commonest.map(({ actual, predicted, count }) => [
      name(actual),
      html("td", { class: "text" }, name(predicted)),
      whole(count),
    ]);
    return show("confusion", rows.length ? table(["Actual", "Predicted", "Labels"], rows) : remark("No mistakes."));
  }
  const rows = classes.map((actual, row) => {
    const { labels } = model.class_scores[actual];
    const cell = (count, column) =>
      html("td", { class: row === column ? "hit" : "miss", "--share": count / (labels || 1) }, whole(count));
    return [html("span", {}, html("small", {}, `${row + 1} `), name(actual)), ...counts[row].map(cell)];
  });
  show("confusion", table(["Actual ↓ predicted →", ...classes.map((_, column) => `${column + 1}`)], rows, "matrix"));
}

export function showMix({ signals: { recent, reference }, mix_shift: shift, messages: { classified } }) {
  if (!recent.predictions) {
    const unanswered = `Tweets passed on with no label, as nothing had been learned: ${whole(classified)}.`;
    return show("mix", remark(classified ? unanswered : "No tweets classified yet."));
  }
  // Maps, because a class may be called "constructor".
  const [now, before] = [recent, reference].map((window) => new Map(Object.entries(window.mix)));
  const widest = Math.max(...now.values(), ...before.values());
  const rows = [...new Set([...before.keys(), ...now.keys()])].map((label) => {
    const share = now.get(label) ?? 0;
    const earlier = reference.predictions ? (before.get(label) ?? 0) : null;
    return [name(label), bar(share / widest, earlier && earlier / widest), percent(share), percent(earlier)];
  });
  show(
    "mix",
    table(["Class", "", "Recent", "Reference"], rows),
    shift == null ? "" : remark(`${percent(shift)} of predictions have moved to another class.`),
  );
}

export function showSlices(model) {
  const slices = Object.entries(model?.slices ?? {}).sort(([, a], [, b]) => b.labels - a.labels);
  const rows = slices.map(([value, { labels, accuracy, recent_accuracy: recent }]) => [
    name(value),
    bar(recent, accuracy),
    percent(recent),
    percent(accuracy),
    whole(labels),
  ]);
  byId("slices").parentElement.hidden = !rows.length;
  show("slices", table(["Slice", "", "Recent", "All", "Labels"], rows, "wide"));
}

export function showLabelling({ model, verdicts, reviews, waiting_verdicts: { held, longest_seconds: longest } }) {
  const { audit, all } = model?.served ?? {};
  const counts = [
    ["Sent for review as unsure", reviews.unsure],
    ["Sent for review as an audit", reviews.audit],
    ["Verdicts joined to their tweet", verdicts.joined],
    ["Verdicts outdated by a later one", verdicts.outdated],
    ["Verdicts for an unknown id", verdicts.unknown_id],
    ["Verdicts whose tweet had expired", verdicts.tweet_expired],
    [`Verdicts waiting${held ? `, for up to ${whole(longest)} s` : ""}`, held],
  ].filter(([, count]) => count);
  const score = ({ accuracy, interval: [low, high] }) => `${percent(accuracy)} (${percent(low)} to ${percent(high)})`;
  byId("labelling").parentElement.hidden = !counts.length && !all?.labels;
  show(
    "labelling",
    audit?.labels
      ? html("p", {}, "Served accuracy ", html("b", {}, score(audit)), `, from ${whole(audit.labels)} audited tweets.`)
      : remark("No audited tweet has a verdict yet; --audit-rate chooses a fair sample."),
    all?.labels ? remark(`${score(all)} over all ${whole(all.labels)} verdicts, which include tweets chosen for being unsure.`) : "",
    counts.length ? table(["This worker", "Count"], counts.map(([what, count]) => [what, whole(count)])) : "",
  );
}
