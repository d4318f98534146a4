// One memory. `actions` is null on a page that is only to be read.

const moment = (time) => time?.replace("T", " ").replace(/\.\d+/, "").replace("+00:00", " UTC");

function whyKept(memory) {
  if (memory.archived) return element("p", "quiet", "It is in the archive, and is no fact about the user.");
  if (!memory.factors) return element("p", "quiet", "It was stored as given, so it has no factors.");
  return factorsOf(memory.factors, memory.score);
}

function details(memory) {
  return definitions([
    ["Id", element("code", "", memory.id)],
    ["Said", moment(memory.said_at)],
    ["Means", memory.rewrite],
    ["Refers to", memory.time_note],
    ["Expires", moment(memory.expires_at)],
    ["Reinforced", memory.activations === 1 ? "once" : `${memory.activations} times`],
    ["Session", memory.session_id],
    ["Messages", memory.source_ids?.join(", ")],
    ["Metadata", memory.metadata && JSON.stringify(memory.metadata)],
  ]);
}

function earlierVersions({ history }) {
  const versions = history.map((old) => element("li", "", tags(day(old)), element("bdi", "text", old.text)));
  return versions.length && section("Earlier versions", element("ol", "", ...versions), "wide");
}

function controls(memory, actions) {
  const place = element("div", "row wide");
  const control = (name, label, onClick, className) => keyed(button(label, onClick, className), memory.id, name);
  const edit = control("edit", "Edit", showEditor);
  const buttons = [
    edit,
    control("pin", memory.pinned ? "Unpin" : "Pin", () => actions.update(memory, { pinned: !memory.pinned })),
    control("forget", "Forget", () => actions.forget(memory), "danger"),
  ];

  function showButtons() {
    place.replaceChildren(...buttons);
    edit.focus();
  }

  function showEditor() {
    const field = element("textarea", "", memory.text);
    field.addEventListener("keydown", ({ key }) => key === "Escape" && showButtons());
    const save = button("Save", () => actions.update(memory, { text: field.value }, showButtons));
    place.replaceChildren(element("label", "", "New text", field), save, button("Cancel", showButtons));
    field.focus();
  }

  place.append(...buttons);
  return place;
}

function card(memory, actions) {
  const about = tags(
    day(memory),
    memory.speaker ?? (memory.archived && (memory.role ?? "user")),
    memory.kind,
    memory.pinned && "pinned",
    memory.long_term && "long-term",
    memory.history.length && "revised",
  );
  const summary = keyed(element("summary", "", wording(memory), about, element("span", "weight quiet")), memory.id);
  const parts = [section("Why it was kept", whyKept(memory)), section("Details", details(memory))];
  const inside = element("div", "inside", ...parts, earlierVersions(memory), actions && controls(memory, actions));
  return element("details", "", summary, inside);
}
