// What the views other than the chat have in common.

import { repeat } from "./api.js";
import { fill, h, loading, problem, redrawing } from "./dom.js";

export function page(title, ...content) {
  return h(".scroller", {}, h(".page", {}, h("h1", {}, title), content));
}

/** An element that shows what `load` gives, and keeps it fresh. A failure leaves the last good state in view. */
export function live(signal, load, draw, rest = 2000) {
  const [trouble, body] = [h(""), h("", {}, loading())];
  const redraw = redrawing(body, draw);
  const work = async () => (redraw(await load()), fill(trouble), rest);
  const failed = (error) => {
    body.querySelector(".loading")?.remove();
    fill(trouble, problem(error.message));
  };
  return { element: h("", {}, trouble, body), refresh: repeat(signal, work, failed) };
}
