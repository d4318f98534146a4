// A copy of one user's memories, to search, sort and page through. docs/format.md describes their fields.

const PAGE_SIZE = 50;
const ORDERS = {
  newest: (a, b) => ORDERS.oldest(b, a),
  oldest: (a, b) => a.time - b.time || a.turn - b.turn || a.part - b.part,
  heaviest: (a, b) => b.weight - a.weight,
  lightest: (a, b) => a.weight - b.weight,
  reinforced: (a, b) => b.activations - a.activations,
  score: (a, b) => (b.score ?? -1) - (a.score ?? -1),
};

function prepared(stored, longTermAfter) {
  const memory = Object.assign({ kind: "fact", part: 0, history: [] }, stored);
  const earlier = memory.history.map((version) => version.text);
  memory.words = folded([memory.text, memory.context, memory.rewrite, memory.speaker, memory.id, ...earlier].join("\n"));
  memory.time = Date.parse(memory.said_at);
  memory.activations = memory.strength[3];
  memory.long_term = memory.activations >= longTermAfter;
  return memory;
}

class MemoryList {
  #stored = new Map();
  #cards = new Map();
  #memories = [];
  #matches = [];
  #scale;
  #period = "";
  #page = 0;
  #actions;
  revision = null;

  constructor(actions) {
    this.#actions = actions;
    byId("controls").addEventListener("input", () => this.#choose(this.#period));
    byId("all-time").addEventListener("click", () => this.#choose(""));
    byId("previous").addEventListener("click", () => this.#turn(-1));
    byId("next").addEventListener("click", () => this.#turn(1));
  }

  get size() {
    return this.#memories.length;
  }

  reset(user) {
    document.title = `Memories of ${user}`;
    byId("whose").textContent = user;
    byId("totals").textContent = "Loading…";
    byId("content").hidden = byId("empty").hidden = true;
    [this.#period, this.#page, this.revision] = ["", 0, undefined];
    this.#stored.clear();
    this.#cards.clear();
  }

  // With another epoch, the changes are all that the user has.
  apply({ revision, round, memories, live_ids: liveIds, long_term_after: longTermAfter }) {
    const isExpired = (memory) => memory.expires_at && Date.parse(memory.expires_at) <= Date.now();
    if (String(revision) === String(this.revision) && !this.#memories.some(isExpired)) return;
    if (revision?.[0] !== this.revision?.[0]) this.#stored.clear();
    this.revision = revision;
    for (const memory of memories) this.#stored.set(memory.id, prepared(memory, longTermAfter));
    const alive = liveIds && new Set(liveIds);
    for (const [id, memory] of this.#stored) {
      const [weight, gamma, since] = memory.strength;
      memory.weight = weight * gamma ** (round - since);
      if ((alive && !alive.has(id)) || isExpired(memory)) this.#stored.delete(id);
    }
    this.#memories = [...this.#stored.values()];
    this.#summarise();
    if (this.size) this.#filter();
    else byId("memories").replaceChildren();
  }

  #summarise() {
    const pinned = this.#memories.filter((memory) => memory.pinned).length;
    byId("totals").textContent = `${counted(this.size)}${pinned ? `, ${pinned.toLocaleString("en")} pinned` : ""}.`;
    [byId("content").hidden, byId("empty").hidden] = [!this.size, Boolean(this.size)];
    const select = byId("kind");
    const kinds = ["", ...new Set(this.#memories.map((memory) => memory.kind))].sort();
    if (String(kinds) !== String([...select.options].map((option) => option.value))) {
      const chosen = select.value;
      select.replaceChildren(...kinds.map((kind) => new Option(kind || "All", kind, false, kind === chosen)));
    }
    this.#scale = this.size && scaleOf(this.#memories);
  }

  #choose(period) {
    [this.#period, this.#page] = [period, 0];
    this.#filter();
  }

  #filter() {
    const [terms, kind, period] = [folded(byId("search").value).split(/\s+/), byId("kind").value, this.#period];
    const found = this.#memories.filter((m) => (!kind || m.kind === kind) && terms.every((t) => m.words.includes(t)));
    this.#matches = found.filter((memory) => memory.said_at.startsWith(period)).sort(ORDERS[byId("sort").value]);
    drawTimeline(this.#scale, found, period, (chosen) => this.#choose(chosen));
    const share = this.#matches.length < this.size ? `${this.#matches.length.toLocaleString("en")} of ` : "";
    byId("count").textContent = `${share}${counted(this.size)}${period && `, from ${period}`}`;
    byId("all-time").hidden = !period;
    this.#draw();
  }

  #turn(step) {
    this.#page += step;
    this.#draw();
    byId("memories").querySelector("summary").focus();
  }

  #draw() {
    const pages = Math.max(Math.ceil(this.#matches.length / PAGE_SIZE), 1);
    this.#page = Math.min(this.#page, pages - 1);
    const shown = this.#matches.slice(this.#page * PAGE_SIZE, (this.#page + 1) * PAGE_SIZE);
    this.#cards = new Map(shown.map((memory) => [memory.id, this.#cardOf(memory)]));
    redraw(byId("memories"), [...this.#cards.values()].map(({ node }) => node));
    byId("pages").hidden = pages === 1;
    byId("page").textContent = `Page ${(this.#page + 1).toLocaleString("en")} of ${pages.toLocaleString("en")}`;
    [byId("previous").disabled, byId("next").disabled] = [!this.#page, this.#page === pages - 1];
  }

  // Another process's write must neither close a card nor throw away what is being typed in it.
  #cardOf(memory) {
    let drawn = this.#cards.get(memory.id);
    if (drawn?.memory !== memory && !drawn?.node.querySelector("textarea")) {
      drawn = { memory, node: Object.assign(card(memory, this.#actions), { open: drawn?.node.open }) };
    }
    drawn.node.querySelector(".weight").replaceChildren(gauge(memory.weight, "Weight"));
    return drawn;
  }
}
