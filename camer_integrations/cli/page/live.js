// The page under `camer ui`: it follows the store, and can change it.

const POLL_MS = 1500;

async function call(action, body) {
  const headers = { Authorization: `Bearer ${new URLSearchParams(location.search).get("token")}` };
  const response = await fetch(`api/${action}`, { method: "POST", headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The page cannot reach 'camer ui'. Start it again, and open the address that it prints.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

// Shows a notice, with an optional button (`offer`). With no message, it clears the notice.
function say(message, offer, className) {
  const parts = message ? [element("span", className, message), offer, button("Close", () => say())] : [];
  const hadFocus = byId("notice").contains(document.activeElement);
  byId("notice").replaceChildren(...parts.filter(Boolean));
  if (hadFocus) byId("list-title").focus({ preventScroll: true });
}

function confirmThen(question, label, act) {
  const dialog = byId("confirm");
  const answer = (text, then, className) => button(text, () => (dialog.close(), then?.()), className);
  const answers = element("div", "row", answer("Cancel"), answer(label, act, "danger"));
  dialog.replaceChildren(Object.assign(element("p", "", question), { id: "question" }), answers);
  dialog.showModal();
}

const named = (memory) => element("q", "", element("bdi", "", shortened(memory.text, 80)));
const phrase = (...parts) => element("span", "", ...parts);

// What a card's controls do. `change` sends an action, calls its last argument with the answer, and redraws.
function cardActions(change, page) {
  const actions = {
    memories: () => page().memories,
    redraw: () => page().draw(),
    update: ({ id }, fields, done) => change("update", { id, ...fields }, done),
    write: (action, { id }, text, done) =>
      change(action, { id, text }, ({ removed_secret: removed }) => {
        done();
        if (removed) say("Saved without the secret that it held: [secret] stands in its place.");
      }),
    hide: (memory) =>
      actions.update(memory, { hidden: true }, () => {
        const undo = button("Undo", () => actions.restore(memory));
        say(phrase("Hid ", named(memory), ". It can be restored under Hidden."), undo);
        undo.focus();
      }),
    restore: (memory) =>
      actions.update(memory, { hidden: false }, () => {
        say(phrase("Restored ", named(memory), "."));
        byId("list-title").focus({ preventScroll: true });
      }),
    delete: (memory) =>
      confirmThen(phrase("Delete ", named(memory), "? This cannot be undone."), "Delete for good", () =>
        change("delete", { id: memory.id }, () => byId("list-title").focus({ preventScroll: true })),
      ),
  };
  return actions;
}

function goLive(firstUser) {
  const page = new Page(cardActions(change, () => page));
  let queue = Promise.resolve();
  let isCutOff = false;

  // Steps run one at a time, so that an older response never overwrites a newer one.
  const run = (step) => (queue = queue.then(step).catch((error) => say(error.message, null, "danger")));

  async function sync() {
    const { user, memories } = page;
    const changes = user ? await call("changes", { user_id: user, version: memories?.version }) : { version: null };
    if (user !== page.user || (changes.version && !changes.ids)) return;
    page.memories = changes.version && new Memories(changes, memories);
    page.draw();
    if (page.trial && page.memories) await tryOut(page.trial.text);
  }

  async function tryOut(text) {
    const user = page.user;
    const trial = await call("trial", { user_id: user, text });
    if (user !== page.user) return;
    page.trial = trial;
    page.draw();
  }

  function change(action, body, done) {
    const user = page.user;
    run(async () => {
      const answer = await call(action, { user_id: user, ...body });
      if (user !== page.user) return;
      say();
      done?.(answer);
      await sync();
    });
  }

  async function followUsers() {
    const users = await call("users", {});
    if (JSON.stringify(users) !== JSON.stringify(page.users)) {
      byId("users").replaceChildren(...users.map((id) => new Option(id, id)));
    }
    page.users = users;
    const user = firstUser ?? users[0];
    if (!page.user && user) go({ ...address(), user }, { replace: true });
  }

  async function poll() {
    try {
      if (document.hidden) return;
      await followUsers();
      await sync();
      if (isCutOff) say();
      isCutOff = false;
    } catch (error) {
      isCutOff = true;
      throw error;
    } finally {
      setTimeout(() => run(poll), POLL_MS);
    }
  }

  addEventListener("hashchange", () => {
    if (address().user !== page.user) {
      page.turnTo(address().user);
      byId("user").value = byId("message").value = "";
      byId("confirm").close();
      say();
      run(sync);
    }
    page.draw();
  });
  onSubmit("choose", () => go({ user: byId("user").value }));
  onSubmit("try", () => run(() => tryOut(byId("message").value)));
  byId("erase").addEventListener("click", () => {
    const memories = counted(page.memories.views.memories.length);
    const question = `Erase ${page.user} and their ${memories}? This cannot be undone.`;
    confirmThen(question, "Erase for good", () => change("erase", {}, () => page.turnTo(page.user)));
  });
  page.turnTo(address().user);
  page.draw();
  run(poll);
}
