// One run, block by block, as it happens. The chat and a run's own page both show these.

import { Refused, get, post, repeat } from "./api.js";
import { action, badge, count, diff, fill, h, markdown, number, problem } from "./dom.js";

const RESUMABLE = ["cancelled", "interrupted", "out_of_turns", "stuck", "check_failed", "error"];

const MAIN_ARGUMENTS = ["cmd", "url", "query", "pattern", "path", "code", "content"];

/** A press that comes sooner was meant for what stood there before. */
const MOMENT_TO_READ = 600;

export class Timeline {
  steps = [];
  calls = new Map();
  jobs = new Map();
  run = null;
  blocks = h(".blocks");
  question = h("");
  trouble = h("");
  draft = new Draft();
  element = h("article.timeline", {}, this.blocks, this.draft.element, this.question, this.trouble);
  wake = null;

  /** `changed` gets a function that shows the run's new state, and calls it. */
  constructor(id, changed) {
    Object.assign(this, { id, changed });
  }

  /** Keep up with the run until the view is left or, with `whileLast`, until its conversation has gone on. */
  follow(signal, whileLast = false) {
    const over = new AbortController();
    const failed = (error) => {
      fill(this.trouble, problem(error.message));
      if (error instanceof Refused && !this.run) over.abort();
    };
    const work = async () => {
      const { status, is_last } = await this.load();
      if (whileLast && !is_last) {
        over.abort();
        this.wake = null;
      }
      return status === "running" ? 50 : undefined;
    };
    this.wake = repeat(AbortSignal.any([signal, over.signal]), work, failed);
  }

  async load() {
    do {
      const { after = 0, revision = 0, status } = this.run ?? {};
      const run = await get("feed", { run: this.id, after, revision });
      if (after !== (this.run?.after ?? 0)) continue; // Another load has overtaken this one.
      this.changed(() => this.show(run));
      if (status && status !== run.status) dispatchEvent(new Event("changed"));
    } while (this.run.more);
    return this.run;
  }

  /** Do something with the run, and show what came of it. */
  async act(route, more = {}) {
    try {
      return await post(route, { run: this.id, ...more });
    } finally {
      await (this.wake ? this.wake() : this.load());
    }
  }

  show(run) {
    if (run.question?.asked !== this.run?.question?.asked) fill(this.question, run.question && this.approval(run));
    this.run = run;
    for (const block of run.blocks) this.blocks.append(this.block(block) || "");
    for (const job of run.jobs ?? []) this.jobs.get(job.id)?.forEach((heading) => fill(heading, job.title));
    this.element.dataset.status = run.status;
    fill(this.trouble, run.status === "interrupted" && problem("Its process ended before it did. It can be resumed."));
    this.draft.show(run);
  }

  block(block) {
    const key = `${block.run} ${block.id}`;
    switch (block.kind) {
      case "task":
        return h(".task", {}, block.text);
      case "job":
        return this.jobHeading(block.id);
      case "step":
        return void this.steps.push(block);
      case "thought":
        return thought(block.text);
      case "remark":
        return markdown(block.markdown);
      case "call":
        return !this.calls.has(key) && this.calls.set(key, call(block)).get(key);
      case "result":
        return void settle(this.calls.get(key), block);
      case "note":
        return h("p.note", {}, block.text);
      case "answer":
        if (block.run === this.id) return h(".answer", { "data-ends-goal": this.jobs.size > 0 }, markdown(block.markdown));
        return this.job !== "plan" && markdown(block.markdown);
      case "ending":
        return h(".ending", {}, badge(block.status), block.status !== "cancelled" && h("p", {}, block.text));
    }
  }

  jobHeading(id) {
    const heading = h("h3.job", {}, id === "plan" ? "Planning" : id);
    this.jobs.set((this.job = id), [...(this.jobs.get(id) ?? []), heading]);
    return heading;
  }

