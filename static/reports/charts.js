// Draws the figure that each .chart holds as JSON, in the colours of the current theme.
"use strict";

const charts = [...document.querySelectorAll(".chart")].map((element) => ({
  element,
  figure: JSON.parse(element.querySelector("script").textContent),
}));

const narrow = matchMedia("(max-width: 36rem)");

// On a phone, long row names are wrapped, so that the plot keeps its share of the width.
function fitted({ data, layout }) {
  if (data[0]?.orientation !== "h") return layout;
  const names = [...new Set(data.flatMap((trace) => trace.y))];
  const lines = names.map((name) => name.match(/\S.{0,17}(?=\s|$)|\S.{0,16}[-_.]|(?:&\w+;|\S){1,18}/g) ?? [name]);
  const height = Math.max(layout.height, 100 + names.length * (6 + 13 * Math.max(...lines.map((own) => own.length))));
  return { ...layout, height, yaxis: { ...layout.yaxis, tickvals: names, ticktext: lines.map((own) => own.join("<br>")) } };
}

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
      font: { family: style.fontFamily, color: token("--text"), size: narrow.matches ? 10 : 13 },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      margin: { l: 10, r: 10, t: 10, b: 10 },
      legend: { orientation: "h", traceorder: "normal", x: 0, y: 1, yanchor: "bottom" },
      xaxis: axis,
      yaxis: axis,
    },
  };
  for (const { element, figure } of charts) {
    const layout = narrow.matches ? fitted(figure) : figure.layout;
    element.style.height = `${layout.height}px`;
    element.style.minWidth = `${layout.meta?.minWidth ?? 0}px`;
    // See-through cells take the page's text colour. On solid ones, Plotly picks black or white cell by cell.
    const seeThrough = figure.data[0]?.colorscale?.[0][1].startsWith("rgba");
    const data = { heatmap: [{ textfont: { size: 11, ...(seeThrough && { color: token("--text") }) } }] };
    const themed = { ...layout, template: { ...template, data } };
    Plotly.react(element, figure.data, themed, { displayModeBar: false, responsive: true });
  }
}

draw();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
narrow.addEventListener("change", draw);
