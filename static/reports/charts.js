// Draws the figure that each .chart holds as JSON, in the colours of the current theme, once it has room on the page.
"use strict";

const charts = new Map(
  [...document.querySelectorAll(".chart")].map((element) => [
    element.parentElement,
    { element, figure: JSON.parse(element.querySelector("script").textContent), width: 0 },
  ]),
);

const ENTITIES = { "&amp;": "&", "&lt;": "<", "&gt;": ">" };
const plain = (name) => String(name).replace(/&(amp|lt|gt);/g, (entity) => ENTITIES[entity]);
const escaped = (line) => line.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");
const ruler = document.createElement("canvas").getContext("2d");

// Breaks after a space or a hyphen where it can, and otherwise inside a word.
function broken(name, width) {
  const fits = (line) => ruler.measureText(line.trim()).width <= width;
  const lines = [""];
  for (const word of name.match(/[^\s_/-]*[\s_/-]?/gu)) {
    for (const piece of fits(word) ? [word] : word) {
      if (lines.at(-1) && !fits(lines.at(-1) + piece)) lines.push("");
      lines[lines.length - 1] += piece;
    }
  }
  return lines.map((line) => line.trim()).filter(Boolean);
}

// A name that needs more lines loses its middle, since names often differ at the end.
function shortened(name, width, most) {
  const signs = [...name];
  let lines = broken(name, width);
  for (let kept = Math.floor(signs.length / 2); lines.length > most && kept > 1; kept = Math.floor(kept * 0.9)) {
    lines = broken(`${signs.slice(0, kept).join("")}…${signs.slice(-kept).join("")}`, width);
  }
  return lines;
}

// Returns each name as Plotly's text, and the most lines that one has. Names that differ never come to read the same.
function wrapped(names, width, most) {
  let lines = names.map((name) => shortened(plain(name), width, most));
  if (new Set(lines.map(String)).size < new Set(names).size) lines = names.map((name) => broken(plain(name), width));
  return { texts: lines.map((own) => own.map(escaped).join("<br>")), lines: Math.max(1, ...lines.map((own) => own.length)) };
}

// Lays out rows that stand under headings. Each takes only the height that its own label needs, since there may be
// hundreds. Returns the width of the widest label.
function outlined(data, layout, room, lineHeight) {
  const { headings, rowHeight } = layout.meta;
  const names = layout.yaxis.ticktext;
  const font = ruler.font;
  const rows = headings.flatMap((start, index) => {
    ruler.font = `bold ${font}`;
    const [heading] = wrapped([names[start]], room, 3).texts;
    ruler.font = font;
    return [heading, ...wrapped(names.slice(start + 1, headings[index + 1]), room, 3).texts];
  });
  let bottom = 0;
  const rules = [];
  const middles = rows.map((text, row) => {
    const isHeading = headings.includes(row);
    const height = Math.max(isHeading ? 0 : rowHeight, text.split("<br>").length * lineHeight + 5);
    if (!isHeading && !headings.includes(row - 1)) rules.push(bottom);
    bottom += height + (isHeading && row ? 8 : 0);
    return bottom - height / 2;
  });
  const series = data.filter((trace) => !trace.meta?.centred);
  for (const trace of data) {
    const place = series.includes(trace) ? (series.indexOf(trace) + 0.5) / series.length - 0.5 : 0;
    trace.y = trace.y.map((row) => middles[row] + place * (rowHeight - 8));
    if (!layout.showlegend) trace.hovertemplate += "<extra></extra>";
  }
  const axisOf = (isOwn) => ({
    range: [bottom, 0],
    tickvals: middles.filter((_, row) => isOwn(row)),
    ticktext: rows.filter((_, row) => isOwn(row)).map((text) => `${text.replaceAll("<br>", "  <br>")}  `),
    showgrid: false,
    zeroline: false,
  });
  layout.yaxis = axisOf((row) => !headings.includes(row));
  // The headings have an axis of their own, since the content security policy refuses the style of Plotly's <b>.
  layout.yaxis2 = { ...axisOf((row) => headings.includes(row)), overlaying: "y", tickfont: { weight: 700 } };
  // Plotly draws an axis only if a trace uses it.
  const unseen = { x: [], y: [], name: "", showlegend: false, meta: { unseen: true } };
  data.push({ ...unseen, yaxis: "y2" });
  layout.yaxis.minor = { tickvals: rules, showgrid: true, gridcolor: "#80808024" };
  const band = { type: "rect", layer: "below", xref: "paper", x0: 0, x1: 1, line: { width: 0 } };
  layout.shapes = headings.map((row) => ({ ...band, y0: middles[row] - 9, y1: middles[row] + 9, fillcolor: "#80808024" }));
  layout.height = bottom + 80 + (layout.showlegend ? 40 : 0);
  delete layout.scattermode;
  // A tall chart has its scale at the top as well.
  if (bottom > 500) {
    layout.xaxis2 = { overlaying: "x", matches: "x", side: "top", showgrid: false, zeroline: false };
    layout.legend = { yref: "container", y: 1, yanchor: "top" };
    layout.height += 20;
    data.push({ ...unseen, xaxis: "x2" });
  }
  return Math.max(...rows.flatMap((text) => text.split("<br>")).map((line) => ruler.measureText(plain(line)).width));
}

