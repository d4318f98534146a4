// The memories of one view, to filter and page through. The successive values of a changed fact (a "chain") share
// one row. In this file, `at` is the current address, as `address()` returns it.

const PAGE_SIZE = 50;
const MAX_LINKS = 4; // the most earlier values shown for a chain, unless the address names one of its memories
const NO_TOPIC = "other";

const topicOf = (memory) => memory.chain.at(-1).topics[0] ?? NO_TOPIC;
const topicRank = (memory) => (topicOf(memory) === NO_TOPIC ? "~" : topicOf(memory));
const compared = (a, b) => (a > b) - (a < b);

const ORDERS = new Map([
  ["topic", ["By topic", (a, b) => compared(topicRank(a), topicRank(b)) || newestFirst(a, b)]],
  ["newest", ["Newest", newestFirst]],
  ["oldest", ["Oldest", oldestFirst]],
  ["heaviest", ["Highest weight", (a, b) => b.weight - a.weight]],
  ["lightest", ["Lowest weight", (a, b) => a.weight - b.weight]],
  ["reinforced", ["Most reinforced", (a, b) => b.activations - a.activations]],
  ["score", ["Highest score", (a, b) => (b.score ?? -1) - (a.score ?? -1)]],
]);
const STATES = new Map([
  ["current", (memory) => !memory.outdated_by && !memory.past],
  ["outdated", (memory) => memory.outdated_by],
  ["past", (memory) => memory.past],
  ["pinned", (memory) => memory.pinned],
]);

const orderOf = (at) => (ORDERS.has(at.order) ? at.order : at.view === "memories" ? "topic" : "newest");

// Applies every filter except the dates, because the timeline also has bars for memories outside the chosen dates.
function filtered(memories, at) {
  const [matches, isInState] = [matcherOf(at.search), STATES.get(at.state) ?? (() => true)];
  const isOnTopic = (memory) => !at.topic || memory.topics.includes(at.topic) || topicOf(memory) === at.topic;
  return memories.filter((m) => (!at.kind || m.kind === at.kind) && isOnTopic(m) && isInState(m) && matches(m));
}

class MemoryList {
  #actions;
  #memories;
  #at;
  #choice; // the address, without its page number, for which the rows were last arranged
  #rows = []; // the id of one memory of each chain, in order
  #nodes = new Map();

