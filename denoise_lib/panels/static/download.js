function initialize({ model }) {
  keepListening({ model });
  let chunks = [];
  model.on("msg:custom", ({ name }, buffers) => {
    chunks.push(...buffers);
    if (!name) return;
    const href = URL.createObjectURL(new Blob(chunks, { type: "application/octet-stream" }));
    chunks = [];
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
}

function render({ model, el }) {
  el.classList.add("dl-transfer");
  const button = add(el, "button", "dl-button", {
    onclick: ({ detail: clicks }) => clicks < 2 && model.send("click"),
  });
  follow(model, ["label", "disabled", "primary"], () => {
    button.textContent = model.get("label");
    button.disabled = model.get("disabled");
    button.classList.toggle("dl-primary", model.get("primary"));
  });
}

export default { initialize, render };
