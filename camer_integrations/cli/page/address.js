// The view and its filters are kept in the URL, after the "#". So reloading, Back and bookmarks work, even in a report.

const FILTERS = ["search", "topic", "kind", "from", "until", "state"];

function address() {
  const given = new URLSearchParams(location.hash.slice(1));
  const names = ["user", "view", ...FILTERS, "order", "page", "memory"];
  return Object.fromEntries(names.map((name) => [name, given.get(name) ?? ""]));
}

// Returns a link made of `parts`. Of the current address, only the user is carried over.
function hrefOf(parts) {
  const given = Object.entries({ user: address().user, ...parts }).filter(([, value]) => value);
  return `#${new URLSearchParams(given)}`;
}

function go(parts, { replace = false } = {}) {
  if (hrefOf(parts) !== location.hash) history[replace ? "replaceState" : "pushState"](null, "", hrefOf(parts));
  dispatchEvent(new Event("hashchange"));
}

function linkTo(memory) {
  return link(element("bdi", "", shortened(memory.text)), hrefOf({ view: viewOf(memory), memory: memory.id }));
}
