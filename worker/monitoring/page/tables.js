import { bar, byId, html, name, percent, remark, show, table, whole } from "./elements.js";

const ALARMS_SHOWN = 4;
export const CAUSES = { accuracy: "Accuracy", macro_f1: "Macro F1" };

export function showAlarms(model) {
  const rows = (model?.alarms ?? []).toReversed().slice(0, ALARMS_SHOWN).map((alarm, index) => [
    `${CAUSES[alarm.cause]} fell`,
    whole(alarm.onset),
    whole(alarm.raised),
    index === 0 && model.drifting ? "still on" : whole(alarm.until),
    alarm.raised_ms ? new Date(alarm.raised_ms).toLocaleString() : "–",
  ]);
  const headings = ["Alarm", "Began near version", "Raised at", "Ended at", "Time"];
  show("alarms", rows.length ? table(headings, rows) : "");
}

export function showConfusion(model) {
  if (!model?.windows.recent.labels) return show("confusion", remark("No labels scored yet."));
  const { classes, counts } = model.confusion;
  const rows = classes.map((actual, row) => {
    const { labels, f1 } = model.class_scores[actual];
    const cell = (count, column) =>
      html("td", { class: row === column ? "hit" : "miss", "--share": count / (labels || 1) }, whole(count));
    return [name(actual), ...counts[row].map(cell), f1 == null ? "–" : whole(100 * f1)];
  });
  const cut = `The ${classes.length} largest of ${model.classes.length} classes.`;
  show(
    "confusion",
    table(["", ...classes.map(name), "F1"], rows),
    classes.length < model.classes.length ? remark(cut) : "",
  );
}

export function showMix({ signals: { recent, reference }, mix_shift: shift }) {
  if (!recent.predictions) return show("mix", remark("No tweets classified yet."));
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
    table(["Class", "", "Recent", "Before"], rows),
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
  show("slices", table(["Slice", "", "Recent", "All", "Labels"], rows));
}
