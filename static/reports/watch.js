// Shows the progress of a simulation or a judge's run, and loads the page again once it has ended.
// With data-stay it does not, since someone may be filling in a form beside it.
"use strict";

const UNENDED = ["waiting", "running", "cancelling"];

function show(card, job) {
  for (const place of card.querySelectorAll("[data-show]")) {
    const text = job[place.dataset.show] ?? "";
    if (place.textContent !== text) place.textContent = text;
  }
  if (!job.progress) return;
  if (job.progress.subject) card.querySelector("[role=status]").textContent = `Trying ${job.progress.subject}`;
  Object.assign(card.querySelector("progress"), { max: job.progress.total, value: job.progress.done });
}

async function look(card) {
  const response = await fetch(card.dataset.watch).catch(() => null);
  if (response?.status === 403) return location.reload();
  if (response?.ok) {
    const job = await response.json();
    show(card, job);
    if (!UNENDED.includes(job.state)) return "stay" in card.dataset || location.reload();
  }
  setTimeout(look, 500, card);
}

document.querySelectorAll("[data-watch]").forEach(look);
