// The page under `camer ui`: it follows the store, and can change it.

const POLL_MS = 1500;

async function call(action, body) {
  const headers = { Authorization: `Bearer ${new URLSearchParams(location.search).get("token")}` };
  const response = await fetch(`api/${action}`, { method: "POST", headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The page cannot reach 'camer ui'. Is it still running?");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function say(...parts) {
  const dismiss = parts.length && button("Close", () => say());
  byId("notice").replaceChildren(...[...parts, dismiss].filter(Boolean));
}

function onSubmit(id, handle) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    handle();
  });
}

function goLive(firstUser) {
  let user;
  let queue = Promise.resolve();
  let isCutOff = false;

  // One step at a time, so that an older answer never lands on a newer one.
  const run = (step) => (queue = queue.then(step).catch((error) => say(element("span", "danger", error.message))));

  async function sync() {
    const [epoch, counter] = list.revision ?? [];
    list.apply(await call("changes", { user_id: user, epoch, counter }));
  }

  function change(action, body, done) {
    const asked = { user_id: user, ...body };
    run(async () => {
      await call(action, asked);
      say();
      done?.();
      await sync();
    });
  }

  const list = new MemoryList({
    update: ({ id }, changes, done) => change("update", { id, ...changes }, done),
    forget: ({ id }) =>
      change("forget", { id }, () => {
        const undo = button("Undo", () => change("undo", { id }, () => byId("search").focus()));
        say(element("span", "", "Forgotten."), undo);
        undo.focus();
      }),
  });

  async function show(chosen) {
    const users = await call("users", {});
    byId("users").replaceChildren(...users.map((id) => new Option(id, id)));
    user = chosen ?? users[0] ?? "nobody";
    Object.assign(byId("user"), { value: "", placeholder: user });
    byId("outcome").replaceChildren();
    say();
    list.reset(user);
    await sync();
  }

  async function poll() {
    try {
      if (!document.hidden) await (user ? sync() : show(firstUser));
      if (isCutOff) say();
      isCutOff = false;
    } catch (error) {
      isCutOff = true;
      throw error;
    } finally {
      setTimeout(() => run(poll), POLL_MS);
    }
  }

  onSubmit("choose", () => {
    const chosen = byId("user").value;
    run(() => show(chosen));
  });
  onSubmit("try", () => run(async () => drawTrial(await call("trial", { user_id: user, text: byId("message").value }))));
  byId("erase").addEventListener("click", () => {
    byId("question").textContent = `Erase ${user} and their ${counted(list.size)}? This cannot be undone.`;
    byId("confirm").showModal();
  });
  byId("keep").addEventListener("click", () => byId("confirm").close());
  byId("erase-for-good").addEventListener("click", () => {
    byId("confirm").close();
    change("erase", {}, () => byId("outcome").replaceChildren());
  });
  run(poll);
}
