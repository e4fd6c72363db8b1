// Brings a builder's preview up to date as it is typed in. Without this file, a button does that.
"use strict";

const PAUSE_MS = 250;

const form = document.getElementById("builder");
const waiting = document.getElementById("waiting");
// What the server last gave for each part, so that one which has not changed is left alone.
const given = new Map([...form.querySelectorAll("[data-live]")].map((part) => [part.id, part.outerHTML]));
let isUnsaved = "unsaved" in form.dataset;
let asking, typing;

async function ask() {
  const { signal } = (asking = new AbortController());
  const body = new URLSearchParams(new FormData(form));
  // With the token in the body, the server would keep each reply in case of a double click.
  const headers = { "X-CSRFToken": body.get("csrfmiddlewaretoken") };
  body.delete("csrfmiddlewaretoken");
  body.delete("table");
  body.set("do", "live");
  try {
    const response = await fetch(form.action, { method: "POST", headers, body, signal, redirect: "error" });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    waiting.textContent = page.getElementById("waiting").textContent;
    for (const usual of page.querySelectorAll("data")) form.elements[usual.value].placeholder = usual.textContent;
    for (const part of page.querySelectorAll("[data-live]")) {
      const old = document.getElementById(part.id);
      if (given.get(part.id) === part.outerHTML || old.contains(document.activeElement)) continue;
      given.set(part.id, part.outerHTML);
      old.replaceWith(part);
    }
  } catch {
    if (!signal.aborted) waiting.textContent = "The preview could not be brought up to date. What you typed is still here.";
  }
}

function typed() {
  isUnsaved = true;
  for (const id of ["unsaved", "discard"]) document.getElementById(id).hidden = false;
  asking?.abort();
  clearTimeout(typing);
  typing = setTimeout(ask, PAUSE_MS);
}

document.getElementById("update").hidden = true;
form.addEventListener("input", ({ target }) => target.id === "new_type" || typed());
form.addEventListener("submit", (event) => {
  // Enter in a box only asks for the preview, which is up to date already.
  if (event.submitter?.value === "preview") event.preventDefault();
  else isUnsaved = false;
});
document.getElementById("discard").addEventListener("click", () => (isUnsaved = false));
addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault());
