// Zoom is in screen pixels per image pixel, so at these steps every pixel is an exact square.
const ZOOMS = [1 / 64, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64];
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const HELP = "Arrows pan, plus and minus zoom, 0 fits, Enter picks a pixel, Shift and arrows move it";
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Raw grey, grey and alpha, RGB or RGBA bytes as something that a canvas can draw. */
function decode({ height, width, data }) {
  const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  const samples = bytes.length / (height * width);
  const [green, blue] = samples < 3 ? [0, 0] : [1, 2];
  const image = new ImageData(width, height);
  const rgba = image.data;
  for (let from = 0, to = 0; to < rgba.length; from += samples, to += 4) {
    rgba[to] = bytes[from];
    rgba[to + 1] = bytes[from + green];
    rgba[to + 2] = bytes[from + blue];
    rgba[to + 3] = samples % 2 ? 255 : bytes[from + samples - 1];
  }
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** Which part of the image is in a cell of `width` × `height` screen pixels. */
class Camera {
  constructor(shape, zoom) {
    [this.rows, this.columns] = shape;
    Object.assign(this, { row: this.rows / 2, column: this.columns / 2, chosen: zoom });
  }

  get fit() {
    const fit = Math.min(this.width / this.columns, this.height / this.rows);
    return Math.floor(fit) > 0.8 * fit ? Math.floor(fit) : fit;
  }

  get zoom() {
    return this.chosen || this.fit;
  }

  /** Where the image's corner is on the canvas. Panning stops at the image's edges. */
  origin() {
    const inside = (centre, length, room) =>
      room >= length ? length / 2 : clamp(centre, room / 2, length - room / 2);
    this.row = inside(this.row, this.rows, this.height / this.zoom);
    this.column = inside(this.column, this.columns, this.width / this.zoom);
    const top = this.height / 2 - this.row * this.zoom;
    return [Math.round(top), Math.round(this.width / 2 - this.column * this.zoom)];
  }

  toImage(y, x) {
    const [top, left] = this.origin();
    return [(y - top) / this.zoom, (x - left) / this.zoom];
  }

  pan(down, right) {
    this.row += down / this.zoom;
    this.column += right / this.zoom;
  }

  /** The point of the canvas to zoom about: the picked pixel if it is in view, or the middle. */
  anchor(pixel) {
    const [y, x] = this.origin().map((edge, axis) => edge + (pixel?.[axis] + 0.5) * this.zoom);
    const inView = y >= 0 && y < this.height && x >= 0 && x < this.width;
    return inView ? [y, x] : [this.height / 2, this.width / 2];
  }

  /** One step in or out, holding the point (y, x) of the canvas still. */
  step(direction, y, x) {
    const next =
      direction > 0 ? ZOOMS.find((z) => z > this.zoom) : ZOOMS.findLast((z) => z < this.zoom);
    if (!next) return;
    [this.row, this.column] = this.toImage(y, x);
    this.chosen = direction < 0 && next <= this.fit ? 0 : next;
    this.pan(this.height / 2 - y, this.width / 2 - x);
  }

  region() {
    const [top, left] = this.toImage(0, 0).map((edge) => Math.max(Math.floor(edge), 0));
    const [bottom, right] = this.toImage(this.height, this.width).map(Math.ceil);
    const step = Math.max(Math.round(1 / this.zoom), 1);
    return [top, left, Math.min(bottom, this.rows), Math.min(right, this.columns), step];
  }
}

function render({ model, el }) {
  el.classList.add("dl-viewer");
  const stage = add(el, "div", "dl-stage", { tabIndex: 0, role: "application", ariaLabel: HELP });
  const tools = add(el, "div", "dl-tools");
  const tool = (textContent, ariaLabel, act) =>
    add(tools, "button", "", { textContent, ariaLabel, onclick: () => (act(), moved()) });
  const actions = {
    "-": () => camera.step(-1, ...camera.anchor(model.get("pixel"))),
    "+": () => camera.step(1, ...camera.anchor(model.get("pixel"))),
    "=": () => actions["+"](),
    0: () => (camera.chosen = 0),
    1: () => (camera.chosen = 1),
    Enter: () => pick(camera.row, camera.column),
  };
  tool("−", "Zoom out", actions["-"]);
  const zoomText = add(tools, "output");
  tool("+", "Zoom in", actions["+"]);
  tool("Fit", "Fit the whole picture", actions[0]);
  tool("1:1", "Actual pixels", actions[1]);
  const brush = new Brush(model, tools, () => explain());
  const hint = add(tools, "span", "dl-hint");

  let camera, view, built, handle, settling, drag;
  let [canvases, layers, wipe, wheel] = [[], {}, 0.5, 0];

  function build() {
    const { labels, shape, zoom, serial } = model.get("scene");
    if (!labels) return;
    if (view !== serial) [camera, view] = [new Camera(shape, zoom), serial];
    const wiping = model.get("wipe") && labels.length === 2;
    const count = wiping ? 1 : labels.length;
    const columns = Math.min(model.get("columns") || (count > 4 ? 3 : 4), count);
    stage.style.gridTemplateColumns = `repeat(${columns}, 1fr)`;
    if (built !== `${wiping} ${count}`) {
      built = `${wiping} ${count}`;
      stage.replaceChildren();
      canvases = Array.from({ length: count }, () => add(add(stage, "div", "dl-cell"), "canvas"));
      labels.forEach((_, n) => add(canvases[n % count].parentNode, "span", "dl-label"));
      const slider = { tabIndex: 0, role: "slider", ariaLabel: "Wipe between the two pictures" };
      handle = wiping ? add(stage.firstChild, "div", "dl-wipe", slider) : null;
    }
    stage.querySelectorAll(".dl-label").forEach((label, n) => (label.textContent = labels[n]));
    for (const { parentNode: cell } of canvases) {
      const height = model.get("height");
      const natural = { aspectRatio: `${shape[1]} / ${shape[0]}`, maxHeight: "440px", height: "" };
      Object.assign(cell.style, { width: "100%", minHeight: "120px" }, height ? { height } : natural);
    }
    moved();
  }

  function load(name) {
    const layer = model.get(name);
    layers[name] = layer.pictures && { ...layer, pictures: layer.pictures.map(decode) };
  }

  function paint(context, index) {
    const [[top, left], zoom] = [camera.origin(), camera.zoom];
    context.imageSmoothingEnabled = zoom < 1;
    for (const layer of [layers.scene, layers.detail]) {
      const picture = layer?.pictures[index];
      if (!picture) continue;
      const size = [picture.width, picture.height].map((length) => length * layer.step * zoom);
      const box = [left + layer.left * zoom, top + layer.top * zoom, ...size];
      context.clearRect(...box);
      context.drawImage(picture, ...box);
    }
  }

  function frame(context, [row, column, bottom, right], dashes) {
    const [[top, left], zoom] = [camera.origin(), camera.zoom];
    const [x, y] = [left + column * zoom - 2, top + row * zoom - 2];
    context.setLineDash(dashes);
    for (const [strokeStyle, lineWidth] of [["black", 4], ["#ffd84d", 2]]) {
      Object.assign(context, { strokeStyle, lineWidth });
      context.strokeRect(x, y, (right - column) * zoom + 4, (bottom - row) * zoom + 4);
    }
  }

  function draw() {
    const box = canvases[0]?.getBoundingClientRect();
    if (!box?.width) return false;
    const [width, height] = [box.width, box.height].map((n) => Math.round(n * devicePixelRatio));
    Object.assign(camera, { width, height });
    canvases.forEach((canvas, index) => {
      const context = Object.assign(canvas, { width, height }).getContext("2d");
      paint(context, index);
      if (!index) brush.draw(context, camera, model.get("strokes"));
      if (handle) {
        context.save();
        context.rect(Math.round(wipe * width), 0, width, height);
        context.clip();
        paint(context, 1);
        context.restore();
      }
      if (brush.stroke) brush.draw(context, camera, [brush.stroke]);
      const [pixel, outline] = [model.get("pixel"), model.get("outline")];
      if (outline) frame(context, outline, [8, 6]);
      if (pixel) frame(context, [...pixel, pixel[0] + 1, pixel[1] + 1], []);
    });
    if (handle) {
      handle.style.left = `${100 * wipe}%`;
      handle.ariaValueNow = Math.round(100 * wipe);
    }
    zoomText.textContent = `${Math.round(100 * camera.zoom)}%`;
    return true;
  }

  function explain() {
    const pixel = model.get("pixel");
    const words = brush.tool ? "Drag to paint · Hold Shift to pan" : model.get("hint");
    hint.textContent = words + (pixel ? ` · Row ${pixel[0]}, column ${pixel[1]}` : "");
    draw();
  }

  function moved() {
    if (!draw()) return;
    clearTimeout(settling);
    settling = setTimeout(() => report(model, "region", camera.region()), 120);
  }

  function pick(...place) {
    const [row, column] = place.map(Math.floor);
    if (row < 0 || column < 0 || row >= camera.rows || column >= camera.columns) return;
    report(model, "pixel", [row, column]);
  }

  function onCanvas({ target, clientX, clientY }) {
    const box = (target.closest(".dl-cell") ?? stage).getBoundingClientRect();
    return [(clientY - box.top) * devicePixelRatio, (clientX - box.left) * devicePixelRatio];
  }

  function paintTo(event) {
    brush.reach(camera.toImage(...onCanvas(event)));
    draw();
  }

  stage.onpointerdown = (event) => {
    if (event.button) return;
    event.target.setPointerCapture(event.pointerId);
    if (brush.tool && !event.shiftKey && event.target !== handle) return paintTo(event);
    drag = { from: onCanvas(event), moved: event.target === handle };
  };
  stage.onpointermove = (event) => {
    if (brush.stroke) return paintTo(event);
    if (!drag) return;
    const [y, x] = onCanvas(event);
    const [down, right] = [drag.from[0] - y, drag.from[1] - x];
    if (!drag.moved && Math.hypot(down, right) < 4) return;
    drag = { from: [y, x], moved: true };
    if (event.target === handle) wipe = clamp(x / camera.width, 0, 1);
    else camera.pan(down, right);
    moved();
  };
  stage.onpointerup = (event) => {
    if (drag && !drag.moved) pick(...camera.toImage(...onCanvas(event)));
  };
  stage.onlostpointercapture = () => {
    drag = null;
    if (brush.stroke) brush.finish();
  };

  // Until it is clicked, the viewer lets the wheel scroll the page.
  stage.onwheel = (event) => {
    if (!event.ctrlKey && !stage.contains(document.activeElement)) return;
    event.preventDefault();
    wheel -= event.deltaY * (event.ctrlKey ? 4 : 1); // a pinch comes in small steps
    if (Math.abs(wheel) < 60) return;
    camera.step(wheel, ...onCanvas(event));
    wheel = 0;
    moved();
  };

  stage.dataset.lmSuppressShortcuts = "true"; // JupyterLab has its own uses for these keys
  stage.onkeydown = (event) => {
    const [arrow, pixel] = [ARROWS[event.key], model.get("pixel")];
    const commands = event.ctrlKey || event.metaKey;
    const undoes = commands && event.key === "z" && !event.shiftKey && model.get("has_brush");
    if (!undoes && (commands || event.altKey || !(arrow || actions[event.key]))) return;
    if (undoes) brush.undo();
    else if (!arrow) actions[event.key]();
    else if (event.target === handle) wipe = clamp(wipe + 0.05 * (arrow[1] - arrow[0]), 0, 1);
    else if (event.shiftKey && pixel) pick(pixel[0] + arrow[0], pixel[1] + arrow[1]);
    else camera.pan((arrow[0] * camera.height) / 8, (arrow[1] * camera.width) / 8);
    event.preventDefault();
    event.stopPropagation();
    moved();
  };

  follow(model, ["detail"], () => (load("detail"), draw()));
  follow(model, ["scene"], () => (load("scene"), build()));
  follow(model, ["wipe", "columns", "height"], build);
  follow(model, ["pixel", "outline", "hint"], explain);
  brush.follow();
  const resized = new ResizeObserver(moved);
  resized.observe(stage);
  return () => (resized.disconnect(), clearTimeout(settling));
}

export default { initialize: keepListening, render };
