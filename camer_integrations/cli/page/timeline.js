// A bar for each period. A period is a prefix of an ISO date, such as "2024-03", shared by the dates in it.

const MAX_BARS = 62;
const DAY = 86400000;
const SCALES = [
  { name: "day", length: 10 },
  { name: "month", length: 7 },
  { name: "year", length: 4 },
];

// Returns the finest scale at which the whole span, empty periods included, fits in MAX_BARS. If even years do not fit,
// the empty ones are left out.
function scaleOf(memories) {
  const days = [...new Set(memories.map(day))].sort();
  const [first, last] = [Date.parse(days[0]), Date.parse(days.at(-1))];
  for (const { name, length } of SCALES) {
    const periods = new Set();
    for (let time = first; time <= last && periods.size <= MAX_BARS; time += DAY) {
      periods.add(new Date(time).toISOString().slice(0, length));
    }
    if (periods.size <= MAX_BARS) return { name, length, periods: [...periods] };
  }
  return { ...SCALES.at(-1), periods: [...new Set(days.map((date) => date.slice(0, 4)))] };
}

// Returns the first and last day of a period, as ISO dates.
function daysOf(period) {
  const [year, month = 12, date] = period.split("-").map(Number);
  const last = date ? period : new Date(Date.UTC(year, month, 0)).toISOString().slice(0, 10);
  return { from: `${period}-01-01`.slice(0, 10), until: last };
}

function drawTimeline(found, at) {
  const scale = scaleOf(found);
  const counts = new Map(scale.periods.map((period) => [period, 0]));
  for (const memory of found) {
    const period = memory.said_at.slice(0, scale.length);
    counts.set(period, counts.get(period) + 1);
  }
  const most = Math.max(...counts.values());
  const bars = [...counts].map(([period, count]) => {
    const days = daysOf(period);
    const isChosen = days.from === at.from && days.until === at.until;
    const choose = () => go({ ...at, page: "", ...(isChosen ? { from: "", until: "" } : days) });
    const bar = keyed(button(element("span"), choose), period);
    bar.title = `${period}: ${counted(count)}`;
    bar.disabled = !count;
    bar.setAttribute("aria-pressed", isChosen);
    bar.firstChild.style.height = count ? `max(3px, ${(100 * count) / most}%)` : "0";
    return bar;
  });
  redraw(byId("timeline"), bars);
  const ends = new Set([scale.periods[0], scale.periods.at(-1)]);
  byId("axis").replaceChildren(...[...ends].map((end) => element("span", "", end)));
  const peak = `The tallest bar is ${counted(most)}. Choose a bar to see its memories.`;
  byId("scale").textContent = `By the ${scale.name} that they were said. ${most ? peak : ""}`;
}
