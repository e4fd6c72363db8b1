// Shows a simulation's progress, and loads its page again once it has ended.
"use strict";

const card = document.querySelector("[data-watch]");

async function look() {
  const response = await fetch(card.dataset.watch).catch(() => null);
  if (response?.status === 403) return location.reload();
  if (response?.ok) {
    const { state, progress } = await response.json();
    if (state !== "waiting" && state !== "running") return location.reload();
    if (progress) {
      card.querySelector("[role=status]").textContent = `Trying ${progress.subject}`;
      Object.assign(card.querySelector("progress"), { max: progress.total, value: progress.done });
    }
  }
  setTimeout(look, 500);
}

look();
