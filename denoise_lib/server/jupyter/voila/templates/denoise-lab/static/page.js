// Ask before work is lost. Voilà stops the kernel as soon as leaving is proposed, so this listens
// before it does, and tells it only once the page really goes.

const isAtStake = () => document.querySelector(".dl-unsaved:has(.dl-lost[hidden])");

addEventListener("beforeunload", (event) => {
  if (!event.isTrusted || !isAtStake()) return;
  event.preventDefault();
  event.stopImmediatePropagation();
});

addEventListener("pagehide", () => isAtStake() && dispatchEvent(new Event("beforeunload")));
