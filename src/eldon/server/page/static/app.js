// The frame around every view: the address, the side bar and the theme.

import { get, repeat } from "./api.js";
import { chat } from "./chat.js";
import { fill, h, redrawing } from "./dom.js";
import { memory, schedules, status, tools } from "./panels.js";
import { run, runs } from "./runs.js";

const VIEWS = { chat, runs, run, schedules, memory, tools, status };
const byId = (id) => document.getElementById(id);

let leaving = new AbortController();

function route() {
  const [, name, argument] = location.hash.split("/");
  const view = Object.hasOwn(VIEWS, name) ? VIEWS[name] : chat;
  leaving.abort();
  leaving = new AbortController();
  showMenu(false);
  fill(byId("view"), view(argument, leaving.signal));
  (byId("view").querySelector("[autofocus]") ?? byId("view")).focus();
  document.title = `${view.name[0].toUpperCase()}${view.name.slice(1)} · ELDON`;
  markPlace();
}

function markPlace() {
  const place = (location.hash || "#/chat").replace(/^#\/runs?\/.*/, "#/runs");
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === place ? "page" : null;
}

function showMenu(isOpen) {
  document.body.classList.toggle("menu-open", isOpen);
  byId("menu").ariaExpanded = isOpen;
}

const drawConversations = redrawing(byId("conversations"), (conversations) => [
  conversations.length > 0 && h("h2", {}, "Conversations"),
  conversations.map(({ id, title, status }) => h("a", { href: `#/chat/${id}`, title, class: status }, title)),
]);

async function takePulse() {
  const [pulse, conversations] = await Promise.all([get("pulse"), get("conversations")]);
  byId("parked").hidden = !pulse.parked;
  byId("parked").textContent = `${pulse.parked} waiting`;
  showPulse(pulse.model ? "up" : "starting", pulse.model ?? (pulse.doing || "Starting the model…"));
  drawConversations(conversations);
  markPlace();
  dispatchEvent(new CustomEvent("pulse", { detail: pulse }));
}

function showPulse(state, text) {
  Object.assign(byId("pulse"), { className: state, textContent: text, title: text });
}

function useTheme(theme) {
  document.documentElement.dataset.theme = theme;
  byId("theme").textContent = theme === "dark" ? "Light" : "Dark";
  byId("theme").ariaLabel = `Use the ${byId("theme").textContent.toLowerCase()} theme`;
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => useTheme(localStorage.eldonTheme ?? (prefersDark.matches ? "dark" : "light"));
prefersDark.onchange();
byId("theme").onclick = () => useTheme((localStorage.eldonTheme = byId("theme").textContent.toLowerCase()));
byId("menu").onclick = () => showMenu(!document.body.classList.contains("menu-open"));
byId("side").onclick = (event) => event.target.closest("a") && showMenu(false);

addEventListener("keydown", (event) => event.key === "Escape" && showMenu(false));
addEventListener("changed", repeat(new AbortController().signal, takePulse, () => showPulse("down", "ELDON doesn't answer")));
addEventListener("hashchange", route);
route();
