// Connects each figure's controls to its views.

const FIRST_SEED = 11;
const MIN_CHART_WIDTH = 240;

/** The index of the chosen view: views are listed with the last control changing fastest. */
function getViewIndex(form) {
  return selectAll(".control", form).reduce((index, control) => {
    const slider = control.querySelector("[type=range]");
    if (!slider) return index * selectAll("input", control).length + Number(control.querySelector(":checked").value);
    const options = slider.dataset.options.split(" ");
    control.querySelector("output").value = options[slider.value];
    slider.setAttribute("aria-valuetext", options[slider.value]);
    return index * options.length + Number(slider.value);
  }, 0);
}

function drawTable([header, ...rows]) {
  const heads = header.map((cell) => createElement("th", { scope: "col" }, cell));
  const createRow = ([name, ...cells]) =>
    createElement("tr", {}, createElement("th", { scope: "row" }, name), ...cells.map((cell) => createElement("td", {}, cell)));
  const table = createElement("table", {}, createElement("thead", {}, createElement("tr", {}, ...heads)), createElement("tbody", {}, ...rows.map(createRow)));
  return createElement("div", { class: "table" }, table);
}

function setUpFigure(figure) {
  const { series, views } = JSON.parse(figure.querySelector("script").textContent);
  const [form, charts, numbers] = [".controls", ".charts", ".numbers"].map((name) => figure.querySelector(name));
  let seed = FIRST_SEED;
  let drawnWidth = 0;

  function drawCharts() {
    const view = views[getViewIndex(form)];
    charts.replaceChildren(...view.charts.map(() => createElement("div", { class: "chart" })));
    drawnWidth = charts.clientWidth;
    const width = Math.max(charts.firstChild.clientWidth, MIN_CHART_WIDTH);
    view.charts.forEach((chart, k) => {
      const sampled = view.samplings[k] ? generateSampledSeries(view.samplings[k], seed) : [];
      charts.children[k].append(...drawChart({ ...chart, series: [...sampled, ...chart.series.map((n) => series[n])] }, width));
    });
  }

  function draw() {
    const { table, remark } = views[getViewIndex(form)];
    drawCharts();
    numbers.replaceChildren(table.length ? drawTable(table) : "", remark && createElement("p", {}, remark));
  }

  form.addEventListener("input", draw);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.querySelector("button")?.addEventListener("click", () => {
    seed = 1 + Math.floor(Math.random() * 1e9);
    drawCharts();
  });
  addEventListener("resize", () => charts.clientWidth !== drawnWidth && drawCharts());
  draw();
}

selectAll("figure").forEach(setUpFigure);
