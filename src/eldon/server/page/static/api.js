// Talking to the server, and asking for its key when it wants one.

/** The server understood, and asking again won't help. */
export class Refused extends Error {}

export const get = (route, query = {}) => request(`${route}?${new URLSearchParams(query)}`);
export const post = (route, body) => request(route, { method: "POST", body: JSON.stringify(body) });
export const attach = (file, continues = "") =>
  request(`attach?${new URLSearchParams({ name: file.name, continues })}`, { method: "POST", body: file });

async function request(target, options = {}) {
  const key = sessionStorage.eldonKey;
  // A header holds bytes, so the key goes as its UTF-8.
  const headers = key ? { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}` } : {};
  const response = await fetch(`page/${target}`, { ...options, headers }).catch(() => {
    throw new Error("ELDON doesn't answer. Is `eldon serve` still running?");
  });
  if (response.status === 401) {
    if (key === sessionStorage.eldonKey) await askForKey(Boolean(key));
    return request(target, options);
  }
  const body = await response.json();
  if (!response.ok) throw new (response.status < 500 ? Refused : Error)(body.error.message);
  return body;
}

let asking;

function askForKey(wasWrong) {
  return (asking ??= new Promise((resolve) => {
    const dialog = document.getElementById("unlock");
    const form = dialog.querySelector("form");
    form.querySelector(".problem").hidden = !wasWrong;
    dialog.onclose = () => asking && dialog.showModal();
    form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.eldonKey = form.key.value.trim();
      form.reset();
      asking = null;
      dialog.close();
      resolve();
    };
    dialog.showModal();
  }));
}

/** Call `work` again and again until `signal` aborts. It may return how many milliseconds to rest. */
export function repeat(signal, work, onError) {
  let wake = () => {};
  let isWanted = false;
  (async () => {
    while (!signal.aborted) {
      isWanted = false;
      const rest = (await work().catch(onError)) ?? 2000;
      if (isWanted) continue;
      await new Promise((resolve) => setTimeout((wake = resolve), document.hidden ? Math.max(rest, 3000) : rest));
    }
  })();
  return () => ((isWanted = true), wake());
}
