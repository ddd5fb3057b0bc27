// Labels and tweets come from outside. They reach the page only as text nodes made here.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("--")) node.style.setProperty(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const byId = (id) => document.getElementById(id);

// A panel that has not changed is left alone, so that text in it stays selected.
export function show(id, ...children) {
  const panel = byId(id);
  const next = panel.cloneNode();
  next.append(...children);
  if (!next.isEqualNode(panel)) panel.replaceChildren(...next.childNodes);
}

export const remark = (...words) => html("p", { class: "quiet" }, ...words);

export const name = (text) => html("bdi", {}, text);

export const bar = (share, mark) =>
  html("span", { class: mark == null ? "bar" : "bar marked", "--share": share, "--mark": mark ?? 0 });

// A table that is `wide` gives each row's name a line of its own on a phone.
export function table(headings, rows, kind = "") {
  const cell = (content) => (content.tagName === "TD" ? content : html("td", {}, content));
  const row = ([first, ...rest]) => html("tr", {}, html("th", { scope: "row" }, first), ...rest.map(cell));
  return html(
    "table",
    { class: kind, "--columns": headings.length - 1 },
    html("thead", {}, html("tr", {}, ...headings.map((heading) => html("th", { scope: "col" }, heading)))),
    html("tbody", {}, ...rows.map(row)),
  );
}

export const percent = (ratio) => (ratio == null ? "–" : `${(100 * ratio).toFixed(1)}%`);
export const whole = (number) => Math.round(number).toLocaleString("en");
export const compact = (number) =>
  number.toLocaleString("en", { notation: "compact", maximumFractionDigits: 1 });
export const clock = (seconds) => new Date(1000 * seconds).toLocaleTimeString();

export function age(seconds) {
  const [unit, size] = Object.entries({ d: 86400, h: 3600, min: 60 }).find(([, size]) => seconds >= size) ?? ["s", 1];
  return `${Math.floor(Math.max(0, seconds) / size)} ${unit} ago`;
}