  constructor(actions) {
    this.#actions = actions;
    onSubmit("filters", () => {});
    byId("filters").addEventListener("input", ({ target: { name, value } }) => {
      // Typing a search adds one entry to the browser's history, not one for each letter.
      const replace = name === "search" && Boolean(address().search);
      go({ ...address(), page: "", memory: "", [name]: value }, { replace });
    });
    byId("when").addEventListener("toggle", () => this.draw());
    byId("refresh").addEventListener("click", () => {
      this.#choice = null;
      this.#turnTo(1);
    });
    byId("previous").addEventListener("click", () => this.#turnTo(this.#page - 1));
    byId("next").addEventListener("click", () => this.#turnTo(this.#page + 1));
    onSubmit("jump", () => this.#turnTo(byId("page").valueAsNumber));
  }

  get #lastPage() {
    return Math.max(Math.ceil(this.#rows.length / PAGE_SIZE), 1);
  }

  get #page() {
    return Math.min(Math.max(parseInt(this.#at.page) || 1, 1), this.#lastPage);
  }

  clear() {
    this.#choice = null;
    this.#nodes.clear();
    byId("memories").replaceChildren();
  }

  draw(memories = this.#memories, at = this.#at) {
    [this.#memories, this.#at] = [memories, at];
    const all = memories.views[at.view];
    const undated = at.memory ? (memories.all.get(at.memory)?.chain ?? []) : filtered(all, at);
    const isInRange = (memory) => day(memory) >= at.from && (!at.until || day(memory) <= at.until);
    const found = undated.filter((memory) => viewOf(memory) === at.view && isInRange(memory));
    this.#arrange(found);
    this.#drawFilters(all);
    byId("when").hidden = !undated.length || Boolean(at.memory);
    if (byId("when").open && undated.length) drawTimeline(undated, at);
    const total = at.view === "archive" ? counted(all.length, "passage", "passages") : counted(all.length);
    byId("count").textContent = found.length < all.length ? `${number(found.length)} of ${total}` : total;
    this.#drawCards(new Set(found));
    this.#drawPages();
  }

  // Sorts the rows, except past the first page or during an edit, when they stay where they are. Otherwise a write by
  // another process could push a row onto the next page, to be seen twice, or pull one back, never to be seen.
  #arrange(found) {
    const choice = hrefOf({ ...this.#at, page: "" });
    const isHeld = choice === this.#choice && (this.#page > 1 || byId("memories").querySelector(".editor"));
    if (!isHeld) {
      const ordered = [...new Map(found.map((m) => [m.chain, m.chain.at(-1)])).values()];
      this.#rows = ordered.sort(ORDERS.get(orderOf(this.#at))[1]).map((memory) => memory.id);
    }
    this.#choice = choice;
    const listed = isHeld && new Set(this.#rows.map((id) => this.#memories.all.get(id)?.chain));
    byId("refresh").hidden = !isHeld || found.every((memory) => listed.has(memory.chain));
  }

  #drawFilters(all) {
    const [at, fields] = [this.#at, byId("filters").elements];
    const choices = (values, chosen) => [...new Set([...values, "", chosen])].sort().map((one) => [one, one || "All"]);
    setOptions(fields.topic, choices(all.flatMap((m) => (m.topics.length ? m.topics : NO_TOPIC)), at.topic), at.topic);
    setOptions(fields.kind, choices(all.map((memory) => memory.kind), at.kind), at.kind);
    setOptions(fields.order, [...ORDERS].map(([name, [label]]) => [name, label]), orderOf(at));
    for (const name of ["search", "from", "until", "state"]) {
      if (fields[name].value !== at[name]) fields[name].value = at[name];
    }
    byId("filters").hidden = !all.length;
    byId("clear").hidden = ![...FILTERS, "memory"].some((name) => at[name]);
    byId("clear").href = hrefOf({ view: at.view, order: at.order });
  }

  #drawCards(found) {
    const [at, before, nodes] = [this.#at, this.#nodes, new Map()];
    const keep = (key, make) => nodes.has(key) || nodes.set(key, before.get(key) ?? { node: make() });
    const rows = this.#rows.slice((this.#page - 1) * PAGE_SIZE, this.#page * PAGE_SIZE);
    for (const row of rows.map((id) => this.#memories.all.get(id)).filter((m) => m && viewOf(m) === at.view)) {
      const [chain, topic] = [row.chain, topicOf(row)];
      if (orderOf(at) === "topic") keep(`topic ${topic}`, () => element("h3", "topic", capitalised(topic)));
      const isCut = !at.memory && chain.length > MAX_LINKS + 1;
      const shown = isCut ? [...chain.slice(0, -1).filter((m) => found.has(m)).slice(-MAX_LINKS), chain.at(-1)] : chain;
      const whole = () => link(`Show all ${number(chain.length)} values`, hrefOf({ memory: chain.at(-1).id }), "more");
      if (isCut) keep(`whole ${row.id} ${chain.length}`, whole);
      for (const memory of shown) nodes.set(memory.id, this.#cardOf(memory, before.get(memory.id)));
    }
    this.#nodes = nodes;
    redraw(byId("memories"), [...nodes.values()].map(({ node }) => node));
  }

  // A card is drawn again only if it would differ, and never while something is being typed in it.
  #cardOf(memory, drawn) {
    const [named, shown] = [this.#memories.all.get(memory.outdated_by), this.#memories.successorOf(memory)];
    const sources = [memory, named, shown, memory.past, memory.chain.length];
    if (!drawn || (sources.some((one, i) => one !== drawn.sources[i]) && !drawn.node.querySelector(".editor"))) {
      drawn = { sources, node: card(memory, this.#memories, this.#actions) };
    }
    drawn.node.querySelector(".weight").textContent = memory.weight.toFixed(2);
    return drawn;
  }

  #drawPages() {
    byId("pages").hidden = this.#lastPage === 1;
    if (!byId("jump").contains(document.activeElement)) byId("page").value = this.#page;
    byId("page").max = this.#lastPage;
    byId("last-page").textContent = `of ${number(this.#lastPage)}`;
    [byId("previous").disabled, byId("next").disabled] = [this.#page === 1, this.#page === this.#lastPage];
  }

  #turnTo(page) {
    byId("list-title").focus();
    go({ ...address(), page: page > 1 && page });
    byId("list").scrollIntoView();
  }
}
