// Reads one frame as lines of text, with each control written in its place as [id kind: name].
// The reader lives as long as the frame's document, and so do the ids.
() => {
  const MAX_LINES = 10000, LINE_WIDTH = 300, NAME_WIDTH = 200, CHOSEN_WIDTH = 2000, MAX_OPTIONS = 12, SHORT_ROW = 400;
  const SKIPPED = "script, style, noscript, template, datalist, [aria-hidden=true], [inert], [type=hidden]";
  const MODAL = "dialog, [role=dialog], [role=alertdialog]";
  const AROUND = "nav, aside, [role=navigation], [role=banner], [role=contentinfo], [role=complementary]," +
    ":is(header, footer):not(:is(main, article, section) *)";
  const FIELDS = "input, select, textarea";
  const ROLES = ["button", "link", "checkbox", "radio", "switch", "tab", "option", "menuitem", "menuitemcheckbox",
    "menuitemradio", "treeitem", "combobox", "textbox", "searchbox", "slider", "spinbutton"];
  const CONTROLS = `${FIELDS}, a[href], button, summary, [contenteditable], ${ROLES.map((role) => `[role=${role}]`)}`;
  const INPUT_KINDS = { text: "textbox", submit: "button", reset: "button", image: "button" };

  const ids = new WeakMap();
  let elements = new Map(), idsByField = new Map();

  // In a form, a field called "matches" hides the method.
  const is = (element, selector) => Element.prototype.matches.call(element, selector);
  const tidy = (text, width = NAME_WIDTH) => {
    const line = (text ?? "").replace(/\s+/g, " ").trim();
    return line.length > width ? line.slice(0, width) + "…" : line;
  };
  const childrenOf = (node) => {
    if (node.localName === "slot" && node.assignedNodes().length) return node.assignedNodes();
    if (node.localName === "details" && !node.open) return node.querySelectorAll(":scope > summary");
    return (node.shadowRoot ?? node).childNodes;
  };
  const textOf = (node) => {
    if (node.nodeType === Node.TEXT_NODE) return node.data;
    if (node.nodeType !== Node.ELEMENT_NODE || is(node, `${SKIPPED}, ${FIELDS}`)) return "";
    const { display } = getComputedStyle(node);
    if (display === "none" && node.localName !== "title") return "";
    const text = node.ariaLabel || node.getAttribute("alt") || [...childrenOf(node)].map(textOf).join("");
    return display === "inline" && node.localName !== "br" ? text : ` ${text} `;
  };

  function kindOf(element, style, isInClickable) {
    if (element.localName === "input") return INPUT_KINDS[element.type] ?? element.type;
    if (element.localName === "select") return "select";
    if (element.localName === "textarea" || element.isContentEditable) return "textbox";
    if (is(element, "a[href]")) return "link";
    if (is(element, "button, summary")) return "button";
    const hasRole = ROLES.includes(element.role);
    if (!hasRole && !element.onclick && (isInClickable || style.cursor !== "pointer")) return null;
    if (element.querySelector(CONTROLS) || element.shadowRoot || is(element, "body, label, iframe")) return null;
    if (hasRole) return element.role;
    return element.textContent.length < NAME_WIDTH ? "button" : null;
  }

  function nameOf(element) {
    const labels = element.ariaLabelledByElements ?? element.labels ?? [];
    const isButton = is(element, "[type=submit], [type=button], [type=reset]");
    const names = [
      element.ariaLabel,
      [...labels].map(textOf).join(" "),
      element.isContentEditable ? "" : textOf(element),
      isButton ? element.value || element.type : "",
      ...["placeholder", "title", "alt", "name", "id"].map((attribute) => element.getAttribute(attribute)),
    ];
    return names.map((name) => tidy(name)).find(Boolean) ?? "";
  }

  function valueOf(element, kind, width) {
    if (kind === "select") {
      const options = [...element.options].map((option) => tidy(option.label, 40));
      const more = options.length > MAX_OPTIONS ? `|${options.length - MAX_OPTIONS} more` : "";
      const chosen = [...element.selectedOptions].map((option) => tidy(option.label, 40));
      return ` = "${chosen.join(", ")}" of ${options.slice(0, MAX_OPTIONS).join("|")}${more}`;
    }
    if (["button", "checkbox", "radio"].includes(kind)) return "";
    let value = is(element, FIELDS) ? element.value : element.ariaValueNow;
    if (element.isContentEditable) value = element.innerText;
    if (kind === "file") value = [...element.files].map((file) => file.name).join(", ");
    if (kind === "password") return value && ` = ${value.length} characters`;
    return tidy(value) && ` = "${tidy(value, width)}"`;
  }

  function statesOf(element) {
    const states = {
      checked: element.checked || element.ariaChecked === "true" || element.ariaPressed === "true",
      selected: element.ariaSelected === "true",
      open: element.ariaExpanded === "true" || is(element, "details[open] > summary"),
      required: element.validity?.valueMissing,
      disabled: is(element, ":disabled, [aria-disabled=true]"),
      [`invalid: ${tidy(element.validationMessage)}`]: is(element, ":user-invalid"),
      invalid: element.ariaInvalid === "true",
    };
    return Object.keys(states).filter((state) => states[state]).map((state) => `, ${state}`).join("");
  }

  function read({ nextId, only }) {
    const lines = [], names = [], links = [], before = elements, fieldsBefore = idsByField;
    let line = "", place = "main", drawn = 0;
    [elements, idsByField] = [new Map(), new Map()];

    const endLine = () => {
      const text = tidy(line, Infinity).replace(/^\| ?/, "");
      if (text && !/^#+$/.test(text)) lines.push({ text, place });
      line = "";
    };
    const write = (text) => {
      if (line.length > LINE_WIDTH) endLine();
      line += text;
    };
    const idOf = (element, name) => {
      // A script may replace a field as it is typed in. The new one takes over the id, if it is the only such field.
      const field = is(element, FIELDS) && [element.type, element.name, element.id, name].join("\n");
      const former = fieldsBefore.get(field);
      const inherits = former && !before.get(former).isConnected && !elements.has(former);
      if (!ids.has(element) || elements.has(ids.get(element))) ids.set(element, inherits ? former : nextId++);
      if (field) idsByField.set(field, idsByField.has(field) ? null : ids.get(element));
      elements.set(ids.get(element), element);
      return ids.get(element);
    };

    function visit(node, within) {
      if (lines.length >= MAX_LINES) return;
      if (node.nodeType === Node.TEXT_NODE && within.wanted && !within.label) {
        const fits = !within.pre && line.length + node.data.length <= LINE_WIDTH;
        const pieces = fits ? [node.data] : (node.data.match(/\S{1,300}|\s/g) ?? []);
        for (const piece of pieces) piece === "\n" && within.pre ? endLine() : write(piece);
      }
      if (node.nodeType !== Node.ELEMENT_NODE || is(node, SKIPPED)) return;
      const style = getComputedStyle(node);
      // Pages hide these inputs, and draw their own in the label.
      const isDrawnOver = is(node, "input[type=file]") ||
        (is(node, "input[type=checkbox], input[type=radio]") && node.labels[0]?.checkVisibility());
      if ((style.display === "none" || style.visibility !== "visible") && !isDrawnOver) return;

      const wanted = within.wanted || only.includes(node), outer = place;
      const isCell = style.display === "table-cell";
      const isBlock = !isCell && (node.localName === "br" || !/^(inline|contents)/.test(style.display));
      const breaks = (isBlock && !within.row) || wanted !== within.wanted;
      if (breaks) endLine();
      else if (wanted) write(isCell ? " | " : style.display === "inline" && !isBlock ? "" : " ");
      if (is(node, MODAL)) place = "dialog";
      else if (place === "main" && is(node, AROUND)) place = "around";

      const kind = kindOf(node, style, within.clickable);
      if (kind) {
        const name = nameOf(node), id = idOf(node, name);
        names.push([id, name]);
        if (is(node, "a[href]")) links.push(String(node.href));
        const value = valueOf(node, kind, only ? CHOSEN_WIDTH : NAME_WIDTH);
        if (wanted) write(` [${id} ${kind}${name && ": " + name}${value}${statesOf(node)}]`);
        // A line each, so that a change to one field doesn't repeat the others.
        if (is(node, FIELDS) && !within.row && !["checkbox", "radio"].includes(kind)) endLine();
      } else if (is(node, "iframe, frame")) {
        const frame = idOf(node, "");
        endLine();
        if (node.clientWidth > 1 && node.clientHeight > 1) lines.push({ text: tidy(node.title), place, frame, wanted });
      } else if (is(node, "img, svg, canvas, video, embed, object")) {
        const { width, height } = node.getBoundingClientRect(), name = tidy(node.getAttribute("alt") || node.ariaLabel);
        drawn += (width * height) / (innerWidth * innerHeight);
        if (wanted && name) write(` (image: ${name}) `);
      } else {
        if (wanted && /^h[1-6]$/.test(node.localName)) write("# ");
        if (wanted && is(node, MODAL)) write("Dialog: ");
        const inner = {
          wanted,
          pre: style.whiteSpace.startsWith("pre"),
          clickable: style.cursor === "pointer",
          label: within.label || (node.localName === "label" && node.control),
          row: within.row || (is(node, "tr:not(:has(tr))") && node.textContent.length < SHORT_ROW),
        };
        for (const child of childrenOf(node)) visit(child, inner);
      }
      if (breaks) endLine();
      place = outer;
    }

    const root = document.body ?? document.documentElement;
    if (root) visit(root, { wanted: !only || only.includes(document.documentElement) });
    endLine();
    if (lines.length >= MAX_LINES) lines.push({ text: "[The rest of the page is not read.]", place: "around" });
    // A string crosses to Python many times faster than a tree of objects.
    return JSON.stringify({ lines, names, links, drawn, nextId }, (_, value) => value?.toWellFormed?.() ?? value);
  }

  return { read, element: (id) => (elements.get(id)?.isConnected ? elements.get(id) : null) };
}
