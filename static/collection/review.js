"use strict";

const heading = document.querySelector("[data-tick-all]");
if (heading) {
  const all = Object.assign(document.createElement("input"), { type: "checkbox", ariaLabel: heading.dataset.tickAll });
  all.onchange = () => {
    for (const box of document.querySelectorAll("input[name=annotator]:enabled")) box.checked = all.checked;
  };
  heading.prepend(all);
}
