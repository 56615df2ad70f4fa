// Schedules, memory, tools, and the state of the set-up.

import { get, post } from "./api.js";
import { action, badge, count, empty, h, number, problem, when } from "./dom.js";
import { live, page } from "./layout.js";

const SELDOM = 30_000;

export function schedules(_, signal) {
  function row({ name, prompt, cron, tz, enabled, next_runs: [next], last_run: last }) {
    const outcome = last && [" · Last: ", when(last.started), " ", badge(last.status)];
    const answer = last?.answer && h("a.last", { href: last.run_id && `#/run/${last.run_id}` }, last.answer.slice(0, 600));
    const times = h("small", {}, h("code", {}, cron), ` ${tz ?? ""} · `, enabled ? ["Next: ", when(next)] : "Paused", outcome);
    const toggle = async () => (await post("enable-schedule", { name, enabled: !enabled }), list.refresh());
    return h(
      enabled ? ".row" : ".row.paused",
      {},
      h(".grow", {}, h("b", {}, name), h("p", {}, prompt), times, answer),
      h(
        ".buttons",
        {},
        action("button", "Run now", async () => (location.hash = `#/run/${await post("run-schedule", { name })}`)),
        action("button", enabled ? "Pause" : "Turn on", toggle),
      ),
    );
  }

  const example = 'eldon schedule add news --cron "0 8 * * *" --prompt "…"';
  const list = live(signal, () => get("schedules"), ({ tasks, problem: fault, file }) => [
    problem(fault && `${fault} The last good schedule stays in force.`),
    tasks.length
      ? [h(".rows", {}, tasks.map(row)), h("p.dim", {}, "They are kept in ", h("code", {}, file), ", which you can edit.")]
      : empty("Nothing is scheduled", "Ask for it in the chat, or run ", h("code", {}, example)),
  ], 5000);
  return page("Schedules", list.element);
}

export function memory(_, signal) {
  const search = h("input", { type: "search", placeholder: "Search by meaning or exact words", "aria-label": "Search", maxlength: 2000, autofocus: true });

  function row({ id, content, category, created }) {
    async function forget() {
      if (!confirm(`Erase this for good?\n\n${content.slice(0, 300)}`)) return;
      await post("forget", { id });
      list.refresh();
    }
    const facts = h("small", {}, when(created), category && ` · ${category}`);
    return h(".row", {}, h(".grow", {}, h("p", {}, content), facts), action("button.danger", "Forget", forget));
  }

  const list = live(signal, () => get("memories", { query: search.value }), ({ memories, total, problem: fault }) => [
    problem(fault),
    memories.length > 0 && [h(".rows", {}, memories.map(row)), h("p.dim", {}, `${number(memories.length)} of ${count(total, "memory", "memories")}`)],
    !memories.length && (total ? empty("No memory matches") : empty("Nothing is remembered yet", "In the chat, say “Remember that …”.")),
  ], SELDOM);
  search.oninput = list.refresh;
  return page("Memory", search, list.element);
}

export function tools(_, signal) {
  function row({ name, description, parameters, missing }) {
    const names = Object.keys(parameters.properties ?? {}).map((key) => (parameters.required?.includes(key) ? key : `${key}?`));
    const signature = h("code", {}, h("b", {}, name), `(${names.join(", ")})`);
    return h(".row", {}, h(".grow", {}, signature, h("small", {}, missing ?? description)), missing && h("span.badge", {}, "Not set up"));
  }

  const toolset = ({ name, summary, tools: members }) =>
    (members.length > 0 || summary) && [
      h("h2", {}, name, h("small", {}, summary)),
      members.length ? h(".rows", {}, members.map(row)) : h("p.dim", {}, "Its tools are known once a task opens it."),
    ];
  const skill = ({ name, summary }) => h(".row", {}, h(".grow", {}, h("b", {}, name), h("small", {}, summary)));
  const list = live(signal, () => get("tools"), ({ toolsets, skills }) => [
    toolsets.map(toolset),
    skills.length > 0 && [h("h2", {}, "Agent Skills", h("small", {}, "instructions that it reads when they apply")), h(".rows", {}, skills.map(skill))],
  ], SELDOM);
  return page("Tools and skills", list.element);
}

export function status(_, signal) {
  const facts = (pairs) => h("dl.rows", {}, Object.entries(pairs).map(([name, value]) => value && h(".row", {}, h("dt", {}, name), h("dd", {}, value))));
  const withdraw = (grant) => action("button.danger", "Withdraw", async () => (await post("withdraw", { grant }), list.refresh()));

  const list = live(signal, () => get("state"), ({ profile, figures, grants, ...state }) => [
    h("h2", {}, "Model"),
    facts({
      Server: state.doing || state.server,
      Model: state.model,
      Dialect: profile?.dialect,
      Context: profile && `${number(profile.context)} tokens${state.slots ? `, ${count(state.slots, "slot")}` : ""}`,
      Speed: figures.tps_gen > 0 && `${figures.tps_prompt.toFixed(0)} tokens a second read, ${figures.tps_gen.toFixed(1)} written`,
      Cache: figures.n_cached > 0 && `${Math.round(100 * figures.cache_hit_rate)}% of prompt tokens reused`,
    }),
    h("h2", {}, "This computer"),
    facts({ Workspace: state.workspace, Sandbox: state.sandbox, Home: state.home, API: new URL("v1", location).href, Version: state.version }),
    h("h2", {}, "Always allowed in this workspace"),
    grants.length ? h(".rows", {}, grants.map((grant) => h(".row", {}, h("code.grow", {}, grant), withdraw(grant)))) : h("p.dim", {}, "Nothing yet."),
  ]);
  return page("Status", list.element);
}