// Wraps long names, so that the plot keeps its share of the width, and adds the height that they take.
function fitted(figure, width, lineHeight) {
  const { data, layout } = structuredClone(figure);
  const namesOn = (letter) => [...new Set(data.flatMap((trace) => trace[letter]))];
  const isCompact = layout.meta?.compact;
  let plotWidth = width - 70;
  const rowHeight = layout.meta?.rowHeight;
  if (layout.meta?.headings) {
    plotWidth = width - outlined(data, layout, Math.min(width * 0.45, 400), lineHeight) - 40;
  } else if (rowHeight) {
    const names = namesOn("y");
    const room = Math.min(width * 0.4, 340);
    const most = isCompact ? Math.max(1, Math.floor((rowHeight + 4) / lineHeight)) : data[0].type === "heatmap" ? 2 : 5;
    const { texts, lines } = wrapped(names, room, most);
    Object.assign(layout.yaxis, { tickvals: names, ticktext: texts.map((text) => `${text.replaceAll("<br>", "  <br>")}  `) });
    if (lines > 1) layout.height += names.length * Math.max(0, lines * lineHeight + 6 - rowHeight);
    plotWidth = width - Math.min(room, Math.max(...names.map((name) => ruler.measureText(plain(name)).width))) - 30;
  }
  if (layout.xaxis?.type === "category") {
    Object.assign(layout.xaxis, { tickvals: namesOn("x"), ticktext: wrapped(namesOn("x"), 220, 1).texts });
  }
  if (layout.showlegend) {
    const { texts, lines } = wrapped(data.map((trace) => trace.name), isCompact ? 120 : plotWidth - 50, isCompact ? 1 : 5);
    const keys = data.filter((trace) => !trace.meta?.unseen);
    const needed = keys.reduce((sum, trace) => sum + ruler.measureText(plain(trace.name)).width + 50, 0);
    data.forEach((trace, index) => (trace.name = texts[index]));
    if (needed > plotWidth) layout.height += (keys.length - 1) * (isCompact ? 0.5 : 1) * (lines * lineHeight + 4);
  }
  if (layout.annotations) {
    const { texts } = wrapped(layout.annotations.map((note) => note.text), width / layout.grid.columns - 60, 2);
    layout.annotations.forEach((note, index) => (note.text = texts[index]));
  } else {
    const rooms = { xaxis: plotWidth, yaxis: layout.height - 80 };
    for (const [key, room] of Object.entries(rooms).filter(([key]) => layout[key]?.title)) {
      const { texts, lines } = wrapped([layout[key].title.text], room, layout.meta?.headings ? 7 : 4);
      layout[key].title.text = texts[0];
      if (key === "xaxis") layout.height += (lines - 1) * lineHeight;
    }
  }
  return { data, layout };
}

function draw({ element, figure, width }) {
  const style = getComputedStyle(document.body);
  const token = (name) => style.getPropertyValue(name).trim();
  const size = width < 420 ? 11 : 13;
  const axis = {
    automargin: true,
    fixedrange: true,
    gridcolor: token("--line"),
    zerolinecolor: token("--muted"),
    title: { standoff: 10, font: { size } },
  };
  // See-through cells take the page's text colour. On solid ones, Plotly picks black or white cell by cell.
  const seeThrough = figure.data[0]?.colorscale?.[0][1].startsWith("rgba");
  const template = {
    layout: {
      font: { family: style.fontFamily, color: token("--text"), size },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      margin: { l: 10, r: 16, t: 10, b: 10 },
      legend: { orientation: "h", traceorder: "normal", x: 0, y: 1, yanchor: "bottom" },
      xaxis: axis,
      yaxis: axis,
    },
    data: { heatmap: [{ textfont: { size: 11, ...(seeThrough && { color: token("--text") }) } }] },
  };
  ruler.font = `${size}px ${style.fontFamily}`;
  const drawn = Math.max(width, figure.layout.meta?.minWidth ?? 0);
  const { data, layout } = fitted(figure, drawn, size * 1.3);
  element.style.height = `${layout.height}px`;
  Plotly.react(element, data, { ...layout, width: drawn, template }, { displayModeBar: false });
}

// A chart in a folded section has no width until the section is opened.
const observer = new ResizeObserver((entries) => {
  for (const { target, contentRect } of entries) {
    const chart = charts.get(target);
    const width = Math.floor(contentRect.width);
    // After this frame, since drawing changes the size that is being observed.
    if (width && width !== chart.width) requestAnimationFrame(() => draw(chart));
    chart.width = width;
  }
});
for (const frame of charts.keys()) observer.observe(frame);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  for (const chart of charts.values()) if (chart.width) draw(chart);
});

// A link to a folded section opens it.
const unfold = () => document.getElementById(location.hash.slice(1))?.closest("details")?.setAttribute("open", "");
addEventListener("hashchange", unfold);
unfold();
