const ADVICE = {
  kernel: document.body.dataset.voila
    ? "Python has stopped. Reload the page. If that fails, start denoise-lab again and open its new link."
    : "Python has stopped or restarted. Run the cell again.",
  server:
    "The server does not answer. If it has stopped, start denoise-lab again and open its new link.",
};

/** Say so when Python is out of reach, and freeze the controls, which could change nothing. */
function watchKernel(kernel, el, signal) {
  const notice = add(el, "div", "dl-toast dl-lost", { role: "alert", hidden: true });
  let hasEnded = false;
  function update(_, message) {
    hasEnded ||= message?.header?.msg_type === "shutdown_reply";
    hasEnded ||= ["dead", "restarting", "autorestarting", "terminating"].includes(kernel.status);
    const isCut = kernel.connectionStatus !== "connected";
    const advice = hasEnded ? ADVICE.kernel : isCut ? ADVICE.server : "";
    if (advice === notice.textContent) return;
    Object.assign(notice, { textContent: advice, hidden: !advice });
    const body = el.closest(".dl-panel")?.querySelector(".dl-body");
    if (body) body.inert = !notice.hidden;
  }
  for (const change of [kernel.statusChanged, kernel.connectionStatusChanged, kernel.iopubMessage]) {
    change.connect(update);
    signal.addEventListener("abort", () => change.disconnect(update));
  }
}

function render({ model, el }) {
  el.classList.add("dl-status");
  const listening = new AbortController();
  const { kernel } = model.widget_manager; // not every host of widgets shows it
  if (kernel) watchKernel(kernel, el, listening.signal);

  const problem = add(el, "div", "dl-toast dl-error");
  const message = add(problem, "span", "", { role: "alert" });
  const dismiss = () => report(model, "error", "");
  add(problem, "button", "dl-button", { textContent: "Dismiss", onclick: dismiss });

  const job = add(el, "div", "dl-toast dl-progress");
  const label = add(job, "span", "", { role: "status" });
  const bar = add(job, "progress", "", { ariaLabel: "Progress" });
  add(job, "button", "dl-button", { textContent: "Cancel", onclick: () => model.send("cancel") });

  follow(model, ["error", "label", "share", "busy", "unsaved"], () => {
    message.textContent = model.get("error");
    problem.hidden = !model.get("error");
    label.textContent = model.get("label");
    job.hidden = !model.get("label");
    if (model.get("share")) bar.value = model.get("share");
    else bar.removeAttribute("value");
    el.classList.toggle("dl-unsaved", model.get("unsaved") || !job.hidden);
    el.ariaBusy = String(model.get("busy"));
  });
  return () => listening.abort();
}

export default { initialize: keepListening, render };
