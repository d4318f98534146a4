// What Camer would do with a message. trial.py writes the sentences.

function numbersOf(numbers, key) {
  const row = (tag, ...cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  const rows = numbers.map(([name, value, meaning]) => row("td", capitalised(name), value.toFixed(2), meaning));
  const table = element("table", "", row("th", "Name", "Value", "Meaning"), ...rows);
  return numbers.length && disclosure("The numbers", key, table);
}

// Links to a memory's card. A memory with no card here, such as one of a shared scope, is shown as plain text.
function mention(id, text, memories) {
  return memories.all.has(id) ? linkTo({ ...memories.all.get(id), text }) : element("bdi", "", shortened(text));
}

function decisionOf({ outcome, text, memory_id: id, why, relation, related, numbers }, place, memories) {
  const others = related.map((memory) => element("p", "", `${relation}: `, mention(memory.id, memory.text, memories)));
  const what = element("p", "", element("strong", "", `${outcome}: `), mention(id, text, memories));
  const because = why && element("p", "quiet", why);
  return element("div", "result", what, ...others, because, numbersOf(numbers, `said ${place}`));
}

function hitOf({ memory, user_id: owner, why, numbers }, user, memories) {
  const about = tags(day(memory), memory.archived && "archive", owner !== user && `from ${owner}`);
  const what = element("p", "", mention(owner === user && memory.id, memory.text, memories), " ", about);
  return element("div", "result", what, element("p", "quiet", why), numbersOf(numbers, `${owner} ${memory.id}`));
}

function drawTrial(trial, user, memories) {
  if (!trial) return byId("outcome").replaceChildren();
  const { text, decisions, hits, near_miss: miss, standing, prompt, tokens } = trial;
  const orElse = (parts, otherwise) => (parts.length ? parts : [element("p", "quiet", otherwise)]);
  const kept = decisions.map((decision, place) => decisionOf(decision, place, memories));
  const found = hits.map((hit) => hitOf(hit, user, memories));
  const rules = standing.map((rule) => element("p", "", mention(rule.id, rule.text, memories)));
  const recall = [
    section("What would come back", "hits", ...orElse(found, "No memory matches.")),
    rules.length && section("Standing instructions, in every prompt", "rules", ...rules),
    miss && section("The best that would not", "miss", hitOf(miss, user, memories)),
  ];
  const size = element("p", "quiet", `The profile, then what is recalled: ${counted(tokens, "token", "tokens")}.`);
  const given = orElse(prompt ? [size, element("pre", "", prompt)] : [], "Nothing.");
  redrawIfChanged(byId("outcome"), [
    element("p", "wide asked", element("bdi", "", text)),
    section("What would be kept", "panel admission", ...orElse(kept, "Nothing.")),
    element("div", "panel", ...recall),
    section("What an agent would get in its prompt", "panel wide prompt", ...given),
  ]);
}
