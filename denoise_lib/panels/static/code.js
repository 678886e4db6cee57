function render({ model, el }) {
  el.classList.add("dl-code");
  const label = add(el, "span");
  const code = add(el, "code");
  const copy = add(el, "button", "dl-button");
  copy.onclick = async () => {
    await navigator.clipboard.writeText(model.get("value"));
    copy.textContent = "Copied";
  };
  follow(model, ["label", "value"], () => {
    label.textContent = model.get("label");
    copy.ariaLabel = `Copy: ${model.get("label")}`;
    code.textContent = model.get("value");
    copy.textContent = "Copy";
  });
}

export default { initialize: keepListening, render };
