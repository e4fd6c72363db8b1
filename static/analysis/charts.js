// Draws the figure that each .chart holds as JSON, in the colours of the current theme.
"use strict";

const charts = [...document.querySelectorAll(".chart")].map((element) => ({
  element,
  figure: JSON.parse(element.querySelector("script").textContent),
}));

function draw() {
  const style = getComputedStyle(document.body);
  const token = (name) => style.getPropertyValue(name).trim();
  const axis = {
    automargin: true,
    fixedrange: true,
    gridcolor: token("--line"),
    zerolinecolor: token("--muted"),
    title: { standoff: 10 },
  };
  const template = {
    layout: {
      font: { family: style.fontFamily, color: token("--text"), size: 13 },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      margin: { l: 10, r: 10, t: 10, b: 10 },
      legend: { orientation: "h", traceorder: "normal", x: 0, y: 1, yanchor: "bottom" },
      xaxis: axis,
      yaxis: axis,
    },
  };
  for (const { element, figure } of charts) {
    element.style.height = `${figure.layout.height}px`;
    Plotly.react(element, figure.data, { ...figure.layout, template }, { displayModeBar: false, responsive: true });
  }
}

draw();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
