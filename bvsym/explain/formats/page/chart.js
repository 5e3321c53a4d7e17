// Draws a chart, as bvsym/report/chart.py describes it, in SVG.

const MARGIN = { left: 52, right: 14, top: 10, bottom: 42 };
const MARKERS = [
  "m-5 0a5 5 0 1 0 10 0a5 5 0 1 0 -10 0",
  "m-4 -4h8v8h-8z",
  "m0 -5.5l5.5 5.5l-5.5 5.5l-5.5 -5.5z",
  "m0 -5.5l5.5 9.5h-11z",
  "m0 5.5l5.5 -9.5h-11z",
];

const formatNumber = (value) => String(value).replace("-", "−");

/** Maps the axis's values to pixels. Of ticks that would collide, the later ones are left out. */
function createScale(axis, from, to, gap) {
  const transform = axis.log ? Math.log : (value) => value;
  const [low, high] = axis.limits.map(transform);
  const toPixel = (value) => from + ((to - from) * (transform(value) - low)) / (high - low);
  toPixel.ticks = [];
  for (const tick of axis.ticks) {
    if (!toPixel.ticks.length || Math.abs(toPixel(tick) - toPixel(toPixel.ticks.at(-1))) >= gap) toPixel.ticks.push(tick);
  }
  return toPixel;
}

/** A path through the points, broken wherever one is missing. */
function formatPath(points) {
  const isDrawable = (point) => point?.every(Number.isFinite);
  const step = (point, k) => (isDrawable(point) ? (isDrawable(points[k - 1]) ? "L" : "M") + point.map((v) => v.toFixed(1)) : "");
  return points.map(step).join("");
}

function drawSeries(series, x, y) {
  const shiftPoints = (sign) => series.x.map((value, k) => [x(value), y(Number(series.y[k]) + sign * (series.spread[k] ?? 0))]);
  const [below, centre, above] = [-1, 0, 1].map(shiftPoints);
  const group = createElement("g", { class: `series ${series.mark} tone-${series.tone}` });
  if (series.mark === "band") {
    group.append(createElement("path", { d: formatPath([...above, ...below.reverse()]) }));
  } else if (series.mark === "points") {
    centre.forEach((point, k) => {
      if (!point.every(Number.isFinite)) return;
      if (series.spread.length) group.append(createElement("path", { d: formatPath([below[k], above[k]]) }));
      group.append(createElement("path", { class: "marker", d: formatPath([point]) + MARKERS[series.tone] }));
    });
  } else {
    group.append(createElement("path", { d: formatPath(centre) }));
  }
  series.x.forEach((value, k) => {
    if (Number(series.y[k]) !== Infinity) return;
    for (const [sign, drop] of [["↑", 14], ["∞", 29]]) {
      group.append(createElement("text", { class: "infinite", x: x(value), y: MARGIN.top + drop }, sign));
    }
  });
  return group;
}

function drawLegend(allSeries) {
  const entries = new Map(allSeries.filter((series) => series.label).map((series) => [series.label, series]));
  const identity = (value) => value;
  const items = [...entries].map(([label, series]) => {
    const sample = series.mark === "points" ? { x: [13], y: [7], spread: [] } : { x: [1, 25], y: [7, 7], spread: [6, 6] };
    const key = createElement("svg", { width: 26, height: 14, "aria-hidden": true }, drawSeries({ ...series, ...sample }, identity, identity));
    return createElement("li", {}, key, label);
  });
  return createElement("ul", { class: "legend" }, ...items);
}

function drawChart(chart, width) {
  const height = Math.min(340, Math.max(250, Math.round(width * 0.8)));
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
  const [x, y] = [createScale(chart.x, left, right, 20), createScale(chart.y, bottom, top, 16)];
  const createLabel = (attributes, text) => createElement("text", attributes, text);
  const createGridLine = (d) => createElement("path", { class: "grid", d });
  const area = { x: left, y: top, width: right - left, height: bottom - top };
  const shown = new Set(chart.series.map((series) => series.label).filter(Boolean));
  const description = `${chart.title}: ${[...shown].join(", ")}, against ${chart.x.label}. ${chart.note}`;
  const image = createElement(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description, "text-anchor": "middle" },
    ...x.ticks.flatMap((tick) => [createGridLine(`M${x(tick)} ${top}V${bottom}`), createLabel({ x: x(tick), y: bottom + 17 }, formatNumber(tick))]),
    ...y.ticks.flatMap((tick) => [
      createGridLine(`M${left} ${y(tick)}H${right}`),
      createLabel({ x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, formatNumber(tick)),
    ]),
    createLabel({ x: (left + right) / 2, y: height - 6 }, chart.x.label),
    createLabel({ transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)` }, chart.y.label),
    // An inner image clips whatever leaves the axes.
    createElement("svg", { ...area, viewBox: Object.values(area).join(" ") }, ...chart.series.map((series) => drawSeries(series, x, y))),
    createLabel({ class: "note", x: (left + right) / 2, y: bottom - 16 }, chart.note),
  );
  return [createElement("p", {}, chart.title), image, drawLegend(chart.series)];
}
