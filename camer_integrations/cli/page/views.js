// Draws the view that the address names.

const VIEWS = {
  memories: { title: "Memories", about: "Open a memory to see where it came from and why it was kept." },
  hidden: { title: "Hidden", about: "Forgotten here or in a chat. No agent sees these, and in time they are deleted." },
  archive: { title: "Archive", about: "Passages of the chats, kept for search. They are not facts about the user." },
  trial: { title: "Try a message" },
};
const MAX_SUGGESTED_USERS = 20;

class Page {
  user;
  memories; // undefined until they are loaded, and null if there is no such user
  trial;
  users = [];
  #list;
  #isLive;
  #revealed;

  constructor(actions) {
    this.#list = new MemoryList(actions);
    this.#isLive = Boolean(actions);
  }

  turnTo(user) {
    [this.user, this.memories, this.trial] = [user, undefined, undefined];
    this.#list.clear();
  }

  draw() {
    document.title = this.user ? `Memories of ${this.user}` : "Memories";
    byId("title").replaceChildren(...(this.user ? ["Memories of ", element("bdi", "", this.user)] : ["Memories"]));
    byId("totals").textContent = this.memories ? this.#totals() : this.memories === null ? "" : "Loading…";
    [byId("content").hidden, byId("nobody").hidden] = [!this.memories, this.memories !== null];
    drawTrial(this.memories && this.trial, this.user, this.memories);
    if (this.memories === null) this.#drawNobody();
    if (!this.memories) return;

    const at = address();
    if (!this.#views(at).includes(at.view)) at.view = "memories";
    this.#drawTabs(at);
    byId("overview").hidden = byId("erase").hidden = at.view !== "memories";
    [byId("list").hidden, byId("trial").hidden] = [at.view === "trial", at.view !== "trial"];
    if (at.view === "memories") drawOverview(this.memories);
    if (at.view !== "trial") {
      byId("list-title").textContent = VIEWS[at.view].title;
      const isEmpty = at.view === "memories" && !this.memories.views.memories.length;
      byId("about").textContent = isEmpty ? "Nothing is remembered of this user." : VIEWS[at.view].about;
      this.#list.draw(this.memories, at);
    }
    this.#reveal(at.memory);
  }

  #views(at) {
    const hasArchive = this.memories.views.archive.length || at.view === "archive";
    return ["memories", "hidden", hasArchive && "archive", (this.#isLive || this.trial) && "trial"].filter(Boolean);
  }

  #totals() {
    const { memories, hidden, archive } = this.memories.views;
    const outdated = memories.filter((memory) => memory.outdated_by).length;
    const parts = [
      `${counted(memories.length)}${outdated ? `, ${number(outdated)} of them outdated` : ""}.`,
      hidden.length && `${number(hidden.length)} hidden.`,
      archive.length && `${counted(archive.length, "passage", "passages")} in the archive.`,
    ];
    return parts.filter(Boolean).join(" ");
  }

  #drawTabs(at) {
    const tabs = this.#views(at).map((view) => {
      const tab = link(VIEWS[view].title, hrefOf({ view }));
      if (view === at.view) tab.setAttribute("aria-current", "page");
      return tab;
    });
    redrawIfChanged(byId("views"), tabs);
  }

  #drawNobody() {
    const users = this.users.slice(0, MAX_SUGGESTED_USERS);
    const others = users.map((user) => element("li", "", link(user, hrefOf({ user }))));
    const problem = this.user ? "There is no such user in this store." : "This store has no users yet.";
    redrawIfChanged(byId("nobody"), [element("p", "", problem), element("ul", "", ...others)]);
  }

  // Opens the card that a link led to. It does so only once, so that a redraw does not reopen a card that was closed.
  #reveal(id) {
    const summary = id && id !== this.#revealed && withKey(byId("memories"), id);
    this.#revealed = id;
    if (!summary) return;
    summary.parentNode.open = true;
    summary.focus();
    summary.parentNode.scrollIntoView({ block: "nearest" });
  }
}
