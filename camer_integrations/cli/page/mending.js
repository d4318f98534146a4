// The controls of a card.

const KINDS = ["fact", "preference", "event", "plan", "health", "instruction"];
const MAX_OFFERED = 5;

function hiddenControls(memory, actions) {
  return [
    keyed(button("Restore", () => actions.restore(memory)), memory.id, "restore"),
    keyed(button("Delete now", () => actions.delete(memory), "danger"), memory.id, "delete"),
  ];
}

function kindMenu(memory, actions) {
  const menu = keyed(element("select"), memory.id, "kind");
  setOptions(menu, [...new Set([...KINDS, memory.kind])].map((kind) => [kind, kind]), memory.kind);
  menu.setAttribute("aria-label", "Its kind");
  menu.addEventListener("change", () => actions.update(memory, { kind: menu.value }));
  return menu;
}

// The memories that may have taken this one's place: those on its topics first, then the newest.
function possibleSuccessors(memory, memories, search) {
  const [matches, isOnTopic] = [matcherOf(search), (other) => other.topics.some((one) => memory.topics.includes(one))];
  const others = memories.views.memories.filter((one) => one.id !== memory.id && !one.outdated_by && matches(one));
  return others.sort((a, b) => isOnTopic(b) - isOnTopic(a) || newestFirst(a, b)).slice(0, MAX_OFFERED);
}

function controls(memory, actions) {
  const place = element("div", "row wide");
  const control = (name, label, onClick, className) => keyed(button(label, onClick, className), memory.id, name);
  const edit = control("edit", "Edit", showEditor);
  const outdate = memory.outdated_by
    ? control("outdate", "Still true", () => actions.update(memory, { outdated_by: false }))
    : control("outdate", "Mark as outdated", showSuccessors);
  const pin = control("pin", memory.pinned ? "Unpin" : "Pin", () => actions.update(memory, { pinned: !memory.pinned }));
  const forget = control("forget", "Forget", () => actions.hide(memory), "danger");
  const buttons = memory.archived ? [edit, forget] : [edit, outdate, pin, kindMenu(memory, actions), forget];

  // Shows a form in place of the buttons, and returns a function that closes it.
  function showForm(opener, label, field, ...others) {
    function close() {
      place.replaceChildren(...buttons);
      opener.focus();
      actions.redraw(); // a card is not redrawn while its form is open, so it may be out of date
    }
    const parts = [element("label", "", label, field), ...others, button("Cancel", close)];
    const form = element("div", "row editor", ...parts);
    form.addEventListener("keydown", ({ key }) => key === "Escape" && close());
    place.replaceChildren(form);
    field.focus();
    return close;
  }

  function showEditor() {
    const field = element("textarea", "", memory.text);
    const save = (label, action) => button(label, () => actions.write(action, memory, field.value, close));
    const canChange = !memory.archived && !memory.outdated_by;
    const saves = [save("Save the wording", "reword"), canChange && save("The fact has changed", "replace")];
    const close = showForm(edit, "New text", field, ...saves);
  }

  function showSuccessors() {
    const [field, offered] = [element("input"), element("div", "offered")];
    const add = button("Save as a new memory", () => actions.write("replace", memory, field.value, close));
    const close = showForm(outdate, "What holds now? Choose a memory, or write it.", field, offered, add);
    const choice = ({ id, text }) => button(shortened(text), () => actions.update(memory, { outdated_by: id }, close));
    const offer = () => redraw(offered, possibleSuccessors(memory, actions.memories(), field.value).map(choice));
    field.addEventListener("input", offer);
    offer();
  }

  place.append(...buttons);
  return place;
}
