import { byId, clock, compact, remark, show, svg, whole } from "./elements.js";

const MARGIN = { left: 40, right: 8, top: 8, bottom: 20 };

// Round values, about `count` steps apart, from at or below `low` to at or above `high`.
function ticks(low, high, count) {
  const rough = (high - low) / count;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough * 0.999);
  const first = Math.floor(low / step + 1e-6);
  const last = Math.ceil(high / step - 1e-6);
  return Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
}

function linePath(xs, ys, toX, toY) {
  const point = (y, index) =>
    y == null ? "" : `${ys[index - 1] == null ? "M" : "L"}${toX(xs[index]).toFixed(1)} ${toY(y).toFixed(1)}`;
  return ys.map(point).join("");
}

function draw(id, { title, xs, lines, xTicks, yTicks, xLabel, yLabel, alarms = [] }) {
  const { clientWidth: width, clientHeight: height } = byId(id);
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
  const toX = (x) => left + ((right - left) * Math.max(0, x - xs[0])) / (xs.at(-1) - xs[0]);
  const toY = (y) => bottom - ((bottom - top) * (y - yTicks[0])) / (yTicks.at(-1) - yTicks[0]);
  const anchor = (x) => (toX(x) > right - 20 ? "end" : toX(x) === left ? "start" : "middle");

  const grid = yTicks.flatMap((y) => [
    svg("line", { class: "grid", x1: left, x2: right, y1: toY(y), y2: toY(y) }),
    svg("text", { x: left - 6, y: toY(y) + 4, "text-anchor": "end" }, yLabel(y)),
  ]);
  const axis = xTicks
    .filter((x) => x >= xs[0] && x <= xs.at(-1))
    .map((x) => svg("text", { x: toX(x), y: height - 4, "text-anchor": anchor(x) }, xLabel(x)));
  const bands = alarms
    .filter((alarm) => alarm.until >= xs[0])
    .flatMap((alarm) => {
      const [from, to] = [alarm.raised, alarm.until].map((version) => Math.min(toX(version), right));
      return [
        svg("rect", { class: "alarm", x: from, width: to - from, y: top, height: bottom - top }),
        svg("line", { class: "alarm", x1: from, x2: from, y1: top, y2: bottom }),
      ];
    });
  const paths = Object.entries(lines).map(([kind, ys]) =>
    svg("path", { class: kind, d: linePath(xs, ys, toX, toY) }),
  );
  show(id, svg("svg", { width, height, role: "img", "aria-label": title }, ...grid, ...axis, ...bands, ...paths));
}

export function drawScores(model) {
  const xs = model?.history.version ?? [];
  if (xs.length < 2) return show("scores", remark("The chart begins after 200 labels."));
  const { reference, macro_f1: f1, accuracy } = model.history;
  const scores = [...reference, ...f1, ...accuracy].filter((score) => score != null);
  draw("scores", {
    title: "Accuracy and macro F1 by model version",
    xs,
    lines: { reference, f1, accuracy },
    alarms: model.alarms,
    xTicks: ticks(xs[0], xs.at(-1), byId("scores").clientWidth / 90),
    yTicks: ticks(Math.max(0, Math.min(...scores) - 0.02), Math.min(1, Math.max(...scores) + 0.02), 6),
    xLabel: whole,
    yLabel: (ratio) => `${+(100 * ratio).toFixed(1)}%`,
  });
}

export function drawTraffic(traffic) {
  const xs = traffic.map((pulse) => pulse.time);
  for (const [id, field] of Object.entries({ throughput: "per_second", lag: "input_lag" })) {
    const ys = traffic.map((pulse) => pulse[field]);
    if (xs.length < 2) {
      show(id, remark("Measuring…"));
      continue;
    }
    draw(id, {
      title: `The last minutes' ${id}`,
      xs,
      lines: { [id]: ys },
      xTicks: [xs[0], xs.at(-1)],
      yTicks: ticks(0, Math.max(2, ...ys), 2),
      xLabel: clock,
      yLabel: compact,
    });
  }
}
