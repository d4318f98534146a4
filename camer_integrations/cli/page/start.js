const given = JSON.parse(byId("data").textContent);
document.body.classList.toggle("is-live", Boolean(given.live));
if (given.live) {
  goLive(given.user_id);
} else {
  const page = new Page(null);
  Object.assign(page, { user: given.user_id, memories: new Memories(given.changes), trial: given.trial });
  byId("written").textContent = `Written by Camer on ${given.written}.`;
  addEventListener("hashchange", () => page.draw());
  if (given.trial && !location.hash) go({ view: "trial" }, { replace: true });
  page.draw();
}
