const CHUNK_BYTES = 4 * 2 ** 20; // Jupyter's server drops a connection at 10 MiB

function render({ model, el }) {
  el.classList.add("dl-transfer");
  const input = add(el, "input", "", { type: "file", hidden: true, accept: model.get("accept") });
  const button = add(el, "button", "dl-button", { onclick: () => input.click() });
  const rest = () => (button.textContent = model.get("label"));
  let file, id;

  // One chunk is in flight at a time: the kernel asks for each.
  model.on("msg:custom", async (reply) => {
    if (reply.id !== id) return;
    if (reply.offset === null) return rest();
    button.textContent = `${Math.floor((100 * reply.offset) / file.size)}%`;
    try {
      const chunk = await file.slice(reply.offset, reply.offset + CHUNK_BYTES).arrayBuffer();
      model.send({ kind: "chunk", id: reply.id }, undefined, [chunk]);
    } catch {
      model.send({ kind: "unreadable", id: reply.id });
    }
  });

  function begin(files) {
    if (!files.length) return;
    [file, id] = [files[0], Math.random()];
    model.send({ kind: "begin", id, name: file.name, size: file.size, count: files.length });
  }

  input.onchange = () => {
    begin(input.files);
    input.value = ""; // so that the same file can be chosen again
  };

  // A file dropped anywhere on a panel, or on a dashboard's page, goes to its first upload button.
  function drag(event) {
    const panel = el.closest(".dl-panel");
    if (!panel || panel.querySelector("input[type=file]") !== input) return;
    const area = document.body.dataset.voila ? document : panel;
    const over = area.contains(event.target) && event.dataTransfer.types.includes("Files");
    panel.classList.toggle("dl-dropping", over && event.type === "dragover");
    if (!over) return;
    event.preventDefault();
    if (event.type === "drop") begin(event.dataTransfer.files);
  }

  const listening = new AbortController();
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, drag, { signal: listening.signal });
  }
  follow(model, ["label"], rest);
  return () => listening.abort();
}

export default { initialize: keepListening, render };
