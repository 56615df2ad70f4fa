// The list of runs, and one run in full.

import { get } from "./api.js";
import { action, badge, diff, empty, fill, h, number, problem, redrawing, toast, when } from "./dom.js";
import { live, page } from "./layout.js";
import { Timeline, account } from "./timeline.js";

const FILTERS = { "": "All", needs_approval: "Waiting for you", running: "Running" };
const ORIGINS = { run: "terminal", api: "API", call: "one call" };
const MARKS = { pending: "To do", active: "Under way", done: "Done", stuck: "Stuck", skip: "Skipped" };
const PARTS = ["cached", "prefilled", "decoded"];
const PAGE = 50;
const MOST = 5000;

export function runs(filter, signal) {
  const status = Object.hasOwn(FILTERS, filter) ? filter : "";
  let limit = PAGE;

  async function load() {
    const [parked, others] = await Promise.all([
      status ? [] : get("runs", { status: "needs_approval" }),
      get("runs", { status, limit }),
    ]);
    return [parked, others.filter((row) => !parked.some(({ id }) => id === row.id)), others.length === limit];
  }

  const list = live(signal, load, ([parked, others, hasMore]) => [
    parked.length > 0 && [h("h2", {}, "Waiting for you"), h(".rows", {}, parked.map(row)), others.length > 0 && h("h2", {}, "The rest")],
    others.length > 0 && h(".rows", {}, others.map(row)),
    hasMore && limit < MOST && action("button", "Show more", () => ((limit = Math.min(2 * limit, MOST)), list.refresh())),
    parked.length + others.length === 0 &&
      (status
        ? empty(status === "running" ? "Nothing is running" : "Nothing is waiting for you")
        : empty("No runs yet", "Every task shows here: from the chat, the terminal, the API or a schedule.")),
  ]);
  const tab = ([key, label]) => h("a", { href: `#/runs/${key}`, "aria-current": key === status && "page" }, label);
  return page("Runs", h(".tabs", {}, Object.entries(FILTERS).map(tab)), list.element);
}

function row({ id, title, status, origin, started }) {
  const facts = h("small", {}, when(started), ` · ${ORIGINS[origin] ?? origin} · ${id}`);
  return h("a.row", { href: `#/run/${id}` }, h(".grow", {}, h("span.title", {}, title || "A tool's result"), facts), badge(status));
}

export function run(id, signal) {
  const [head, told, checklist, tokens, changes] = [h(""), h(""), h("section"), h("section"), h("section")];

  const drawHead = redrawing(head, ([status, , canStop]) => {
    const { origin, started, workspace } = timeline.run;
    return [
      h("p.facts", {}, badge(status), when(started), ` · ${ORIGINS[origin] ?? origin} · `, h("code", {}, workspace)),
      h(
        ".buttons",
        {},
        canStop && action("button.danger", "Stop", () => timeline.act("stop")),
        timeline.controls((outcome) => fill(told, account(outcome))),
        origin === "chat" && h("a.button", { href: `#/chat/${id}` }, "Open the conversation"),
      ),
    ];
  });
  const drawChecklist = redrawing(checklist, (jobs) => {
    const item = ({ title, mark }) => h("li", { class: mark }, h("span.unseen", {}, `${MARKS[mark]}: `), title);
    return jobs?.length > 0 && [h("h2", {}, "Checklist"), h("ol.checklist", {}, jobs.map(item))];
  });
  const drawTokens = redrawing(tokens, (steps) => steps > 0 && [h("h2", {}, "Tokens at each step"), chart(timeline)]);
  const drawDiff = redrawing(changes, ([text, isUndone]) => text && [h("h2", {}, isUndone ? "Changes, undone" : "Changes"), diff(text)]);
  let diffed;

  const timeline = new Timeline(id, (update) => {
    update();
    const { status, changes: standing, draft, jobs, after } = timeline.run;
    drawHead([status, standing, Boolean(draft), timeline.run.is_last]);
    drawChecklist(jobs);
    drawTokens(timeline.steps.length);
    if (standing !== "none" && diffed !== (diffed = `${after} ${standing}`)) {
      get("diff", { run: id }).then(({ text }) => drawDiff([text, standing === "undone"]), (error) => fill(changes, problem(error.message)));
    }
  });
  timeline.follow(signal);
  const columns = h(".columns", {}, h("section", {}, h("h2", {}, "Timeline"), timeline.element), h(".aside", {}, checklist, tokens, changes));
  const whole = page(`Run ${id}`, head, told, columns);
  whole.classList.add("wide");
  return whole;
}

function chart(timeline) {
  const total = (step) => PARTS.reduce((sum, part) => sum + step[part], 0);
  const most = Math.max(1, ...timeline.steps.map(total));

  function bar(step, index) {
    const label = `Step ${index + 1}: ${PARTS.map((part) => `${number(step[part])} ${part}`).join(", ")}`;
    const segment = (part) => {
      const element = h("span", { class: part });
      element.style.height = `${(100 * step[part]) / most}%`;
      return step[part] > 0 && element;
    };
    const open = () => showPrompt(step, label).catch((error) => toast(error.message));
    return h("button", { title: label, "aria-label": `${label}. Show its prompt.`, onclick: open }, PARTS.map(segment));
  }

  return h(
    "figure.chart",
    {},
    h("small", {}, `${number(most)} tokens`),
    h(".bars", {}, timeline.steps.map(bar)),
    h(".legend", {}, PARTS.map((part) => h("span", {}, h("i", { class: part }), part))),
    h("figcaption", {}, `${timeline.totals()}. Choose a step to read its prompt.`),
  );
}

async function showPrompt(step, label) {
  const { text, exact } = await get("prompt", { run: step.run, number: step.number });
  const body = h("pre", { tabindex: 0 }, text);
  const raw = h("input", { type: "checkbox", onchange: () => fill(body, raw.checked ? JSON.stringify(exact, null, 1) : text) });
  const top = h("header", {}, h("h2.grow", {}, label), h("label", {}, raw, "As sent"), action("button", "Close", () => dialog.close()));
  const dialog = h("dialog.prompt", { "aria-label": label, onclose: () => dialog.remove() }, top, body);
  document.body.append(dialog);
  dialog.showModal();
  body.scrollTop = body.scrollHeight;
}
