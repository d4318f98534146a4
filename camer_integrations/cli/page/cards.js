// The card that shows one memory. `actions` is null on a read-only page.

const moment = (time) => time?.replace("T", " ").replace(/\.\d+/, "").replace("+00:00", " UTC");

function whyKept({ archived, factors, score = 0 }) {
  if (archived) return element("p", "quiet", "It is in the archive, and is no fact about the user.");
  if (!factors) return element("p", "quiet", "It was stored as given, so it was not scored.");
  const rows = Object.entries(factors).map(([name, value]) => [capitalised(name.replace("_", " ")), value.toFixed(2)]);
  return element("div", "", element("p", "quiet", `It scored ${score.toFixed(2)} of 1, from:`), definitions(rows));
}

function details(memory) {
  return definitions([
    ["Said", moment(memory.said_at)],
    ["Means", memory.rewrite],
    ["Refers to", memory.time_note],
    ["Topics", memory.topics.join(", ")],
    ["Expires", moment(memory.expires_at)],
    ["Weight", element("span", "", element("span", "weight"), !memory.pinned && " (fades unless recalled)")],
    ["Reinforced", `${counted(memory.activations, "time", "times")}${memory.long_term ? ", so it is long-term" : ""}`],
    ["Session", memory.session_id],
    ["Messages", memory.source_ids?.join(", ")],
    ["Metadata", memory.metadata && JSON.stringify(memory.metadata)],
    ["Id", element("code", "", memory.id)],
  ]);
}

function earlierVersions({ history }) {
  const versions = history.map((old) => element("li", "", tags(day(old)), element("bdi", "text", old.text)));
  return versions.length && section("Earlier versions", "wide", element("ol", "", ...versions));
}

function summaryOf(memory) {
  const state = memory.outdated_by ? "outdated" : memory.past ? "past" : memory.chain.length > 1 && "current";
  const about = tags(
    day(memory),
    memory.speaker ?? (memory.archived && memory.role),
    memory.kind,
    memory.time_note,
    memory.pinned && "pinned",
    memory.history.length && "revised",
  );
  const context = memory.context && element("bdi", "quiet", memory.context);
  const mark = state && element("span", `mark ${state}`, capitalised(state));
  const text = element("bdi", "text", memory.text);
  const words = element("span", "words", context, text, element("span", "", mark, about));
  return keyed(element("summary", "", words), memory.id);
}

function outdatedNote(memory, memories) {
  const successor = memories.successorOf(memory) ?? memories.all.get(memory.outdated_by);
  if (!successor) return element("p", "note quiet", "What replaced it has been deleted.");
  return element("p", "note quiet", `Replaced by ${successor.hidden_at ? "a hidden memory: " : ""}`, linkTo(successor));
}

function hiddenNote(memory, memories, actions) {
  const end = new Date(Date.parse(memory.hidden_at) + memories.keepHiddenMs).toISOString().slice(0, 10);
  const when = element("span", "quiet", `Hidden on ${memory.hidden_at.slice(0, 10)}. It can be restored until ${end}.`);
  return element("div", "note row", when, ...(actions ? hiddenControls(memory, actions) : []));
}

function card(memory, memories, actions) {
  const inside = element(
    "div",
    "inside",
    actions && !memory.hidden_at && controls(memory, actions),
    section("Details", "", details(memory)),
    section("Why it was kept", "", whyKept(memory)),
    earlierVersions(memory),
  );
  return element(
    "article",
    [memory.outdated_by && "is-outdated", memory.chain.at(-1) !== memory && "leads-on"].filter(Boolean).join(" "),
    element("details", "", summaryOf(memory), inside),
    memory.hidden_at ? hiddenNote(memory, memories, actions) : memory.outdated_by && outdatedNote(memory, memories),
  );
}
