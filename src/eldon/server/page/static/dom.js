// Building elements. Strings only ever become text nodes, so nothing that is shown can run.

export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key.slice(2), value);
    else if (value || value === 0) element.setAttribute(key, value === true ? "" : value);
  }
  fill(element, ...children);
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
}

export function markdown(tree) {
  const built = (node) => (typeof node === "string" ? node : h(node[0], node[1], node[2].map(built)));
  return h(".prose", {}, tree.map(built));
}

export function diff(text) {
  const kinds = [["file", /^(\+\+\+|---) (\/dev\/null|[ab]\/)/], ["hunk", /^(@@|#|\\)/], ["added", /^\+/], ["removed", /^-/]];
  const line = (words) => h("span", { class: kinds.find(([, start]) => start.test(words))?.[0] }, words + "\n");
  return h("pre.diff", { tabindex: 0 }, text.replace(/\n$/, "").split("\n").map(line));
}

const STATUSES = {
  done: "Done",
  running: "Running",
  needs_approval: "Needs approval",
  out_of_turns: "Out of turns",
  unanswered: "Not answered",
  check_failed: "Check failed",
  cancelled: "Stopped",
  interrupted: "Interrupted",
  stuck: "Stuck",
  error: "Error",
};

export const badge = (status) => h(`span.badge.${status}`, {}, STATUSES[status]);
export const number = (value) => value.toLocaleString();
export const count = (value, noun, plural = `${noun}s`) => `${number(value)} ${value === 1 ? noun : plural}`;
export const empty = (title, ...advice) => h(".empty", {}, h("h2", {}, title), h("p", {}, advice));
export const loading = () => h("p.activity.loading", { role: "status" }, "Loading…");
export const problem = (text) => text && h("p.problem", { role: "alert" }, text);

export function when(moment) {
  const date = new Date(typeof moment === "number" ? moment * 1000 : moment);
  const isToday = date.toDateString() === new Date().toDateString();
  const text = date.toLocaleString([], { dateStyle: isToday ? undefined : "medium", timeStyle: "short" });
  return h("time", { datetime: date.toISOString() }, isToday ? `Today, ${text}` : text);
}

let toastTimer;

export function toast(text) {
  const place = document.getElementById("toast");
  fill(place, h("p", { onclick: () => fill(place) }, text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(place), 10_000);
}

/** A button that takes no second press while its work is under way, and reports a failure. */
export function action(name, label, work) {
  const button = h(name, { type: "button" }, label);
  button.onclick = async () => {
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    try {
      await work();
    } catch (error) {
      toast(error.message);
    }
    button.ariaDisabled = null;
  };
  return button;
}

/** Returns a function that redraws `element` only when its data has changed, and keeps the keyboard's place. */
export function redrawing(element, draw) {
  const controls = () => [...element.querySelectorAll("a, button, summary")];
  let shown;
  return (data) => {
    if (shown === (shown = JSON.stringify(data))) return;
    const focused = controls().indexOf(document.activeElement);
    fill(element, draw(data));
    controls()[focused]?.focus({ preventScroll: true });
  };
}
