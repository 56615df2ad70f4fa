// A conversation: its runs, one below the other.

import { Refused, get, post } from "./api.js";
import { composer } from "./composer.js";
import { action, fill, h, loading, problem, redrawing } from "./dom.js";
import { Timeline, account } from "./timeline.js";

const IDEAS = ["What is in this folder?", "Find every TODO and list them in todo.md", "Remember that I prefer short answers"];
const NEAR_THE_END = 80;

export function chat(id, signal) {
  const [thread, pending] = [h(".thread", { role: "log", "aria-label": "Conversation" }), h(".thread")];
  const scroller = h(".scroller", {}, thread, pending);
  const timelines = [];
  const box = composer({ conversation: () => id, send, stop: () => timelines.at(-1)?.act("stop"), signal });
  const toTheEnd = () => (scroller.scrollTop = scroller.scrollHeight);

  async function send(message) {
    const activity = h("p.activity", {}, "Starting…");
    const told = ({ detail }) => fill(activity, detail.doing || "Starting…");
    fill(pending, h(".blocks", {}, h(".task", {}, message.text), activity));
    toTheEnd();
    addEventListener("pulse", told);
    try {
      const run = await post("send", { ...message, continues: timelines.at(-1)?.id });
      if (signal.aborted) return;
      if (message.goal) return void (location.hash = `#/run/${run}`);
      if (!id) history.replaceState(null, "", `#/chat/${(id = run)}`);
      await catchUp();
    } finally {
      removeEventListener("pulse", told);
      fill(pending);
      dispatchEvent(new Event("changed"));
    }
  }

  /** Add the runs that aren't shown yet, from this tab or from anywhere else. */
  async function catchUp() {
    try {
      const runs = await get("conversation", { run: id });
      const added = runs.filter((run) => !timelines.some((timeline) => timeline.id === run)).map(shown);
      if (!timelines.length) fill(thread);
      timelines.push(...added);
      thread.append(...added.map((timeline) => timeline.element));
      for (const timeline of added.toReversed()) if (!signal.aborted) await timeline.load().catch(() => {});
      for (const timeline of added) if (timeline.run?.is_last !== false) timeline.follow(signal, true);
    } catch (error) {
      if (!timelines.length) fill(thread, problem(error.message));
      if (!(error instanceof Refused || signal.aborted)) setTimeout(catchUp, 2000);
    }
  }

  function shown(run) {
    const [footer, told] = [h("footer"), h("")];
    const drawFooter = redrawing(footer, ({ status }) => {
      const controls = timeline.controls((outcome) => fill(told, account(outcome)));
      return status !== "running" && [h("a", { href: `#/run/${run}` }, timeline.totals()), controls];
    });
    const timeline = new Timeline(run, (update) => {
      const wasAtTheEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_THE_END;
      update();
      const { status, changes, is_last, after } = timeline.run;
      drawFooter({ status, changes, is_last, after });
      if (wasAtTheEnd) toTheEnd();
      if (timeline !== timelines.at(-1)) return;
      box.setBusy(status === "running");
      if (!is_last) catchUp();
    });
    timeline.element.append(told, footer);
    return timeline;
  }

  fill(thread, id ? loading() : welcome(box.suggest));
  if (id) catchUp();
  return h(".chat", {}, scroller, box.element);
}

function welcome(suggest) {
  const place = h("code");
  get("pulse").then(({ workspace }) => fill(place, workspace), () => fill(place, "its workspace"));
  return h(
    ".welcome",
    {},
    h("h1", {}, "What shall we get done?"),
    h("p.dim", {}, "ELDON works on this computer, in ", place, ". What it does to files there can be undone."),
    h(".buttons", {}, IDEAS.map((idea) => action("button", idea, () => suggest(idea)))),
  );
}
