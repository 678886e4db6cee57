// Put in front of the viewer's script.

const PAINTS = { mend: "#ff3d7f", leave: "#2ec5ff", erase: "white" };
const BRUSH_TOOLS = {
  mend: ["Mend", "Paint dust and scratches, to fill them from their surroundings"],
  leave: ["Leave", "Paint values that are to be neither used nor changed"],
  erase: ["Erase", "Take paint away"],
};
const WIDEST_BRUSH = 200;

/** The brush's buttons, and the stroke that is being drawn. Finished ones are in the model. */
class Brush {
  constructor(model, parent, changed) {
    this.model = model;
    const bar = add(parent, "span", "dl-brush", { role: "group", ariaLabel: "Brush" });
    const buttons = Object.entries(BRUSH_TOOLS).map(([name, [textContent, title]]) => {
      const onclick = () => choose(this.tool === name ? null : name);
      const button = add(bar, "button", "", { name, textContent, title, onclick });
      button.style.setProperty("--paint", PAINTS[name]);
      return button;
    });
    const choose = (tool) => {
      this.tool = tool;
      for (const button of buttons) button.ariaPressed = button.name === tool;
      changed();
    };
    const label = add(bar, "label", "", { textContent: "Width " });
    const field = { type: "number", min: 1, max: WIDEST_BRUSH, value: 5, ariaLabel: "Brush width" };
    this.field = add(label, "input", "", field);
    const undo = add(bar, "button", "", { textContent: "Undo", onclick: () => this.undo() });
    this.follow = () => {
      follow(model, ["has_brush"], () => ((bar.hidden = !model.get("has_brush")), choose(null)));
      follow(model, ["strokes"], () => ((undo.disabled = !model.get("strokes").length), changed()));
    };
  }

  get width() {
    return Math.min(Math.max(Math.round(this.field.valueAsNumber) || 1, 1), WIDEST_BRUSH);
  }

  /** Start or lengthen the stroke, to the pixel at that place of the image. */
  reach(place) {
    const point = place.map(Math.floor);
    this.stroke ??= { tool: this.tool, width: this.width, points: [] };
    if (`${point}` !== `${this.stroke.points.at(-1)}`) this.stroke.points.push(point);
  }

  finish() {
    const strokes = [...this.model.get("strokes"), this.stroke];
    this.stroke = null;
    report(this.model, "strokes", strokes);
  }

  undo() {
    report(this.model, "strokes", this.model.get("strokes").slice(0, -1));
  }

  /** Lay strokes over a canvas as one coat, so that crossings are no darker. */
  draw(context, camera, strokes) {
    if (!strokes.length) return;
    const [[top, left], zoom] = [camera.origin(), camera.zoom];
    const coat = new OffscreenCanvas(camera.width, camera.height).getContext("2d");
    coat.setTransform(zoom, 0, 0, zoom, left + zoom / 2, top + zoom / 2);
    for (const stroke of strokes) {
      const erases = stroke.tool === "erase" && stroke !== this.stroke;
      coat.globalCompositeOperation = erases ? "destination-out" : "source-over";
      const line = { lineWidth: stroke.width, lineCap: "round", lineJoin: "round" };
      Object.assign(coat, { strokeStyle: PAINTS[stroke.tool], ...line }).beginPath();
      coat.moveTo(stroke.points[0][1] - 0.01, stroke.points[0][0]); // or a dot would not show
      for (const [row, column] of stroke.points) coat.lineTo(column, row);
      coat.stroke();
    }
    context.globalAlpha = 0.45;
    context.drawImage(coat.canvas, 0, 0);
    context.globalAlpha = 1;
  }
}

