// What admission and recall would make of a message.

function decisionOf({ action, text, reason, factors, score }) {
  const values = Object.keys(FACTORS).map((name) => factors[name]);
  const what = element("p", "", element("strong", "", `${action[0].toUpperCase()}${action.slice(1)}: `), element("bdi", "", text));
  return element("div", "result", what, element("p", "quiet", reason), values.some(Boolean) && factorsOf(values, score));
}

function hitOf({ memory, score, signals, user_id: owner }, user) {
  const parts = Object.entries(signals).filter(([, value]) => Math.abs(value) >= 0.005);
  const drawn = parts.map(([name, value]) => [`${name[0].toUpperCase()}${name.slice(1)}`, gauge(value)]);
  const about = tags(day(memory), memory.kind, owner !== user && `from ${owner}`);
  return element("div", "result", wording(memory), about, definitions([...drawn, ["Score", gauge(score)]]));
}

function drawTrial({ text, user_id: user, decisions, recalled }) {
  const hits = recalled.hits.map((hit) => hitOf(hit, user));
  const block = element("summary", "", `The prompt block, ${recalled.tokens} tokens`);
  const found = element(
    "div",
    "",
    ...(hits.length ? hits : [element("p", "quiet", "No memory matches.")]),
    recalled.text && element("details", "block", block, element("pre", "", recalled.text)),
  );
  const kept = element("div", "", ...decisions.map(decisionOf));
  byId("outcome").replaceChildren(
    element("p", "wide asked", element("bdi", "", text)),
    section("Admission", kept, "admission"),
    section("Recall", found, "recall"),
  );
}