  approval({ question: { asked, key, summary, detail, lasting }, origin, changes }) {
    const choice = (name, label, scope) => action(name, label, () => this.act("answer", { scope, asked }));
    const span = `Allow for this ${origin === "chat" ? "conversation" : "run"}`;
    const choices = h(
      "fieldset.buttons",
      { disabled: true },
      !lasting && choice("button.primary", "Allow once", "once"),
      choice(lasting ? "button.primary" : "button", span, "run"),
      choice("button", "Always allow", "always"),
      choice("button.danger", "Decline", "no"),
    );
    setTimeout(() => (choices.disabled = false), MOMENT_TO_READ);
    const soFar = h("details", {}, h("summary", {}, "What it has changed so far"));
    const showChanges = () => get("diff", { run: this.id }).then(({ text }) => diff(text), (error) => problem(error.message));
    soFar.addEventListener("toggle", async () => soFar.append(await showChanges()), { once: true });
    return h(
      "section.approval",
      { "aria-label": "Approval" },
      h("h3", { role: "alert" }, `${summary}?`),
      detail && (/^@@ /m.test(detail) ? diff(detail) : h("pre", { tabindex: 0 }, detail)),
      changes === "made" && soFar,
      choices,
      h("small", {}, "A lasting yes covers ", h("code", {}, key.slice(0, 200))),
    );
  }

  totals() {
    const sum = (part) => number(this.steps.reduce((total, step) => total + step[part], 0));
    const tokens = `${sum("prefilled")} prefilled, ${sum("cached")} cached, ${sum("decoded")} decoded`;
    return `${count(this.steps.length, "step")} · ${tokens}`;
  }

  /** The buttons for what can be done with the run now. `told` gets undo's account. */
  controls(told) {
    const { status, changes, origin, is_last } = this.run;
    const undo = async (redo) => told(await this.act("undo", { redo }));
    return [
      RESUMABLE.includes(status) && origin !== "call" && is_last && action("button", "Resume", () => this.act("resume")),
      status !== "running" && changes === "made" && action("button", "Undo", () => undo(false)),
      status !== "running" && changes === "undone" && action("button", "Redo", () => undo(true)),
    ];
  }
}

export function account({ lines, is_whole }) {
  return h(is_whole ? "p.account" : "p.account.problem", { role: "status" }, lines.join("\n"));
}

/** The reply that is being written. Its parts stay in place, so that they can be folded and selected meanwhile. */
class Draft {
  thought = thought("", true);
  text = h(".writing");
  activity = h("p.activity", { role: "status" });
  element = h(".blocks.draft", { hidden: true }, this.thought, this.text, this.activity);

  show({ status, draft }) {
    const { processed = 0, total = 0 } = draft?.progress ?? {};
    const [written, words] = [markdown(draft?.markdown ?? []), this.thought.lastChild.firstChild];
    this.element.hidden = status !== "running";
    this.thought.hidden = !draft?.thought;
    if (draft?.thought.startsWith(words.data)) words.appendData(draft.thought.slice(words.length));
    else words.data = draft?.thought ?? "";
    if (!written.isEqualNode(this.text.firstChild)) fill(this.text, written);
    this.text.hidden = !draft?.markdown.length;
    this.activity.hidden = !this.text.hidden;
    fill(this.activity, processed < total ? `Reading the prompt: ${number(processed)} of ${number(total)} tokens` : "Working…");
  }
}

function thought(text, isOpen = false) {
  return h("details.thought", { open: isOpen }, h("summary", {}, "Thinking"), h("p", {}, new Text(text)));
}

function call({ id, name, arguments: given }) {
  const main = MAIN_ARGUMENTS.find((key) => key in given) ?? Object.keys(given)[0];
  const brief = (given[main] ?? "").slice(0, 200);
  const signed = (sign, text) => text.replace(/^/gm, sign);
  const body =
    name === "fs_edit" && "old" in given && "new" in given
      ? diff(`${signed("-", given.old)}\n${signed("+", given.new)}`)
      : Object.entries(given).map(([key, value]) => [h("h4", {}, key), h("pre", { tabindex: 0 }, value)]);
  const summary = h("summary", {}, h("b", {}, id.startsWith("check") ? "Check" : name), h("code", {}, brief), h("span.outcome"));
  return h("details.call.pending", {}, summary, h(".body", {}, body));
}

function settle(card, { text, failed, seconds }) {
  if (!card) return;
  card.classList.replace("pending", failed ? "failed" : "finished");
  const time = seconds < 1 ? `${Math.ceil(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;
  fill(card.querySelector(".outcome"), failed && h("span.unseen", {}, "Failed: "), text.slice(0, 200));
  card.querySelector(".body").append(h("h4", {}, `${failed ? "Error" : "Result"}, after ${time}`), h("pre", { tabindex: 0 }, text));
}
