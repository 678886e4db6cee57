/** plotly.js, which the first plot of a page asks its kernel for. */
function library(model) {
  return (globalThis.denoiseLabPlotly ??= new Promise((resolve) => {
    model.on("msg:custom", (_, [source]) => {
      const src = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
      add(document.head, "script", "", { src, onload: () => resolve(globalThis.Plotly) });
    });
    model.send("library");
  }));
}

function render({ model, el }) {
  el.classList.add("dl-plot");
  const plot = add(el, "div");
  let drawn = Promise.resolve();
  let shown = "";

  async function draw() {
    if (model.get("spec") === shown) return;
    const first = !shown;
    shown = model.get("spec");
    const { data, layout } = JSON.parse(shown);
    plot.style.height = `${layout.height ?? 340}px`;
    layout.uirevision ??= "kept"; // zoom and camera survive an update
    const Plotly = await library(model);
    await Plotly.react(plot, data, layout, model.get("plot_config"));
    if (!first) return;
    plot.on("plotly_click", ({ points: [point] }) => {
      const { curveNumber: trace, pointNumber: index, x, y, z, customdata } = point;
      const time = Date.now(); // so that a second click on one point is a change too
      report(model, "clicked", { trace, index, x, y, z, customdata, time });
    });
    resized.observe(el);
  }

  const resized = new ResizeObserver(() => el.offsetWidth && globalThis.Plotly.Plots.resize(plot));
  follow(model, ["spec"], () => (drawn = drawn.then(draw).catch(console.error)));
  return () => {
    resized.disconnect();
    globalThis.Plotly?.purge(plot);
  };
}

export default { initialize: keepListening, render };
