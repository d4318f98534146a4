// Small parts that the rest of the page is made of.

const byId = (id) => document.getElementById(id);
const day = (memory) => memory.said_at.slice(0, 10);
const number = (n) => n.toLocaleString("en");
const counted = (n, one = "memory", many = "memories") => `${number(n)} ${n === 1 ? one : many}`;
const capitalised = (text) => text.slice(0, 1).toUpperCase() + text.slice(1);
const shortened = (text, length = 160) => (text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text);

// Strings become text nodes, so nothing that was stored is ever parsed as HTML.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

// The second click of a double click is ignored: by then another memory's button may be under the pointer.
function button(label, onClick, className) {
  const made = element("button", className, label);
  made.addEventListener("click", (event) => event.detail < 2 && onClick());
  made.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
  return made;
}

function link(label, href, className) {
  return keyed(Object.assign(element("a", className, label), { href }), href);
}

function onSubmit(id, handle) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    handle();
  });
}

function definitions(pairs) {
  const given = pairs.filter(([, value]) => value);
  return element("dl", "", ...given.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]));
}

function section(title, className, ...body) {
  return element("section", className, element("h3", "", title), ...body);
}

function disclosure(label, key, ...body) {
  return element("details", "plain", keyed(element("summary", "", label), key), ...body);
}

function tags(...labels) {
  const parts = labels.filter(Boolean).flatMap((tag, i) => [i && " · ", element("bdi", "", tag)]);
  return element("span", "quiet", ...parts);
}

// Each choice is a [value, label] pair. The options are replaced only if they differ, so as not to disturb an open
// menu.
function setOptions(select, choices, chosen) {
  if (String(choices) !== String([...select.options].map(({ value, textContent }) => [value, textContent]))) {
    select.replaceChildren(...choices.map(([value, label]) => new Option(label, value)));
  }
  if (select.value !== chosen) select.value = chosen;
}

// Replaces the children. Open <details> stay open and the focus is kept, by matching old and new elements by their key.
function redraw(parent, children) {
  if (children.length === parent.children.length && children.every((child, i) => child === parent.children[i])) return;
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  const open = new Set([...parent.querySelectorAll("[open] > summary")].map((summary) => summary.dataset.key));
  parent.replaceChildren(...children);
  for (const summary of parent.querySelectorAll("summary")) summary.parentNode.open = open.has(summary.dataset.key);
  if (focused) (focused.isConnected ? focused : withKey(parent, focused.dataset.key))?.focus({ preventScroll: true });
}

// For parts that are rebuilt on every draw. If the HTML is the same, the old elements stay, since replacing them would
// lose a text selection or a click in progress.
function redrawIfChanged(parent, children) {
  const markup = (nodes) => [...nodes].map((node) => node.outerHTML.replaceAll(' open=""', "")).join("");
  if (markup(children) !== markup(parent.children)) redraw(parent, children);
}

// Gives an element the key by which `redraw` recognises its replacement.
function keyed(made, ...key) {
  made.dataset.key = key.join(" ");
  return made;
}

function withKey(parent, key) {
  return [...parent.querySelectorAll("[data-key]")].find((own) => own.dataset.key === key);
}
