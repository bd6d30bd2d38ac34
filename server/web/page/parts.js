// The pieces that views are made of. A string only ever becomes a text node.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}
const el = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const shape = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// patch changes only what differs, so that a refresh spares selections, focus and scrolling.
function patch(parent, wanted) {
  const present = [...parent.childNodes];
  wanted.forEach((node, i) => {
    const old = present[i];
    if (!old) parent.append(node);
    else if (old.isEqualNode(node)) return;
    else if (old.nodeName !== node.nodeName || !old.attributes) old.replaceWith(node);
    else {
      for (const { name } of [...old.attributes]) if (!node.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of node.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
      patch(old, [...node.childNodes]);
    }
  });
  present.slice(wanted.length).forEach((old) => old.remove());
}

const absent = "–";
const count = (n) => (n == null ? absent : Math.round(n).toLocaleString("en"));
const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
const percent = (share) => (share == null ? absent : `${Number((100 * share).toPrecision(3))}%`);

// rounded writes x to the second digit of its error.
function rounded(x, error) {
  if (x == null) return absent;
  if (!(error > 0) || x === 0) return String(Number(x.toPrecision(6)));
  const place = Math.floor(Math.log10(error)) - 1;
  if (Math.abs(x) < 1e9 && place > -8) return x.toFixed(Math.max(0, -place)).replace(/^-([0.]+)$/, "$1");
  return x.toExponential(Math.min(16, Math.max(0, Math.floor(Math.log10(Math.abs(x))) - place)));
}
const estimate = (x, error) => rounded(x, error) + (x != null && error > 0 ? ` ± ${rounded(error, error)}` : "");
const isRough = (of) => of.log_evidence != null && of.log_evidence_error == null;
const evidence = (of) => (isRough(of) ? rounded(of.log_evidence, 1) : estimate(of.log_evidence, of.log_evidence_error));

function duration(seconds) {
  const units = [[86400, "days"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.round(seconds / size)} ${unit}`;
}

function bytes(size) {
  const [unit, name] = [[1e9, "GB"], [1e6, "MB"]].find(([unit]) => size >= unit) ?? [1e3, "kB"];
  return `${Math.ceil(size / unit)} ${name}`;
}

const date = (text) => new Date(text).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

const muted = (...content) => el("p", { class: "muted" }, content);
const bar = (value, max) => el("progress", { value, max: Math.max(max, 1) });
const banner = (tone, ...content) => el("div", { class: `banner ${tone}` }, content);
const card = (title, note, ...content) =>
  el("section", { class: "card" }, el("h2", {}, title, note && el("small", {}, note)), content);
const tile = (label, value, ...below) =>
  el("div", { class: "card" }, el("span", { class: "muted" }, label), el("strong", {}, value), below);

// unfolded holds the keys of the folds that are open. What a closed one hides is not built.
const unfolded = new Set();
const fold = (key, closed, open) =>
  el("button", { type: "button", "data-fold": key, "aria-expanded": unfolded.has(key) }, unfolded.has(key) ? open : closed);

// A column is its heading, a function from a row to its cell, and perhaps a class.
// On a narrow screen, each row of a "wide" table becomes a block with its own headings.
function table(rows, columns, kind = "") {
  const line = (tag, content) => el("tr", {}, columns.map((column) => el(tag, { class: column[2] ?? "", "data-heading": column[0] }, content(column))));
  return el("table", { class: kind },
    el("thead", {}, line("th", ([heading]) => heading)),
    el("tbody", {}, rows.map((row, i) => line("td", ([, cell]) => cell(row, i)))));
}

function ticks(low, high) {
  const rough = (high - low) / 5, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  return { step, values: Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step) };
}

// chart draws ln Z against calls. Early estimates lie far below the last, so the
// scale is set by the errors and the later estimates, and the rest is cut off.
function chart(trace) {
  const later = trace.slice(Math.floor(trace.length / 2)), last = trace.at(-1);
  const values = later.map((point) => point.log_evidence);
  const margin = Math.max(1.5 * Math.min(5, Math.max(...later.map((point) => point.log_evidence_error ?? 1))), 0.02, 1e-9 * Math.abs(last.log_evidence));
  const low = Math.max(Math.min(...values), last.log_evidence - 50) - 2 * margin, high = Math.max(...values) + margin;
  const levels = ticks(low, high), label = (value) => rounded(value, 10.1 * levels.step);
  // The labels get the room they need, and on a narrow screen the plot shrinks, not they.
  const left = 12 + 8 * Math.max(...levels.values.map((value) => label(value).length));
  const [width, height, top] = [Math.max(120, Math.min(566, innerWidth - 52) - left), 200, 8];
  const most = Math.max(last.calls, 5);
  const x = (calls) => (width * calls) / most;
  const y = (value) => Math.max(-1e4, Math.min(1e4, (height * (high - value)) / (high - low)));
  // Until the error is known there is no band, and the line is dashed.
  const firm = trace.slice(trace.findLastIndex(isRough) + 1);
  const path = (points, errors = 0) => points.map((point) => `${x(point.calls)},${y(point.log_evidence + errors * point.log_evidence_error)}`);
  const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
  return shape("svg", { class: "chart", viewBox: `${-left} ${-top} ${width + left + 18} ${height + top + 24}`, role: "img", "aria-label": "ln Z against calls" },
    levels.values.map((value) => [
      shape("line", { x1: 0, x2: width, y1: y(value), y2: y(value) }),
      shape("text", { x: -8, y: y(value) + 4, "text-anchor": "end" }, label(value)),
    ]),
    ticks(0, most).values.map((calls) => shape("text", { x: x(calls), y: height + 18, "text-anchor": "middle" }, compact.format(calls))),
    shape("svg", { width, height },
      shape("polygon", { points: [...path(firm, 1), ...path(firm, -1).reverse()].join(" ") }),
      shape("polyline", { class: "rough", points: path(trace).join(" ") }),
      shape("polyline", { points: path(firm).join(" ") })),
    firm.length > 0 && shape("circle", { cx: x(last.calls), cy: y(last.log_evidence), r: 3 }));
}
