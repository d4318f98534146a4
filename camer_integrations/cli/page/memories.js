// The page's copy of one user's memories. They have the fields of `Memory`, without the empty ones.

// Letters that Unicode does not take apart into a plain letter and a mark.
const PLAIN_LETTERS = { ł: "l", ø: "o", đ: "d", ð: "d", ħ: "h", ı: "i", ß: "ss", æ: "ae", œ: "oe", þ: "th", ς: "σ" };

const viewOf = (memory) => (memory.hidden_at ? "hidden" : memory.archived ? "archive" : "memories");
const oldestFirst = (a, b) => a.time - b.time || a.place - b.place;
const newestFirst = (a, b) => oldestFirst(b, a);

// Removes case, accents, apostrophes and quotation marks for searching, since people type these in many ways.
function folded(text) {
  const bare = text.replace(/[\p{Quotation_Mark}`´ʼ′]/gu, "").normalize("NFKD").toLowerCase();
  return bare.replace(/[\u0300-\u036f]/g, "").replace(/[łøđðħıßæœþς]/g, (letter) => PLAIN_LETTERS[letter]);
}

function matcherOf(search) {
  const terms = folded(search).split(/\s+/).filter(Boolean);
  return (memory) => terms.every((term) => wordsOf(memory).includes(term));
}

function wordsOf(memory) {
  const { text, context, rewrite, speaker, history } = memory;
  return (memory.words ??= folded([text, context, rewrite, speaker, ...history.map((old) => old.text)].join("\n")));
}

class Memories {
  // `changes` is what `Snapshot.for_page` gives. The memories that it leaves out are as they were in `before`.
  constructor(changes, before) {
    const changed = new Map(changes.changed.map((memory) => [memory.id, memory]));
    this.all = new Map();
    this.views = { memories: [], hidden: [], archive: [] };
    changes.ids.forEach((id, place) => {
      const memory = changed.get(id) ?? before.all.get(id);
      memory.time ??= Date.parse(memory.said_at);
      memory.topics ??= [];
      memory.activations ??= 0;
      Object.assign(memory, { place, weight: changes.weights[place], past: memory.due < changes.today });
      this.all.set(id, memory);
      this.views[viewOf(memory)].push(memory);
    });
    this.version = changes.version;
    this.profile = changes.profile;
    this.standingLimit = changes.standing_limit;
    this.keepHiddenMs = 1000 * changes.keep_hidden_seconds;
    this.#link();
  }

  // Gives each memory its `chain`: the values that one fact has had, with the current one last.
  #link() {
    const earlier = Map.groupBy(this.views.memories, (memory) => this.successorOf(memory));
    for (const memory of this.all.values()) memory.chain = [memory];
    for (const last of earlier.get(undefined) ?? []) {
      const members = [last];
      for (const member of members) for (const old of earlier.get(member) ?? []) members.push(old);
      const chain = [...members.slice(1).sort(oldestFirst), last];
      for (const member of chain) member.chain = chain;
    }
  }

  // Returns the memory that replaced this one, following `outdated_by` past any that are hidden or archived.
  successorOf(memory) {
    if (!memory.outdated_by) return undefined;
    const seen = new Set([memory]);
    let later = this.all.get(memory.outdated_by);
    while (later && !seen.has(later) && viewOf(later) !== "memories") {
      seen.add(later);
      later = this.all.get(later.outdated_by);
    }
    return seen.has(later) ? undefined : later;
  }
}
