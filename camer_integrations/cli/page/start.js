const given = JSON.parse(byId("data").textContent);
document.body.classList.toggle("is-live", Boolean(given.live));
byId("trial").hidden = !(given.live || given.trial);
if (given.live) {
  goLive(given.user_id);
} else {
  const list = new MemoryList(null);
  list.reset(given.user_id);
  list.apply(given.changes);
  byId("written").textContent = `Written by Camer on ${given.written}.`;
  if (given.trial) drawTrial(given.trial);
}
