"use strict";

const PAGE_SIZE = 100;
const MAX_BARS = 62;
const DAY = 86400000;

const ORDERS = {
  newest: (a, b) => b.time - a.time || b.place - a.place,
  oldest: (a, b) => a.time - b.time,
  heaviest: (a, b) => b.weight - a.weight,
  lightest: (a, b) => a.weight - b.weight,
  reinforced: (a, b) => b.activations - a.activations,
  score: (a, b) => (b.score ?? -1) - (a.score ?? -1),
};

const FACTORS = {
  utility: "Utility",
  confidence: "Confidence",
  novelty: "Novelty",
  recency: "Recency",
  type_prior: "Type prior",
};

// A period is the start of an ISO date, so that a memory is in it when its date begins the same way.
const SCALES = [
  { name: "day", length: 10 },
  { name: "month", length: 7 },
  { name: "year", length: 4 },
];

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

function gauge(value, label) {
  const fill = element("span");
  fill.style.width = `${100 * value}%`;
  return element("span", "gauge", label, element("span", "track", fill), value.toFixed(2));
}

function definitions(pairs) {
  const given = pairs.filter(([, value]) => value);
  return element("dl", "", ...given.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]));
}

function section(title, body, className) {
  return element("section", className, element("h3", "", title), body);
}

function whyKept(memory) {
  if (!memory.factors) return element("p", "quiet", "It was stored as given, so it has no factors.");
  const factors = Object.entries(FACTORS).map(([key, name]) => [name, gauge(memory.factors[key])]);
  return definitions([...factors, ["Score", memory.score !== null && gauge(memory.score)]]);
}

function inside(memory) {
  const facts = definitions([
    ["Id", element("code", "", memory.id)],
    ["Said", memory.said_at.replace("T", " ").replace(/\.\d+/, "").replace("+00:00", " UTC")],
    ["Refers to", memory.time_note],
    ["Reinforced", memory.activations === 1 ? "once" : `${memory.activations} times`],
    ["Session", memory.session_id],
    ["Messages", memory.source_ids.join(", ")],
    ["Metadata", Object.keys(memory.metadata).length && JSON.stringify(memory.metadata)],
  ]);
  const versions = memory.history.map((version) =>
    element("li", "", element("span", "quiet", day(version)), element("bdi", "text", version.text)),
  );
  const history = versions.length && section("Earlier versions", element("ol", "", ...versions), "history");
  return element("div", "inside", section("Why it was kept", whyKept(memory)), section("Details", facts), history);
}

function card(memory) {
  const question = memory.context && element("bdi", "quiet", memory.context);
  const words = element("span", "words", question, element("bdi", "text", memory.text));
  const tags = [
    day(memory),
    memory.speaker,
    memory.kind,
    memory.pinned && "pinned",
    memory.long_term && "long-term",
    memory.history.length && "revised",
  ].filter(Boolean);
  const about = element("span", "quiet", ...tags.flatMap((tag, i) => [i && " · ", element("bdi", "", tag)]));
  const weight = gauge(memory.weight, "Weight");
  weight.classList.add("quiet");
  return element("details", "", element("summary", "", words, about, weight), inside(memory));
}

// The finest scale at which the whole span fits, with its empty periods too.
function periodsOf(memories) {
  const days = memories.map(day).sort();
  const [first, last] = [Date.parse(days[0]), Date.parse(days.at(-1))];
  for (const { name, length } of SCALES) {
    const periods = new Set();
    for (let time = first; time <= last && periods.size <= MAX_BARS; time += DAY) {
      periods.add(new Date(time).toISOString().slice(0, length));
    }
    if (periods.size <= MAX_BARS) return { name, length, periods: [...periods] };
  }
  return { ...SCALES.at(-1), periods: [...new Set(days.map((date) => date.slice(0, 4)))] };
}

function start(memories) {
  const scale = periodsOf(memories);
  let period = "";
  let matches = [];

  const bars = scale.periods.map((own) => {
    const bar = element("button", "", element("span"));
    bar.addEventListener("click", () => choose(own === period ? "" : own));
    return bar;
  });

  function choose(chosen) {
    period = chosen;
    refresh();
  }

  function drawTimeline(found) {
    const counts = new Map(scale.periods.map((own) => [own, 0]));
    for (const memory of found) {
      const own = memory.said_at.slice(0, scale.length);
      counts.set(own, counts.get(own) + 1);
    }
    const most = Math.max(...counts.values());
    [...counts].forEach(([own, count], i) => {
      bars[i].title = `${own}: ${counted(count)}`;
      bars[i].disabled = !count;
      bars[i].setAttribute("aria-pressed", own === period);
      bars[i].firstChild.style.height = count ? `max(3px, ${(100 * count) / most}%)` : "0";
    });
    const peak = `The tallest bar is ${counted(most)}. Choose a bar to see its memories.`;
    byId("scale").textContent = `By the ${scale.name} that they were said. ${most ? peak : ""}`;
  }

  function showMore() {
    const list = byId("memories");
    list.append(...matches.slice(list.children.length, list.children.length + PAGE_SIZE).map(card));
    byId("more").hidden = list.children.length === matches.length;
  }

  function refresh() {
    const terms = folded(byId("search").value).split(/\s+/);
    const kind = byId("kind").value;
    const found = memories.filter((m) => (!kind || m.kind === kind) && terms.every((term) => m.words.includes(term)));
    matches = found.filter((memory) => memory.said_at.startsWith(period)).sort(ORDERS[byId("sort").value]);
    drawTimeline(found);
    const share = matches.length < memories.length ? `${matches.length.toLocaleString("en")} of ` : "";
    byId("count").textContent = `${share}${counted(memories.length)}${period && `, from ${period}`}`;
    byId("all-time").hidden = !period;
    byId("memories").replaceChildren();
    showMore();
  }

  const ends = new Set([scale.periods[0], scale.periods.at(-1)]);
  const kinds = [...new Set(memories.map((memory) => memory.kind))].sort();
  byId("timeline").append(...bars);
  byId("axis").append(...[...ends].map((end) => element("span", "", end)));
  byId("kind").append(...kinds.map((kind) => new Option(kind, kind)));
  byId("controls").addEventListener("input", refresh);
  byId("all-time").addEventListener("click", () => choose(""));
  byId("more").addEventListener("click", showMore);
  refresh();
}

const stored = JSON.parse(byId("data").textContent).map((memory, place) => {
  const earlier = memory.history.map((version) => version.text);
  const words = [memory.text, memory.context, memory.speaker, memory.id, ...earlier].join("\n");
  return { ...memory, place, time: Date.parse(memory.said_at), words: folded(words) };
});
const pinned = stored.filter((memory) => memory.pinned).length;
byId("totals").textContent = `${counted(stored.length)}${pinned ? `, ${pinned.toLocaleString("en")} pinned` : ""}.`;
byId(stored.length ? "content" : "empty").hidden = false;
if (stored.length) start(stored);
