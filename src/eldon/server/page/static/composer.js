// The box to write in. Its text outlasts a reload, a change of view and a failed send.

import { attach } from "./api.js";
import { action, fill, h, toast } from "./dom.js";

export function composer({ conversation, send, stop, signal }) {
  const shelf = () => `eldonDraft ${conversation() ?? ""}`;
  const text = h("textarea", { rows: 1, placeholder: "Ask, or give a task", "aria-label": "Message", autofocus: true });
  const picker = h("input", { type: "file", multiple: true, hidden: true });
  const [think, goal] = [h("input", { type: "checkbox" }), h("input", { type: "checkbox" })];
  const sendButton = h("button.primary", {}, "Send");
  const stopButton = action("button.danger", "Stop", stop);
  const chips = h(".chips");
  let files = [];
  let isBusy = false;

  function setFiles(chosen) {
    files = chosen;
    const without = (file) => setFiles(files.filter((other) => other !== file));
    const chip = (file) => h("button", { type: "button", "aria-label": `Remove ${file.name}`, onclick: () => without(file) }, `${file.name} ×`);
    fill(chips, files.map(chip));
  }

  function setText(words) {
    text.value = words;
    typed();
  }

  function typed() {
    sessionStorage[shelf()] = text.value;
    text.style.height = "auto";
    text.style.height = `${text.scrollHeight}px`;
  }

  function setBusy(value) {
    isBusy = sendButton.hidden = value;
    stopButton.hidden = !value;
  }

  async function submit(event) {
    event.preventDefault();
    const words = text.value.trim();
    if (isBusy || sendButton.disabled || !(words || files.length)) return;
    sendButton.disabled = true;
    const [sent, kept] = [files, shelf()];
    setText("");
    sessionStorage[kept] = words;
    try {
      // A file that is saved already is not saved again when the message has to be sent twice.
      for (const file of sent) file.saved ??= await attach(file, goal.checked ? "" : conversation());
      const attached = sent.length ? `\n\nAttached: ${sent.map((file) => file.saved).join(", ")}` : "";
      await send({ text: (words + attached).trim(), think: think.checked, goal: goal.checked });
      if (sessionStorage[kept] === words) sessionStorage.removeItem(kept);
      setFiles(files.filter((file) => !sent.includes(file)));
    } catch (error) {
      setText([words, text.value].filter(Boolean).join("\n"));
      toast(error.message);
    }
    sendButton.disabled = false;
  }

  function take(event, given) {
    if (!given?.files.length) return;
    event.preventDefault();
    setFiles([...files, ...given.files]);
  }

  text.oninput = typed;
  text.onkeydown = (event) => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) submit(event);
    if (event.key === "Escape" && isBusy) stopButton.click();
  };
  text.onpaste = (event) => event.clipboardData.getData("text") || take(event, event.clipboardData);
  picker.onchange = (event) => {
    take(event, picker);
    picker.value = "";
    text.focus();
  };
  addEventListener("dragover", (event) => event.preventDefault(), { signal });
  addEventListener("drop", (event) => take(event, event.dataTransfer), { signal });
  text.value = sessionStorage[shelf()] ?? "";
  requestAnimationFrame(typed);
  setBusy(false);

  const options = [
    action("button.quiet", "Attach", () => picker.click()),
    h("label", { title: "Let the model think before each step" }, think, "Think"),
    h("label", { title: "Split the work into jobs, and do them in order. A goal starts without this conversation." }, goal, "Goal"),
  ];
  const element = h("form.composer", { onsubmit: submit }, chips, text, h(".options", {}, options, picker, sendButton, stopButton));
  return { element, setBusy, suggest: (words) => (setText(words), text.focus()) };
}
