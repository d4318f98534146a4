// Small parts that the rest of the page is made of.

const FACTORS = {
  utility: "Utility",
  confidence: "Confidence",
  novelty: "Novelty",
  recency: "Recency",
  type_prior: "Type prior",
};

const byId = (id) => document.getElementById(id);
const day = (memory) => memory.said_at.slice(0, 10);
const counted = (n) => `${n.toLocaleString("en")} ${n === 1 ? "memory" : "memories"}`;
const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

// Strings become text nodes, so nothing that was stored is ever parsed as HTML.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

function button(label, onClick, className) {
  const made = element("button", className, label);
  made.addEventListener("click", onClick);
  return made;
}

function gauge(value, label) {
  const fill = element("span", value < 0 && "negative");
  fill.style.width = `${100 * Math.abs(value)}%`;
  return element("span", "gauge", label, element("span", "track", fill), element("span", "", value.toFixed(2)));
}

function definitions(pairs) {
  const given = pairs.filter(([, value]) => value);
  return element("dl", "", ...given.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]));
}

// The values are in the order of FACTORS.
function factorsOf(values, score) {
  const factors = Object.values(FACTORS).map((name, place) => [name, gauge(values[place])]);
  return definitions([...factors, ["Score", gauge(score)]]);
}

function section(title, body, className) {
  return element("section", className, element("h3", "", title), body);
}

function tags(...labels) {
  return element("span", "quiet", ...labels.filter(Boolean).flatMap((tag, i) => [i && " · ", element("bdi", "", tag)]));
}

function wording(memory) {
  const context = memory.context && element("bdi", "quiet", memory.context);
  return element("span", "words", context, element("bdi", "text", memory.text));
}

// Whatever had the focus keeps it. If it was drawn anew, the element with its `data-key` gets it.
function redraw(parent, children) {
  if (children.length === parent.children.length && children.every((child, i) => child === parent.children[i])) return;
  const focused = parent.contains(document.activeElement) && document.activeElement;
  parent.replaceChildren(...children);
  const twins = [...parent.querySelectorAll("[data-key]")].filter((own) => own.dataset.key === focused?.dataset?.key);
  (focused.isConnected ? focused : twins[0])?.focus({ preventScroll: true });
}

function keyed(made, ...key) {
  made.dataset.key = key.join(" ");
  return made;
}
