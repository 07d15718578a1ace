// Keeps a page current: fetches it again, and swaps in its <main> if that has changed.

const PAUSE_MS = 2000;
const PATIENCE_MS = 10000;

async function refresh() {
  const response = await fetch(location.href, {
    headers: { Accept: "text/html" },
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  if (response.status === 401) return location.reload();
  if (response.status >= 500) throw new Error(response.statusText);

  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  const shown = document.querySelector("main");
  const isSelecting = !getSelection().isCollapsed;
  if (isSelecting || fresh.innerHTML === shown.innerHTML) return;

  const focused = shown.querySelector("a:focus")?.href;
  shown.replaceWith(fresh);
  [...fresh.querySelectorAll("a")].find((link) => link.href === focused)?.focus({ preventScroll: true });
}

while (true) {
  await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  if (document.hidden) continue;
  document.getElementById("stale").hidden = await refresh().then(() => true, () => false);
}
