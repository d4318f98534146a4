// A bar for each period. A period is the start of an ISO date, so a memory is in it when its date begins the same way.

const MAX_BARS = 62;
const DAY = 86400000;
const SCALES = [
  { name: "day", length: 10 },
  { name: "month", length: 7 },
  { name: "year", length: 4 },
];

// The finest scale at which the whole span fits, with its empty periods too.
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

function drawTimeline(scale, found, chosen, choose) {
  const counts = new Map(scale.periods.map((period) => [period, 0]));
  for (const memory of found) {
    const period = memory.said_at.slice(0, scale.length);
    counts.set(period, counts.get(period) + 1);
  }
  const most = Math.max(...counts.values());
  const bars = [...counts].map(([period, count]) => {
    const bar = keyed(button(element("span"), () => choose(period === chosen ? "" : period)), period);
    bar.title = `${period}: ${counted(count)}`;
    bar.disabled = !count;
    bar.setAttribute("aria-pressed", period === chosen);
    bar.firstChild.style.height = count ? `max(3px, ${(100 * count) / most}%)` : "0";
    return bar;
  });
  redraw(byId("timeline"), bars);
  const ends = new Set([scale.periods[0], scale.periods.at(-1)]);
  byId("axis").replaceChildren(...[...ends].map((end) => element("span", "", end)));
  const peak = `The tallest bar is ${counted(most)}. Choose a bar to see its memories.`;
  byId("scale").textContent = `By the ${scale.name} that they were said. ${most ? peak : ""}`;
}
