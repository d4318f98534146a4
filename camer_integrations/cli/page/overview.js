// The person at a glance: their profile, their standing instructions, and what is coming up.

const MAX_UPCOMING = 8;

function panelOf(title, className, memories, labelOf, note) {
  const line = (memory) => element("li", "", element("span", "quiet", labelOf(memory)), linkTo(memory));
  const lines = memories.length && element("ul", "", ...memories.map(line));
  return element("section", `panel ${className}`, element("h2", "", title), lines, note && element("p", "quiet", note));
}

function profilePanel({ profile, all }) {
  const facts = profile.ids.map((id) => all.get(id)).filter(Boolean);
  const note = profile.error ?? (!facts.length && "No core facts are known yet.");
  return panelOf("Profile", "profile", facts, (memory) => capitalised(memory.topics[0] ?? memory.kind), note);
}

function instructionsPanel(current, limit) {
  const rules = current.filter((memory) => memory.kind === "instruction").sort(newestFirst);
  const older = rules.length > limit && `And ${number(rules.length - limit)} older, recalled only where relevant.`;
  return panelOf("Standing instructions", "standing", rules.slice(0, limit), day, rules.length ? older : "None.");
}

function upcomingPanel(current) {
  const ahead = current.filter((memory) => memory.due && !memory.past).sort((a, b) => a.due.localeCompare(b.due));
  const later = ahead.length > MAX_UPCOMING && `And ${number(ahead.length - MAX_UPCOMING)} later.`;
  const note = ahead.length ? later : "Nothing with a date.";
  return panelOf("Coming up", "upcoming", ahead.slice(0, MAX_UPCOMING), (memory) => `By ${memory.due}`, note);
}

function drawOverview(memories) {
  const current = memories.views.memories.filter((memory) => !memory.outdated_by);
  const panels = [profilePanel(memories), instructionsPanel(current, memories.standingLimit), upcomingPanel(current)];
  redrawIfChanged(byId("overview"), panels);
}
